//! Reading a glTF file's JSON. The gltf crate refuses some valid files, and panics on some invalid
//! ones.

use anyhow::{Context, Result, bail, ensure};
use gltf::json::{
    Root,
    validation::{Error as Fault, Validate},
};
use serde_json::Value;

const EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
];

pub fn parse(text: &[u8]) -> Result<gltf::Document> {
    let mut json: Value =
        serde_json::from_slice(text).context("it is not a glTF file, or is damaged")?;
    let version = json["asset"]["version"].as_str().context("it is not a glTF file")?;
    ensure!(version.starts_with("2."), "it is glTF {version}, not 2.0");
    simplify(&mut json);
    each(&mut json, "scenes").filter_map(Value::as_object_mut).for_each(|scene| {
        scene.entry("nodes").or_insert(Value::Array(Vec::new()));
    });
    for animation in each(&mut json, "animations") {
        if let Some(Value::Array(channels)) = animation.get_mut("channels") {
            channels.retain(|channel| !channel["target"]["node"].is_null());
        }
    }
    for primitive in each(&mut json, "meshes").flat_map(|mesh| each(mesh, "primitives")) {
        if let Some(Value::Object(attributes)) = primitive.get_mut("attributes") {
            attributes.retain(|name, _| !name.starts_with('_') && !name.contains(':'));
        }
    }
    let root = serde_json::from_value(json).context("it is invalid")?;
    validate(&root)?;
    Ok(gltf::Document::from_json_without_validation(root))
}

fn each<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Drops applications' own data, and writes 3.0 as 3, which JSON does not tell apart.
fn simplify(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("extras");
            fields.values_mut().for_each(simplify);
        }
        Value::Array(items) => items.iter_mut().for_each(simplify),
        _ => {
            if let Some(whole) = value.as_f64().filter(|&number| number == number as u32 as f64) {
                *value = (whole as u32).into();
            }
        }
    }
}

fn validate(root: &Root) -> Result<()> {
    if let Some(lacking) =
        root.extensions_required.iter().find(|name| !EXTENSIONS.contains(&name.as_str()))
    {
        bail!("it requires the extension {lacking}, which this viewer lacks");
    }
    let attributes = root
        .meshes
        .iter()
        .flat_map(|mesh| &mesh.primitives)
        .flat_map(|primitive| primitive.attributes.values());
    if let Some(missing) =
        attributes.into_iter().find(|accessor| accessor.value() >= root.accessors.len())
    {
        bail!("a mesh refers to accessor {missing}, which does not exist");
    }
    let mut first = None;
    root.validate(root, gltf::json::Path::new, &mut |path, fault| {
        let path = path().0;
        let may_be_absent = path.contains("POSITION")
            || (path.starts_with("accessors") && path.ends_with("].bufferView"));
        let is_harmless = fault == Fault::Unsupported || (fault == Fault::Missing && may_be_absent);
        if !is_harmless {
            first.get_or_insert((path, fault));
        }
    });
    first.map_or(Ok(()), |(path, fault)| bail!("it is invalid at {path}: {fault}"))
}
