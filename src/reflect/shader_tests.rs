//! Every shader variant translates for every back end, and agrees with Rust about layouts.

use std::mem::offset_of;

use naga::{
    back::{hlsl, msl, pipeline_constants::process_overrides, spv},
    valid::{Capabilities, ValidationFlags, Validator},
};

use super::{Cast, Hit, Ray, caster, passes, uniforms::*};
use crate::{
    Hooks, HostLayout, RtGeomEntry, Tracer,
    gpu::Wgsl,
    plan::light_tree::{RtLight, RtLightNode},
    scene::{ShaderOptions, shader_types::*},
};

const DECODER: &str =
    "fn decode(vertex: u32, p: vec4f) -> RtVertex { return rt_plain_vertex(p.xyz); }";

fn options() -> Vec<ShaderOptions> {
    let normal = Some((12, wgpu::VertexFormat::Snorm8x4));
    let host =
        HostLayout { normal, index_format: wgpu::IndexFormat::Uint16, ..HostLayout::new(16) };
    let mut all = Vec::new();
    for tracer in [Tracer::Query, Tracer::Pipeline] {
        for host_layout in [None, Some(host)] {
            for texture_array in [Some(8), None] {
                all.push(ShaderOptions {
                    tracer,
                    host_layout,
                    texture_array,
                    flip_winding: host_layout.is_some(),
                });
            }
        }
    }
    all
}

fn kernels() -> Vec<Wgsl> {
    let poses = [None, Some(HostLayout::new(12))].map(pose_source);
    [scatter_source(), decode_source(DECODER)].into_iter().chain(poses).collect()
}

fn translate(wgsl: &Wgsl, is_portable: bool) {
    let module = wgsl.parse().unwrap_or_else(|error| panic!("{error}"));
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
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
        let pool = naga::ResourceBinding { group: 0, binding: 13 };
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
    for options in options() {
        let is_portable = options.tracer == Tracer::Query;
        translate(&passes::source(&options, &Hooks::default()).unwrap(), is_portable);
        for cast in [Cast::Closest, Cast::Surface, Cast::Shadow] {
            translate(&caster::source(&options, cast).unwrap(), is_portable);
        }
    }
}

#[test]
fn rust_and_wgsl_agree_on_layouts() {
    let options = options()[0];
    let sources = [
        passes::source(&options, &Hooks::default()).unwrap(),
        caster::source(&options, Cast::Closest).unwrap(),
    ];
    let modules: Vec<_> =
        kernels().iter().chain(&sources).map(|wgsl| wgsl.parse().unwrap()).collect();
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
        RtGeomEntry = RtGeomEntry: model index_offset index_count base_vertex material_index base_color_index
            normal_index metallic_roughness_index emissive_index flags user pose_offset previous_pose_offset;
        RtMotion = Motion: previous_model frame;
        RtPackedVertex = PackedVertex: position tangent normal color uv second_uv;
        RtMap = MapRow: linear offset wrap flags;
        RtMaterial = MaterialRow: base_color emissive metallic roughness specular transmission normal_scale
            alpha_cutoff is_blended maps;
        RtLight = RtLight: position range direction cone_scale intensity cone_offset;
        RtLightNode = RtLightNode: low power high range first count;
        RtScatterHeader = ScatterHeader: origin_shift frame count writes_instances;
        RtSlideOrder = SlideOrder: translation row place;
        RtMoveOrder = MoveOrder: model row place;
        RtRowOrder = RowOrder: entry instance_tail row place has_past;
        RtDecodeOrders = DecodeOrders: parameters source_word source_words vertex_offset vertex_count index_byte
            index_bytes index_offset index_count is_quads;
        RtPoseJob = PoseJob: first_thread vertex_count source_vertex target_vertex skin_word influences first_value
            active_morphs source_index source_base_vertex target_index index_count first_posed_vertex;
        RtCastRay = Ray: origin near direction far;
        RtCastHit = Hit: distance user triangle is_front normal transmittance base_color;
        RtInput = InputUniforms: kind is_multisampled option;
        RtView = ViewUniforms: relative_from_pixel pixel_from_relative relative_from_previous_pixel
            previous_pixel_from_relative relative_from_view eye level_lobes camera pixel_angle f0 roughness size viewport_offset
            motion_scale turn depth_input normal_input roughness_input f0_input motion_input orthographic_height
            background_depth depth_step pre_exposure exposure_change roughness_cutoff max_distance
            history_frames bounces frame motion_frame debug samples ray_share;
    }
    let mut lighting = fields!(LightingHeader: irradiance directional_count local_count);
    lighting.push(("lights".into(), size_of::<LightingHeader>()));
    assert_eq!(layout("RtLighting").0, lighting);
}
