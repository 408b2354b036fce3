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

fn check_on(rig: &Rig, scene: &str, truth: &Image, flags: &str, limit: f32) -> Result<()> {
    let error = difference(truth, &view(rig, scene, &format!("--environment none {flags}"))?);
    println!("{scene} {flags}: {error:.4}");
    assert!(error <= limit, "{error} is above {limit}");
    Ok(())
}

fn check(scene: &str, truth: &str, flags: &str, limit: f32) -> Result<()> {
    each_tracer(|rig| check_on(&rig, scene, &read(truth)?, flags, limit))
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
#[ignore = "long on a software driver"]
fn rough_converges() -> Result<()> {
    let flags = "--quality reference --frames 1024 --indirect sky";
    on_best(|rig| check_on(&rig, "rough", &read("rough")?, flags, 0.045))
}

macro_rules! denoised {
    ($($(#[$attribute:meta])* $name:ident: $scene:literal, $flags:literal, $limit:literal;)+) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() -> Result<()> {
            ["", "seed_5/", "seed_6/"].into_iter().try_for_each(|folder| {
                let truth = read(&format!("{folder}rough"))?;
                on_best(|rig| check_on(&rig, &format!("{folder}{}", $scene), &truth, $flags, $limit))
            })
        }
    )+};
}

denoised! {
    rough_at_once: "rough", "--frames 1", 0.14;
    #[ignore = "long on a software driver"]
    rough_at_rest: "rough", "--frames 32", 0.04;
    #[ignore = "long on a software driver"]
    rough_with_jitter: "rough", "--frames 128 --jitter", 0.045;
    #[ignore = "long on a software driver"]
    rough_under_a_moving_camera: "rough_pan", "--frames 32", 0.055;
    #[ignore = "long on a software driver"]
    rough_with_moving_emitters: "rough_moving", "--frames 32", 0.065;
    #[ignore = "long on a software driver"]
    rough_at_high_quality: "rough", "--frames 32 --quality high", 0.025;
}

#[test]
#[ignore = "long on a software driver"]
fn taa_smooths_edges_and_keeps_the_picture() -> Result<()> {
    on_best(|rig| {
        let render =
            |flags| view(&rig, "mirror", &format!("--environment none --frames 32 {flags}"));
        let (plain, smooth) = (render("")?, render("--taa on")?);
        let jags = |image: &Image| {
            let steps = image.pixels().zip(image.pixels().skip(1));
            steps.map(|(left, right)| rgb(left).distance_squared(rgb(right))).sum::<f32>()
        };
        assert!(jags(&smooth) < 0.8 * jags(&plain), "{} against {}", jags(&smooth), jags(&plain));
        assert_near(mean(&smooth) / mean(&plain), Vec3::ONE, 0.05);
        assert!(difference(&plain, &smooth) < 0.15, "{}", difference(&plain, &smooth));
        Ok(())
    })
}
