//! Showing anything that draws frames: in a window, or headless to a file.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use glam::Vec2;
use indicatif::{ProgressBar, ProgressStyle};

use super::{device::Gpu, tonemap::Tonemap, window};

pub const STEP: f64 = 1.0 / 30.0;

/// How the user has turned and moved the camera.
#[derive(Clone, Copy, Debug, Default)]
pub struct Steering {
    /// Yaw and pitch, in radians.
    pub turn: Vec2,
    /// In doublings.
    pub zoom: f32,
}

pub struct About {
    pub name: &'static str,
    /// How many frames to render headless, unless told.
    pub frames: u32,
    /// What its own keys do.
    pub keys: &'static str,
}

pub trait Demo {
    fn about(&self) -> About;
    fn resize(&mut self, size: [u32; 2]);
    fn frame(&mut self, time: f64, steering: Steering, is_last: bool) -> Result<()>;
    /// The last frame's radiance, and its exposure.
    fn picture(&self) -> (&wgpu::TextureView, f32);

    fn summary(&self) -> String {
        String::new()
    }

    fn press(&mut self, _key: &str) {}
}

#[derive(Clone, Debug, clap::Parser)]
#[command(about = None)]
pub struct Output {
    /// Render without a window
    #[arg(long)]
    pub headless: bool,
    /// Image size [default: 1280x720, or 640x360 on a software adapter]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    pub size: Option<[u32; 2]>,
    /// Stop after this many steps of 1/30 s from t = 0, and save the last
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub frames: Option<u32>,
    /// Where to save it: a tone-mapped .png, or an .exr of linear radiance
    #[arg(long = "output", value_name = "FILE", value_parser = parse_output)]
    pub save_to: Option<PathBuf>,
}

pub fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let size = text
        .split_once(['x', 'X', '×'])
        .and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or("expected a width and a height, such as 1920x1080")
}

fn parse_output(text: &str) -> Result<PathBuf, &'static str> {
    match image::ImageFormat::from_path(text) {
        Ok(image::ImageFormat::Png | image::ImageFormat::OpenExr) => Ok(text.into()),
        _ => Err("expected a name that ends in .png or .exr"),
    }
}

impl Output {
    pub fn size(&self, gpu: &Gpu) -> Result<[u32; 2]> {
        let size = self.size.unwrap_or(if gpu.is_software() { [640, 360] } else { [1280, 720] });
        let limit = gpu.device.limits().max_texture_dimension_2d;
        let fits = size[0].max(size[1]) <= limit;
        anyhow::ensure!(fits, "this adapter cannot draw more than {limit} pixels a side");
        Ok(size)
    }

    pub fn show(&self, gpu: &Gpu, demo: &mut dyn Demo) -> Result<()> {
        let mut file = self.save_to.clone();
        match (!self.headless).then(winit::event_loop::EventLoop::new) {
            Some(Ok(events)) => window::run(events, gpu, demo, self.frames)?,
            no_window => {
                if no_window.is_some() {
                    eprintln!("There is no display, so this renders to a file.");
                }
                file.get_or_insert_with(|| format!("{}.png", demo.about().name).into());
                let frames = self.frames.unwrap_or(demo.about().frames);
                run_headless(gpu, demo, frames)?;
            }
        }
        if let Some(file) = file {
            let (radiance, exposure) = demo.picture();
            Tonemap::save(gpu, radiance, exposure, &file)?;
            eprintln!("Wrote {}{}", file.display(), demo.summary());
        }
        Ok(())
    }
}

fn run_headless(gpu: &Gpu, demo: &mut dyn Demo, frames: u32) -> Result<()> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {eta}{wide_msg}")?;
    let progress = ProgressBar::new(frames.into()).with_style(style);
    for frame in 0..frames {
        demo.frame(f64::from(frame) * STEP, Steering::default(), frame + 1 == frames)?;
        gpu.wait()?;
        progress.set_message(demo.summary());
        progress.inc(1);
    }
    progress.finish_and_clear();
    Ok(())
}

/// Opens a device for `work`, and reports an error in one line, with exit status 1.
pub fn main(work: impl FnOnce(&Gpu) -> Result<()>) -> ExitCode {
    let filter = env_logger::Env::default().default_filter_or("wgpu_rt_reflections=warn");
    env_logger::Builder::from_env(filter).init();
    match Gpu::new().and_then(|gpu| work(&gpu)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
