//! The viewer opens glTF in every form, and names what is wrong with a bad file.

use std::path::Path;

use base64::Engine;
use clap::Parser;
use serde_json::{Value, json};

use crate::{
    host::{app::World, stage::Stage},
    support::*,
    viewer::{Arguments, Viewer},
};

/// A square at height 2 that faces down, in order around it.
const CORNERS: [[f32; 3]; 4] =
    [[-1.0, 2.0, -1.0], [1.0, 2.0, -1.0], [1.0, 2.0, 1.0], [-1.0, 2.0, 1.0]];

#[derive(Clone)]
struct Gltf {
    json: Value,
    bytes: Vec<u8>,
}

impl Gltf {
    /// One node with one primitive, which has only its positions.
    fn new() -> Self {
        let json = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 6 }] }],
            "accessors": [],
            "bufferViews": [],
        });
        let mut gltf = Self { json, bytes: Vec::new() };
        gltf.accessor(5126, "VEC3", &CORNERS);
        gltf
    }

    /// Its buffer view has the same index.
    fn accessor<T: bytemuck::Pod>(&mut self, component: u32, kind: &str, values: &[T]) -> usize {
        let (views, offset) = (self.json["bufferViews"].as_array_mut().unwrap(), self.bytes.len());
        views.push(json!({ "buffer": 0, "byteOffset": offset, "byteLength": size_of_val(values) }));
        let index = views.len() - 1;
        let accessor = json!({ "bufferView": index, "componentType": component, "type": kind, "count": values.len() });
        self.json["accessors"].as_array_mut().unwrap().push(accessor);
        self.bytes.extend_from_slice(bytemuck::cast_slice(values));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        index
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn indexed<T: bytemuck::Pod>(mode: u32, component: u32, indices: &[T]) -> Self {
        Self::new().with(|gltf| {
            gltf.primitive()["indices"] = gltf.accessor(component, "SCALAR", indices).into();
            gltf.primitive()["mode"] = mode.into();
        })
    }

    fn text(&self, uri: Option<&str>) -> Vec<u8> {
        let data = base64::prelude::BASE64_STANDARD.encode(&self.bytes);
        let uri = uri.map_or(format!("data:application/octet-stream;base64,{data}"), Into::into);
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "uri": uri, "byteLength": self.bytes.len() }]);
        format!("{json:#}").into()
    }
}

/// Shows `bytes` at time 0.5, and finds the heights above X = -0.5, 0.5 and 10.
fn heights(rig: &mut Rig, folder: &Path, bytes: &[u8], flags: &[&str]) -> Result<[f32; 3]> {
    let path = folder.join("mödel 1.gltf");
    std::fs::write(&path, bytes)?;
    let words = [&["gltf_viewer", path.to_str().unwrap(), "--environment", "none"], flags].concat();
    let mut stage = Stage::new(&rig.gpu, SceneDescriptor::default())?;
    Viewer::new(&mut stage, &Arguments::try_parse_from(words)?)?.update(
        &mut stage,
        0.5,
        Default::default(),
    )?;
    rig.scene = stage.scene;
    rig.scene.set_origin([0.0; 3])?;
    rig.heights([-0.5, 0.5, 10.0])
}

