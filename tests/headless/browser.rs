//! The web page, in Chromium.

use std::process::Command;

use crate::{lit::relative_error, reference::read, support::*};

const OUTPUT: &str = "target/web-test";

#[test]
#[ignore = "scripts/web test sets it up"]
fn the_page_works_and_matches_the_truths() -> Result<()> {
    type Metric = fn(&Image, &Image) -> f32;
    let each_pixel: Metric = |truth, image| relative_error(truth, image, true);
    let scenes: [(&str, &str, Metric, f32); 3] = [
        ("mirror", "--environment none --frames 1", difference, 0.01),
        ("cutout", "--environment none --frames 1 --indirect sky", difference, 0.01),
        ("lit/window", "--environment tests/reference/lit/window.hdr --frames 4", each_pixel, 0.35),
    ];
    let command_lines = scenes.map(|(scene, flags, ..)| {
        format!("gltf_viewer tests/reference/{scene}.glb --size 256x144 --taa off {flags}")
    });
    std::fs::create_dir_all(OUTPUT)?;
    let mut node = Command::new("node");
    node.args(["examples/web/test.js", "target/web", OUTPUT]).args(command_lines);
    assert!(node.status()?.success());
    for (at, (scene, _, metric, limit)) in scenes.into_iter().enumerate() {
        let image = image::open(format!("{OUTPUT}/{at}.exr"))?.into_rgba32f();
        let error = metric(&read(scene)?, &image);
        println!("{scene}: {error:.4}");
        assert!(error <= limit, "{scene} is {error} out");
    }
    Ok(())
}
