//! The command-line flags that the examples share.

use std::path::PathBuf;

use clap::{ArgAction, builder::BoolishValueParser};
use wgpu_rt_reflections::{
    Builder, DebugView, Quality, RtDynamicMode, SceneDescriptor, Settings, Tracer,
};

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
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
    #[arg(long, value_name = "FILE", value_parser = parse_output)]
    pub output: Option<PathBuf>,
    /// Write the run's statistics as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// on or off
    #[arg(long, default_value = "on", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub reflections: bool,
    /// low, medium, high or reference
    #[arg(long, default_value_t)]
    pub quality: Quality,
    /// How many times a ray may be reflected, from 1 to 4
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4))]
    pub bounces: u32,
    /// off, hit-distance, normals, instance, ray-rate or history
    #[arg(long, value_name = "VIEW", default_value_t)]
    pub debug: DebugView,
    /// off, auto, tlas or rebuild
    #[arg(long, value_name = "MODE", default_value_t)]
    pub rt_dynamic: RtDynamicMode,
    /// auto, query or pipeline
    #[arg(long, default_value_t)]
    pub tracer: Tracer,
    /// auto, portable or native
    #[arg(long, default_value_t)]
    pub builder: Builder,
    /// A hard cap on acceleration-structure memory
    #[arg(long, value_name = "MIB")]
    pub memory_cap: Option<u32>,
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

impl Options {
    pub fn scene(&self) -> SceneDescriptor {
        let memory_cap = self.memory_cap.map(|mebibytes| u64::from(mebibytes) << 20);
        SceneDescriptor {
            mode: self.rt_dynamic,
            tracer: self.tracer,
            builder: self.builder,
            memory_cap,
            ..Default::default()
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            quality: self.quality,
            bounces: self.bounces,
            debug: self.debug,
            timed: true,
            ..Default::default()
        }
    }
}