#[test]
fn every_valid_form_opens() -> Result<()> {
    const PLAIN: [f32; 3] = [2.0, 2.0, -1.0];
    let animated = |path: &'static str,
                    interpolation: &'static str,
                    kind: &'static str,
                    values: &'static [f32]| {
        Gltf::new().with(|gltf| {
            let lift = gltf.accessor(5126, "VEC3", &[[0f32, 4.0, 0.0]; 4]);
            gltf.primitive()["targets"] = json!([{ "POSITION": lift }]);
            let input = gltf.accessor(5126, "SCALAR", &[0f32, 2.0]);
            let output = match kind {
                "VEC3" => gltf.accessor(5126, kind, values.as_chunks::<3>().0),
                _ => gltf.accessor(5126, kind, values),
            };
            gltf.json["animations"] = json!([{
                "samplers": [{ "input": input, "output": output, "interpolation": interpolation }],
                "channels": [{ "sampler": 0, "target": { "node": 0, "path": path } }],
            }]);
        })
    };
    let quantised = Gltf::new().with(|gltf| {
        let corners = CORNERS.map(|[x, _, z]| [x as i8 * 127, 127, z as i8 * 127, 0]);
        gltf.primitive()["attributes"]["POSITION"] = gltf.accessor(5120, "VEC3", &corners).into();
        gltf.json["accessors"][1]["normalized"] = true.into();
        gltf.json["bufferViews"][1]["byteStride"] = 4.into();
        gltf.json["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    });
    let sparse = Gltf::new().with(|gltf| {
        let indices = gltf.accessor(5121, "SCALAR", &[0u8, 1, 2, 3]);
        let indices = json!({ "bufferView": indices, "componentType": 5121 });
        let accessor = gltf.json["accessors"][0].as_object_mut().unwrap();
        accessor.remove("bufferView");
        accessor.insert(
            "sparse".into(),
            json!({ "count": 4, "indices": indices, "values": { "bufferView": 0 } }),
        );
    });
    let instanced = Gltf::new().with(|gltf| {
        let places = gltf.accessor(5126, "VEC3", &[[0f32; 3], [10.0, 1.0, 0.0]]);
        let instancing = json!({ "attributes": { "TRANSLATION": places } });
        gltf.json["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": instancing });
    });
    let skinned = Gltf::new().with(|gltf| {
        gltf.primitive()["attributes"]["JOINTS_0"] =
            gltf.accessor(5121, "VEC4", &[[0u8; 4]; 4]).into();
        gltf.primitive()["attributes"]["WEIGHTS_0"] =
            gltf.accessor(5126, "VEC4", &[Vec4::X; 4]).into();
        // A skinned mesh ignores its own node's transform.
        gltf.json["nodes"] =
            json!([{ "mesh": 0, "skin": 0, "scale": [5, 5, 5] }, { "translation": [10, 1, 0] }]);
        gltf.json["skins"] = json!([{ "joints": [1] }]);
    });
    let scenes = Gltf::new().with(|gltf| {
        gltf.json["nodes"] = json!([{ "mesh": 0 }, { "mesh": 0, "translation": [10, 0, 0] }]);
        gltf.json["scenes"] = json!([{ "nodes": [0] }, { "nodes": [1] }]);
        gltf.json["scene"] = 1.into();
    });
    let unusual = animated("weights", "STEP", "SCALAR", &[1.0, 1.0]).with(|gltf| {
        gltf.json["animations"][0]["channels"][0]["target"] = json!({ "path": "pointer" });
        gltf.json["scenes"] = json!([{ "nodes": [0.0], "extras": [1, "two"] }, {}]);
        gltf.primitive()["attributes"]["_TEMPERATURE"] = 0.into();
    });
    let forms = [
        ("with parts to ignore", unusual, PLAIN),
        ("a fan", Gltf::new(), PLAIN),
        ("u8 triangles", Gltf::indexed(4, 5121, &[0u8, 1, 2, 0, 2, 3]), PLAIN),
        ("a u16 strip", Gltf::indexed(5, 5123, &[0u16, 1, 3, 2]), PLAIN),
        ("a u32 fan", Gltf::indexed(6, 5125, &[1u32, 2, 3, 0]), PLAIN),
        ("lines", Gltf::indexed(1, 5121, &[0u8, 1, 2, 3]), [-1.0; 3]),
        ("quantised", quantised, [1.0, 1.0, -1.0]),
        ("sparse", sparse, PLAIN),
        ("instanced", instanced, [2.0, 2.0, 3.0]),
        ("skinned", skinned, [-1.0, -1.0, 3.0]),
        ("the second scene", scenes.clone(), [-1.0, -1.0, 2.0]),
        (
            "sliding",
            animated("translation", "LINEAR", "VEC3", &[0.0, 0.0, 0.0, 40.0, 0.0, 0.0]),
            [-1.0, -1.0, 2.0],
        ),
        ("morphing", animated("weights", "LINEAR", "SCALAR", &[0.0, 1.0]), [3.0, 3.0, -1.0]),
        ("stepping", animated("weights", "STEP", "SCALAR", &[0.5, 1.0]), [4.0, 4.0, -1.0]),
        (
            "easing",
            animated("weights", "CUBICSPLINE", "SCALAR", &[0.0, 0.0, 0.0, 0.0, 1.6, 0.0]),
            [3.0, 3.0, -1.0],
        ),
    ];
    on_best(|mut rig| {
        let folder = tempfile::tempdir()?;
        let mut show =
            |bytes: &[u8], flags: &[&str]| heights(&mut rig, folder.path(), bytes, flags);
        for (name, gltf, expected) in forms {
            assert_eq!(show(&gltf.text(None), &[])?, expected, "{name}");
        }
        assert_eq!(show(&scenes.text(None), &["--scene", "0"])?, PLAIN);
        std::fs::write(folder.path().join("größe 1%.bin"), Gltf::new().bytes)?;
        for uri in ["gr%C3%B6%C3%9Fe%201%25.bin", "./größe 1%25.bin"] {
            let with_mark = ["\u{feff}".as_bytes(), &Gltf::new().text(Some(uri))].concat();
            assert_eq!(show(&with_mark, &[])?, PLAIN, "{uri}");
        }
        Ok(())
    })
}

#[test]
fn a_bad_file_gets_a_message_that_names_the_cause() -> Result<()> {
    let (glb, text) = (std::fs::read("tests/reference/cutout.glb")?, Gltf::new().text(None));
    let changed =
        |change: fn(&mut Value)| Gltf::new().with(|gltf| change(&mut gltf.json)).text(None);
    let files = [
        (Vec::new(), "not a glTF file"),
        (glb[..glb.len() / 2].into(), "cut off"),
        (text[..text.len() / 2].into(), "damaged"),
        (Gltf::new().text(Some("gone.bin")), "gone.bin, which is missing"),
        (Gltf::indexed(4, 5121, &[0u8, 1, 9]).text(None), "vertex index 9"),
        (
            changed(|json| json["extensionsRequired"] = json!(["KHR_draco_mesh_compression"])),
            "KHR_draco",
        ),
        (changed(|json| json["asset"]["version"] = "1.0".into()), "glTF 1.0"),
        (changed(|json| json["accessors"][0]["count"] = 999.into()), "overruns"),
        (changed(|json| json["nodes"][0]["mesh"] = 7.into()), "nodes[0].mesh"),
        (changed(|json| json["nodes"][0]["children"] = json!([0])), "loop"),
    ];
    on_best(|mut rig| {
        let folder = tempfile::tempdir()?;
        for (bytes, cause) in files {
            let message =
                format!("{:#}", heights(&mut rig, folder.path(), &bytes, &[]).unwrap_err());
            assert!(message.contains(cause) && message.contains("mödel 1.gltf"), "{message}");
        }
        Ok(())
    })
}

/// What a camera sees as it looks up at the first material, with a floor of the second behind it.
/// Both have orange vertices.
fn look_up(rig: &Rig, materials: [Value; 2], sky: Option<&[u8]>) -> Result<Vec3> {
    let folder = tempfile::tempdir()?;
    let [file, panorama, output] =
        ["scene.gltf", "sky.hdr", "frame.exr"].map(|name| folder.path().join(name));
    let mut gltf = Gltf::new();
    let colors = gltf.accessor(5126, "VEC3", &[[1.0f32, 0.5, 0.0]; 4]);
    let json = &mut gltf.json;
    json["materials"] = json!(materials);
    json["meshes"] = json!([0, 1].map(|material| json!({
        "primitives": [{ "attributes": { "POSITION": 0, "COLOR_0": colors }, "mode": 6, "material": material }]
    })));
    json["cameras"] =
        json!([{ "type": "perspective", "perspective": { "yfov": 0.2, "znear": 0.1 } }]);
    let half = std::f32::consts::FRAC_1_SQRT_2;
    json["nodes"] = json!([
        { "mesh": 0 },
        { "mesh": 1, "translation": [0, -2, 0] },
        { "camera": 0, "translation": [0, 1, 0], "rotation": [half, 0, 0, half] },
    ]);
    json["scenes"][0]["nodes"] = json!([0, 1, 2]);
    std::fs::write(&file, gltf.text(None))?;
    std::fs::write(&panorama, sky.unwrap_or_default())?;
    let flags = "--headless --size 8x8 --frames 1 --indirect sky --environment".split(' ');
    let words = ["gltf_viewer"].into_iter().chain(file.to_str()).chain(flags);
    let paths = [sky.and(panorama.to_str()).or(Some("none")), Some("--output"), output.to_str()];
    Arguments::try_parse_from(words.chain(paths.into_iter().flatten()))?.run(&rig.gpu)?;
    Ok(mean(&image::open(&output)?.into_rgba32f()))
}

fn black(extensions: Value) -> Value {
    let factors =
        json!({ "baseColorFactor": [0, 0, 0, 1], "metallicFactor": 0, "roughnessFactor": 0 });
    json!({ "pbrMetallicRoughness": factors, "extensions": extensions, "doubleSided": true })
}

fn lamp() -> Value {
    let mut lamp = black(json!({}));
    lamp["emissiveFactor"] = json!([1, 1, 1]);
    lamp
}

#[test]
fn a_clear_coat_is_read_and_traced() -> Result<()> {
    on_best(|rig| {
        for strength in [1.0, 0.5, 0.0] {
            let paint = black(json!({
                "KHR_materials_specular": { "specularFactor": 0 },
                "KHR_materials_clearcoat": { "clearcoatFactor": strength },
            }));
            assert_near(look_up(&rig, [paint, lamp()], None)?, Vec3::splat(0.04 * strength), 0.002);
        }
        Ok(())
    })
}

#[test]
fn unlit_and_tinted_materials_and_any_radiance_file_are_read() -> Result<()> {
    on_best(|rig| {
        let chrome = json!({ "pbrMetallicRoughness": { "roughnessFactor": 0 } });
        let unlit = json!({
            "pbrMetallicRoughness": { "baseColorFactor": [0.5, 1, 1, 1] },
            "extensions": { "KHR_materials_unlit": {} },
            "doubleSided": true,
        });
        assert_near(look_up(&rig, [unlit.clone(), lamp()], None)?, vec3(0.5, 0.5, 0.0), 0.01);
        // The mirror's own vertices tint it too.
        assert_near(look_up(&rig, [chrome.clone(), unlit], None)?, vec3(0.5, 0.25, 0.0), 0.01);

        let tinted =
            black(json!({ "KHR_materials_specular": { "specularColorFactor": [4, 1, 0] } }));
        assert_near(look_up(&rig, [tinted.clone(), lamp()], None)?, vec3(0.16, 0.04, 0.0), 0.003);
        for program in ["RADIANCE", "RGBE"] {
            let header = format!("#?{program}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n");
            let sky = [header.as_bytes(), &[128, 128, 128, 130]].concat();
            assert_near(
                look_up(&rig, [chrome.clone(), tinted.clone()], Some(&sky))?,
                vec3(0.32, 0.04, 0.0),
                0.01,
            );
        }
        Ok(())
    })
}
