//! Every shader variant translates for every back end, and agrees with Rust about layouts.

use std::{collections::BTreeSet, mem::offset_of};

use encase::ShaderType;
use naga::back::{hlsl, msl, pipeline_constants::process_overrides, spv};

use super::{Cast, Hit, Ray, caster, passes, uniforms::ViewUniforms};
use crate::{
    Hooks, HostLayout, Indirect, RtGeomEntry, Tracer,
    accel::{entry_table, gather, gpu_moves, software},
    gpu::{Slot, Source, kernel, library::FILES},
    lighting::{cache, light_tree::RtLightNode, lights::RtLight, sky},
    scene::{
        ShaderOptions, atlas, bindings,
        geometry::{decode, mesh_data::PackedVertex, posing, relay},
        materials::{MapRow, MaterialRow},
        tables::TablesHeader,
    },
};

const SCREEN_SPACE: [&str; 10] = [
    "reflect/classify",
    "reflect/accumulate",
    "reflect/filter_along",
    "reflect/filter_across",
    "reflect/average",
    "reflect/raw_output",
    "reflect/distance_output",
    "reflect/match_samples",
    "reflect/composite",
    "reflect/diffuse_output",
];
const CACHE_PASSES: [&str; 2] = ["lighting/update_schedule", "lighting/update_resolve"];
const DECODER: &str =
    "fn decode(vertex: u32, p: vec4f) -> RtVertex { return rt_plain_vertex(p.xyz); }";

fn options() -> Vec<ShaderOptions> {
    let normal = Some((12, wgpu::VertexFormat::Snorm8x4));
    let host =
        HostLayout { normal, index_format: wgpu::IndexFormat::Uint16, ..HostLayout::new(16) };
    let mut all = Vec::new();
    let tracers = [Tracer::Query, Tracer::Pipeline, Tracer::Software];
    for tracer in tracers.into_iter().filter(|tracer| tracer.exists()) {
        for host_layout in [None, Some(host)] {
            for texture_array in [Some(8), None] {
                all.push(ShaderOptions {
                    tracer,
                    indirect: Indirect::ALL[all.len() % Indirect::ALL.len()],
                    marks_cut_outs: texture_array.is_some(),
                    host_layout,
                    texture_array,
                    flip_winding: host_layout.is_some(),
                });
            }
        }
    }
    all
}

fn kernels() -> Vec<Source> {
    let poses = [None, Some(HostLayout::new(12))].map(posing::source);
    let nothing = kernel::base_linker().link("upkeep/nothing");
    [
        entry_table::source(),
        gather::source(),
        relay::source(),
        decode::source(DECODER),
        cache::shift_source(),
        software::build::source(),
        software::relocation_source(),
        atlas::source(),
        sky::source(),
        nothing,
    ]
    .into_iter()
    .chain(poses)
    .collect()
}

/// Every pass and caster.
fn passes(options: &ShaderOptions, hooks: &Hooks) -> Vec<Source> {
    let passes::Linkers { tracing, viewless, screen_space } =
        passes::Linkers::new(options, hooks).unwrap();
    let casters = [Cast::Closest, Cast::Surface, Cast::Shadow]
        .map(|cast| caster::source(options, cast).unwrap());
    let others = SCREEN_SPACE.map(|file| screen_space.link(file));
    let mut all: Vec<_> =
        [tracing.link("reflect/trace")].into_iter().chain(casters).chain(others).collect();
    if options.traces_indirect(hooks) {
        all.push(viewless.link("lighting/update_trace"));
        all.extend(CACHE_PASSES.map(|file| screen_space.link(file)));
    }
    all
}

