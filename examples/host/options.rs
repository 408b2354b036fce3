//! The command-line flags that the examples share.

use std::path::PathBuf;

use clap::{ArgAction, builder::BoolishValueParser};
use image::ImageFormat;
use wgpu_rt_reflections::{
    Builder, DebugView, Indirect, Quality, RtDynamicMode, SceneDescriptor, Settings, Tracer,
};

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub output: super::demo::Output,
    /// Write the run's statistics as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// on or off
    #[arg(long, default_value = "on", action = ArgAction::Set, value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub reflections: bool,
    /// Temporal anti-aliasing, on or off [default: on, unless the output is an .exr]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub taa: Option<bool>,
    /// Jitter the projection as TAA does, without TAA. The saved frame lands on pixel centres
    #[arg(long, conflicts_with = "taa")]
    pub jitter: bool,
    /// Show one ray a pixel, with no denoising
    #[arg(long)]
    pub raw: bool,
    /// low, medium, high or reference
    #[arg(long, default_value_t)]
    pub quality: Quality,
    /// traced, or sky for an unoccluded one
    #[arg(long, value_name = "LIGHT", default_value_t)]
    pub indirect: Indirect,
    /// How many times a ray may be reflected, from 1 to 4
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4))]
    pub bounces: u32,
    /// off, hit-distance, normals, instance, ray-rate or history
    #[arg(long, value_name = "VIEW", default_value_t)]
    pub debug: DebugView,
    /// off, auto, tlas or rebuild
    #[arg(long, value_name = "MODE", default_value_t)]
    pub rt_dynamic: RtDynamicMode,
    /// auto, query, pipeline or software
    #[arg(long, default_value_t)]
    pub tracer: Tracer,
    /// auto, portable, native or software
    #[arg(long, default_value_t)]
    pub builder: Builder,
    /// A hard cap on acceleration-structure memory
    #[arg(long, value_name = "MIB")]
    pub memory_cap: Option<u32>,
}

impl Options {
    pub fn scene(&self) -> SceneDescriptor {
        let memory_cap = self.memory_cap.map(|mebibytes| u64::from(mebibytes) << 20);
        SceneDescriptor {
            mode: self.rt_dynamic,
            tracer: self.tracer,
            builder: self.builder,
            indirect: self.indirect,
            memory_cap,
            ..Default::default()
        }
    }

    pub fn has_taa(&self) -> bool {
        let format = self.output.save_to.as_ref().map(ImageFormat::from_path);
        self.taa.unwrap_or(!self.jitter && !matches!(format, Some(Ok(ImageFormat::OpenExr))))
    }

    pub fn settings(&self) -> Settings {
        Settings {
            quality: self.quality,
            bounces: self.bounces,
            diffuse: self.indirect == Indirect::Traced,
            hit_distance: self.has_taa(),
            raw: self.raw,
            debug: self.debug,
            timed: true,
            ..Default::default()
        }
    }
}
