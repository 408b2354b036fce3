//! The glTF viewer against Mitsuba's images in `tests/reference`.

use clap::Parser;

use crate::{support::*, viewer};

pub fn read(name: &str) -> Result<Image> {
    Ok(image::open(format!("tests/reference/{name}.exr"))?.into_rgba32f())
}

/// Runs the viewer as its command line would, with the rig's tracer.
pub fn view(rig: &Rig, scene: &str, flags: &str) -> Result<Image> {
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("frame.exr");
    let line = format!(
        "gltf_viewer tests/reference/{scene}.glb --headless --size 256x144 --tracer {} {flags} --output",
        rig.scene.tracer()
    );
    let words = line.split_whitespace().chain(output.to_str());
    viewer::Arguments::try_parse_from(words)?.run(&rig.gpu)?;
    Ok(image::open(output)?.into_rgba32f())
}

fn check(scene: &str, truth: &str, flags: &str, limit: f32) -> Result<()> {
    each_tracer(|rig| {
        let error =
            difference(&read(truth)?, &view(&rig, scene, &format!("--environment none {flags}"))?);
        println!("{scene} {flags}: {error:.4}");
        assert!(error <= limit, "{error} is above {limit}");
        Ok(())
    })
}

macro_rules! sharp {
    ($($scene:ident: $truth:literal, $flags:literal;)+) => {$(
        #[test]
        fn $scene() -> Result<()> {
            [1, 8].into_iter().try_for_each(|frames| {
                check(stringify!($scene), $truth, &format!("--frames {frames} {}", $flags), 0.01)
            })
        }
    )+};
}

sharp! {
    mirror: "mirror", "";
    mirror_far: "mirror", "";
    mirror_tiny: "mirror", "";
    curved: "curved", "";
    sunlit: "sunlit", "--indirect sky";
    cutout: "cutout", "--indirect sky";
    two_bounces: "two_bounces", "--indirect sky --bounces 2";
}

#[test]
fn rough_converges() -> Result<()> {
    check("rough", "rough", "--quality reference --frames 1024 --indirect sky", 0.045)
}

#[test]
fn rough_is_denoised() -> Result<()> {
    check("rough", "rough", "--quality high --frames 1", 0.20)?;
    check("rough", "rough", "--quality high --frames 32", 0.048)?;
    check("rough", "rough", "--frames 32", 0.08)
}

#[test]
fn rough_under_a_moving_camera() -> Result<()> {
    check("rough_pan", "rough", "--quality high --frames 32", 0.08)
}

#[test]
fn rough_with_moving_emitters() -> Result<()> {
    check("rough_moving", "rough", "--quality high --frames 32", 0.12)
}