fn parse(source: &Source) -> (naga::Module, naga::valid::ModuleInfo) {
    source.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn translate(source: &Source, is_portable: bool) {
    let (module, info) = parse(source);
    for entry in &module.entry_points {
        let only = (entry.stage, entry.name.as_str());
        let (module, info) =
            process_overrides(&module, &info, Some(only), &Default::default()).unwrap();
        let vulkan = spv::Options { lang_version: (1, 4), ..Default::default() };
        assert!(spv::write_vec(&module, &info, &vulkan, None).expect(&entry.name).len() > 20);
        if !is_portable {
            continue;
        }
        // The pool's length comes from the pipeline layout.
        let pool = naga::ResourceBinding {
            group: 0,
            binding: bindings::slots(&options()[0]).len() as u32 - 1,
        };
        let mut direct3d =
            hlsl::Options { shader_model: hlsl::ShaderModel::V6_5, ..Default::default() };
        direct3d
            .binding_map
            .insert(pool, hlsl::BindTarget { binding_array_size: Some(8), ..Default::default() });
        let mut text = String::new();
        let written = hlsl::Writer::new(&mut text, &direct3d, &Default::default())
            .write(&module, &info, None);
        assert!(written.expect(&entry.name).entry_point_names.iter().all(Result::is_ok));

        let metal = msl::Options { lang_version: (3, 1), ..Default::default() };
        let (_, written) =
            msl::write_string(&module, &info, &metal, &Default::default()).expect(&entry.name);
        assert!(
            written.entry_point_names.iter().all(Result::is_ok),
            "{:?}",
            written.entry_point_names
        );
    }
}

#[test]
fn every_variant_translates() {
    kernels().iter().for_each(|kernel| translate(kernel, true));
    let wgsl = "fn read(pixel: vec2i) -> RtPixel { return RtPixel(); }";
    for (at, options) in options().iter().enumerate() {
        let hooks = Hooks { wgsl, pixel: (at % 4 == 0).then_some("read"), ..Default::default() };
        passes(options, &hooks)
            .iter()
            .for_each(|pass| translate(pass, options.tracer != Tracer::Pipeline));
    }
}

/// Our names in a text, and those of them that it declares.
fn names(text: &str) -> [BTreeSet<&str>; 2] {
    let (mut used, mut declared) = (BTreeSet::new(), BTreeSet::new());
    for line in text.lines().filter_map(|line| line.split("//").next()) {
        let words = line.split(|c: char| !(c.is_alphanumeric() || c == '_'));
        let ours: Vec<_> = words
            .filter(|word| ["rt_", "Rt", "RT_"].iter().any(|start| word.starts_with(start)))
            .collect();
        let declaration =
            ["fn ", "struct ", "const ", "override ", "var"].iter().find_map(|keyword| {
                (line.starts_with(keyword) || line.starts_with('@'))
                    .then(|| line.split_once(keyword))
                    .flatten()
            });
        declared.extend(declaration.and_then(|(_, rest)| {
            ours.iter()
                .find(|name| rest.contains(**name) && !["RT_GROUP", "RT_PASS_GROUP"].contains(name))
        }));
        used.extend(ours);
    }
    [used, declared]
}

#[test]
fn each_file_imports_what_it_uses() {
    let file = |name: &str| FILES.iter().find(|(file, _)| *file == name).map(|(_, text)| *text);
    // Their importers declare these.
    let callbacks = ["rt_launch", "rt_unblurred", "rt_bvh"];
    let owners = |name| {
        FILES.iter().filter(move |(_, text)| names(text)[1].contains(name)).map(|(file, _)| *file)
    };
    for (name, text) in FILES {
        let imports: Vec<_> =
            text.lines().filter_map(|line| line.strip_prefix("#import ")).collect();
        let [used, declared] = names(text);
        for &used in used.difference(&declared).filter(|used| !callbacks.contains(used)) {
            let is_imported = imports
                .iter()
                .filter_map(|import| file(import))
                .any(|text| names(text)[1].contains(used));
            // What has several declarations is chosen in Rust, and what has none is generated there.
            let from_rust = if owners(used).count() == 0 { "generated/" } else { "chosen/" };
            let is_from_rust = owners(used).count() != 1
                && imports.iter().any(|import| import.starts_with(from_rust));
            assert!(is_imported || is_from_rust, "{name} uses {used} without importing it");
        }
    }
}

#[test]
fn the_worked_hooks_compile() {
    let page = include_str!("../../docs/wgsl.md");
    let wgsl = page.split('"').find(|text| text.contains("fn snowy")).unwrap();
    let hooks =
        Hooks { wgsl, group: 0, shade: Some("snowy"), fog: Some("hazy"), ..Default::default() };
    passes(&options()[0], &hooks).iter().for_each(|pass| _ = parse(pass));
}

#[test]
fn hooks_can_use_every_documented_name() {
    let (text, options) = (include_str!("../../docs/wgsl.md").replace("//", ""), options()[0]);
    let source = options.linker(0, &Hooks::default()).unwrap().link("api/tracing");
    let (decoder, [documented, _]) = (decode::source(DECODER), names(&text));
    let declared = &names(&source.text)[1] | &names(&decoder.text)[1];
    let missing: Vec<_> =
        documented.difference(&declared).filter(|name| name.len() > "rt_".len()).collect();
    assert!(documented.len() > 20 && missing.is_empty(), "{missing:?}");
}

/// With one buffer left for hooks.
#[test]
fn every_pass_fits_webgpus_default_limits() {
    use naga::{AddressSpace, ImageClass, TypeInner};
    let limits = wgpu::Limits::defaults();
    let options = ShaderOptions { tracer: Tracer::Software, texture_array: None, ..options()[0] };
    let wgsl = "fn haze(ray: RtRay, far: f32, near: f32) -> RtFog { return RtFog(); }";
    let hooks = Hooks { wgsl, fog: Some("haze"), ..Default::default() };
    for (module, info) in passes(&options, &hooks).iter().chain(&kernels()).map(parse) {
        for (at, entry) in module.entry_points.iter().enumerate() {
            let (mut buffers, mut sampled, mut written, mut workgroup_bytes) = (0, 0, 0, 0);
            for (handle, variable) in module.global_variables.iter() {
                let ty = &module.types[variable.ty].inner;
                // The scene's group counts whole, used or not.
                if info.get_entry_point(at)[handle].is_empty()
                    && variable.binding.is_none_or(|at| at.group != 0)
                {
                    continue;
                }
                match (variable.space, ty) {
                    (AddressSpace::Storage { .. }, _) => buffers += 1,
                    (AddressSpace::WorkGroup, _) => workgroup_bytes += ty.size(module.to_ctx()),
                    (_, TypeInner::Image { class: ImageClass::Storage { .. }, .. }) => written += 1,
                    (_, TypeInner::Image { .. }) => sampled += 1,
                    _ => {}
                }
            }
            let is_caster = module
                .global_variables
                .iter()
                .any(|(_, found)| found.name.as_deref() == Some("rt_cast_rays"));
            // A caster has no hooks, and binds no cache.
            let needed = if is_caster { buffers - 1 } else { buffers + 1 };
            assert!(needed <= limits.max_storage_buffers_per_shader_stage, "{}", entry.name);
            assert!(sampled <= limits.max_sampled_textures_per_shader_stage, "{}", entry.name);
            assert!(written <= limits.max_storage_textures_per_shader_stage, "{}", entry.name);
            assert!(workgroup_bytes <= limits.max_compute_workgroup_storage_size, "{}", entry.name);
            assert!(
                entry.workgroup_size.iter().product::<u32>()
                    <= limits.max_compute_invocations_per_workgroup
            );
        }
    }
}

#[test]
fn rust_and_wgsl_agree_on_layouts() {
    let sources = passes(&options()[0], &Hooks::default());
    let modules: Vec<_> = sources.iter().chain(&kernels()).map(|source| parse(source).0).collect();
    for options in options() {
        let (module, _) = parse(&options.linker(0, &Hooks::default()).unwrap().link("api/tracing"));
        for Slot { name, binding, .. } in bindings::slots(&options) {
            let mut variables = module.global_variables.iter().map(|(_, variable)| variable);
            let found = variables.find(|found| found.name.as_deref() == Some(name)).expect(name);
            assert_eq!(found.binding, Some(naga::ResourceBinding { group: 0, binding }), "{name}");
        }
    }

    let layout = |name: &str| {
        let mut types = modules.iter().flat_map(|module| module.types.iter());
        let found = types.find(|(_, ty)| ty.name.as_deref() == Some(name)).expect(name);
        let naga::TypeInner::Struct { members, span } = &found.1.inner else {
            panic!("{name} is no struct")
        };
        let fields =
            members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize));
        (fields.collect::<Vec<_>>(), *span as usize)
    };
    macro_rules! fields {
        ($rust:ty: $($field:ident)+) => { vec![$((stringify!($field).to_string(), offset_of!($rust, $field))),+] };
    }
    macro_rules! same {
        ($($wgsl:ident = $rust:ty: $($field:ident)+;)+) => {
            $(assert_eq!(layout(stringify!($wgsl)), (fields!($rust: $($field)+), size_of::<$rust>()));)+
        };
    }
    same! {
        RtPackedVertex = PackedVertex: position tangent normal color uv second_uv;
        RtMap = MapRow: linear offset wrap flags;
        RtLight = RtLight: position range direction cone_scale intensity cone_offset;
        RtLightNode = RtLightNode: low power high range first count parent;
        RtMove = entry_table::Move: model row;
        RtGpuMoveJob = gpu_moves::GpuMoveJob: offset first_thread first_word stride_words row_words column_words first_run run_count;
        RtRowWrite = entry_table::RowWrite: entry instance_tail row instance was_traced is_placed_on_gpu;
        RtGatherJob = gather::GatherJob: first_thread first_index index_bytes base_vertex first_vertex vertex_count stride_words tree;
        RtTree = software::Tree: nodes leaves;
        RtLevel = software::Level: first_chunk slots first_node max_height;
        RtTreeJob = software::build::TreeJob: tree has_instances merges levels;
        RtPoseJob = posing::PoseJob: first_thread vertex_count source_vertex target_vertex skin_word influences first_value
            active_morphs source_index source_base_vertex target_index index_count first_posed_vertex;
        RtCastRay = Ray: origin near direction far;
        RtCastHit = Hit: distance user triangle is_front normal transmittance base_color barycentrics row;
    }
    assert_eq!(layout("RtCache").1 as u64, cache::BYTES);
    assert_eq!(layout("RtSkyWork").1 as u64, sky::WORK_BYTES);
    let material = fields!(MaterialRow: base_color emissive metallic roughness specular transmission normal_scale alpha_cutoff flags clearcoat clearcoat_roughness specular_color clearcoat_index);
    assert_eq!(layout("RtMaterial"), (material, offset_of!(MaterialRow, maps)));
    let entry = fields!(RtGeomEntry: model index_offset index_count base_vertex material_index base_color_index
        normal_index metallic_roughness_index emissive_index flags user pose_offset previous_pose_offset);
    let ((public, row), packed) =
        ((layout("RtGeomEntry"), layout("RtRow")), layout("RtPackedEntry"));
    assert_eq!(public.0, [&entry[..], &row.0[1..]].concat());
    let mut named = packed.0.iter().filter(|field| !field.0.ends_with("_normal"));
    assert!(named.all(|field| entry.contains(field)));
    assert_eq!([public.1, row.1], [entry_table::ROW_BYTES; 2]);

    // encase lays these out, so only the order and the types of their fields can differ.
    macro_rules! encased {
        ($($wgsl:ident = $rust:ty;)+) => {$(
            let (fields, size) = layout(stringify!($wgsl));
            let offsets: Vec<_> = (0..fields.len()).map(|at| <$rust>::METADATA.offset(at) as usize).collect();
            assert_eq!((fields.iter().map(|field| field.1).collect(), size), (offsets, <$rust>::min_size().get() as usize));
            let debug = format!("{:#?}", encase::StorageBuffer::new(vec![0; size]).create::<$rust>().unwrap());
            let names = debug.lines().filter_map(|line| line.strip_prefix("    ")?.split_once(':')).map(|(name, _)| name);
            assert!(names.filter(|name| !name.starts_with(' ')).eq(fields.iter().map(|field| &field.0)), "{debug}");
        )+};
    }
    encased! {
        RtView = ViewUniforms;
        RtTablesHeader = TablesHeader;
        RtScatterHeader = entry_table::ScatterHeader;
        RtAtlasJob = atlas::AtlasJob;
        RtSkyJob = sky::SkyJob;
        RtSkySummary = sky::Summary;
        RtDecodeJob = decode::DecodeJob;
    }
}
