//! The glTF viewer against Mitsuba's images in `tests/reference`.

use clap::Parser;

use crate::{support::*, viewer};

/// Runs the viewer as its command line would, with each tracer.
fn check(scene: &str, truth: &str, flags: &str, limit: f32) -> Result<()> {
    let read = |path: &std::path::Path| anyhow::Ok(image::open(path)?.into_rgba32f());
    let (truth, folder) =
        (read(format!("tests/reference/{truth}.exr").as_ref())?, tempfile::tempdir()?);
    let output = folder.path().join("frame.exr");
    each_tracer(|rig| {
        let line = format!(
            "gltf_viewer tests/reference/{scene}.glb --headless --size 256x144 --environment none \
             --tracer {} {flags} --output",
            rig.scene.tracer()
        );
        let words = line.split_whitespace().chain(output.to_str());
        viewer::Arguments::try_parse_from(words)?.run(&rig.gpu)?;
        let error = difference(&truth, &read(&output)?);
        println!("{scene} {flags}: {error:.4}");
        assert!(error <= limit, "{error} is above {limit}");
        Ok(())
    })
}

macro_rules! sharp {
    ($($scene:ident: $truth:literal, $bounces:literal;)+) => {$(
        #[test]
        fn $scene() -> Result<()> {
            [1, 32].into_iter().try_for_each(|frames| {
                let flags = format!("--frames {frames} --bounces {}", $bounces);
                check(stringify!($scene), $truth, &flags, 0.01)
            })
        }
    )+};
}

sharp! {
    mirror: "mirror", 1;
    mirror_far: "mirror", 1;
    mirror_tiny: "mirror", 1;
    curved: "curved", 1;
    sunlit: "sunlit", 1;
    cutout: "cutout", 1;
    two_bounces: "two_bounces", 2;
}

#[test]
fn rough_converges() -> Result<()> {
    check("rough", "rough", "--quality reference --frames 1024", 0.045)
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
