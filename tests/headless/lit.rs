//! Traced indirect light against the path tracer's images in `tests/reference/lit`.

use crate::{
    host::{app::App, options::Options},
    reference::{read, view},
    room::Room,
    support::*,
};

/// The pixels of both images where the truth's alpha says that it `reflects` or not.
fn pixels<'a>(
    truth: &'a Image,
    image: &'a Image,
    reflects: bool,
) -> impl Iterator<Item = [Vec3; 2]> + 'a {
    let pairs = truth.pixels().zip(image.pixels());
    pairs
        .filter(move |(truth, _)| (truth[3] > 0.5) == reflects)
        .map(|(truth, found)| [truth, found].map(rgb))
}

/// The mean of each pixel's relative error, so that a lamp in view does not outweigh the room.
pub fn relative_error(truth: &Image, image: &Image, reflects: bool) -> f32 {
    let mut sums: Vec<_> =
        pixels(truth, image, reflects).map(|[truth, _]| truth.element_sum()).collect();
    sums.sort_by(f32::total_cmp);
    let floor = 0.1 * sums[sums.len() / 2];
    let error = |[truth, found]: [Vec3; 2]| {
        (found - truth).abs().element_sum() / (truth.element_sum() + floor)
    };
    pixels(truth, image, reflects).map(error).sum::<f32>() / sums.len() as f32
}

fn energy(truth: &Image, image: &Image) -> f32 {
    let sum = |at: usize| {
        pixels(truth, image, true).map(|pair| f64::from(pair[at].element_sum())).sum::<f64>()
    };
    (sum(1) / sum(0)) as f32
}

/// The truth, and the viewer's image. `NAME_something` has the sky and the truth of `NAME`.
fn render(rig: &Rig, scene: &str, flags: &str) -> Result<[Image; 2]> {
    let name = scene.split('_').next().unwrap_or(scene);
    let flags = format!("--environment tests/reference/lit/{name}.hdr {flags}");
    Ok([read(&format!("lit/{name}"))?, view(rig, &format!("lit/{scene}"), &flags)?])
}

fn check(rig: &Rig, scene: &str, frames: u32, limit: f32) -> Result<()> {
    let [truth, image] = &render(rig, scene, &format!("--frames {frames}"))?;
    let (error, energy) = (relative_error(truth, image, true), energy(truth, image));
    println!("{scene} at frame {frames}: error {error:.3}, energy {energy:.3}");
    assert!(error <= limit && (frames < 64 || (energy - 1.0).abs() <= 0.05));
    if scene == "tiles" {
        let diffuse_error = relative_error(truth, image, false);
        assert!(diffuse_error <= 0.15, "the diffuse output is {diffuse_error} out");
    }
    Ok(())
}

macro_rules! lit {
    ($($scene:ident: $limit:literal;)+) => {$(
        #[test]
        #[ignore = "long on a software driver"]
        fn $scene() -> Result<()> {
            on_best(|rig| {
                check(&rig, stringify!($scene), 64, $limit)?;
                let [truth, image] = &render(&rig, stringify!($scene), "--frames 24 --quality reference")?;
                let energy = energy(truth, image);
                assert!((energy - 1.0).abs() <= 0.02, "reference quality has {energy} of the energy");
                Ok(())
            })
        }
    )+};
}

lit! {
    sealed: 0.06;
    window: 0.08;
    doorway: 0.15;
    chrome: 0.12;
    yard: 0.04;
    tiles: 0.10;
    neon: 0.10;
}

#[test]
#[ignore = "long on a software driver"]
fn the_light_is_ready_as_the_camera_pans() -> Result<()> {
    each_tracer(|rig| check(&rig, "sealed_pan", 32, 0.09))
}

#[test]
#[ignore = "long on a software driver"]
fn the_light_follows_a_lamp_that_jumps() -> Result<()> {
    on_best(|rig| check(&rig, "sealed_switch", 48, 0.15))
}

#[test]
fn the_light_is_near_within_four_frames() -> Result<()> {
    each_tracer(|rig| check(&rig, "window", 4, 0.35))
}

#[test]
#[ignore = "long on a software driver"]
fn reference_quality_converges() -> Result<()> {
    on_best(|rig| {
        let error = |frames: u32| {
            let [truth, image] =
                &render(&rig, "sealed", &format!("--frames {frames} --quality reference"))?;
            anyhow::Ok(relative_error(truth, image, true))
        };
        let [few, many] = [error(8)?, error(128)?];
        assert!(many < 0.15 && many < 0.5 * few, "{few}, and then {many}");
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn the_interiors_lamps_and_door_each_brighten_it() -> Result<()> {
    #[derive(clap::Parser)]
    struct Arguments {
        #[command(flatten)]
        options: Options,
    }
    on_best(|rig| {
        let Arguments { options } = clap::Parser::try_parse_from(["interior", "--size", "96x54"])?;
        let mut app = App::new(&rig.gpu, &options, Room::new)?;
        let mut irradiance = |time: f64| {
            for _ in 0..12 {
                app.draw(time, Default::default(), true)?;
            }
            let image = rig.gpu.read_radiance(app.renderer.view.diffuse().unwrap())?;
            anyhow::Ok(mean(&image).z)
        };
        let [dark, lamps] = [irradiance(0.99)?, irradiance(1.01)?];
        let [shut, open] = [irradiance(3.0)?, irradiance(7.9)?];
        assert!(lamps > 1.2 * dark && open > 1.1 * shut, "{dark} {lamps} {shut} {open}");
        Ok(())
    })
}
