//! What the page's script calls.

use std::{collections::HashMap, ffi::OsString, io::Cursor, rc::Rc};

use clap::Parser;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::js_sys::Promise;
use wgpu::web_sys::HtmlCanvasElement;
use wgpu_rt_reflections::Requirements;

use crate::{
    host::{
        app::App,
        demo::Demo,
        device::Gpu,
        options::Options,
        player::{CONTROLS, Player},
        readback,
    },
    room::Room,
    valley::Valley,
    viewer::{self, Files, Viewer},
};

/// An example's command line.
#[derive(Parser)]
#[command(no_binary_name = true, rename_all = "snake_case")]
enum Example {
    StreamingChunks(Options),
    Interior(Options),
    GltfViewer(viewer::Arguments),
}

/// Has an error reach JavaScript with all of its causes.
fn thrown(error: anyhow::Error) -> JsError {
    JsError::new(&format!("{error:#}"))
}

/// The GPU, and the files that the next example may open.
#[wasm_bindgen]
pub struct Page {
    gpu: Gpu,
    files: HashMap<OsString, Vec<u8>>,
}

#[wasm_bindgen]
impl Page {
    pub async fn open() -> Result<Page, JsError> {
        let instance = wgpu::Instance::default();
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = instance.request_adapter(&options).await?;
        let needs = Requirements::of(&adapter)?;
        let gpu = Gpu::request(instance, adapter, needs).await.map_err(thrown)?;
        Ok(Self { gpu, files: HashMap::new() })
    }

    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(&mut self, name: String, bytes: Vec<u8>) {
        self.files.insert(name.into(), bytes);
    }

    /// Starts the example with this command line.
    pub fn play(&mut self, words: Vec<String>, canvas: HtmlCanvasElement) -> Result<Show, JsError> {
        let (gpu, files) = (&self.gpu, Files::Dropped(std::mem::take(&mut self.files)));
        let start = || {
            let demo: Box<dyn Demo> = match Example::try_parse_from(words)? {
                Example::StreamingChunks(options) => {
                    Box::new(App::new(gpu, &options, |stage| Valley::new(stage, 1))?)
                }
                Example::Interior(options) => Box::new(App::new(gpu, &options, Room::new)?),
                Example::GltfViewer(mut arguments) => {
                    arguments.files = Rc::new(files);
                    let world = |stage: &mut _| Viewer::new(stage, &arguments);
                    Box::new(App::new(gpu, &arguments.options, world)?)
                }
            };
            let surface = gpu.instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
            Ok(Show { player: Player::new(gpu, surface, &*demo)?, gpu: gpu.clone(), demo })
        };
        start().map_err(thrown)
    }
}

/// An example that is running.
#[wasm_bindgen]
pub struct Show {
    gpu: Gpu,
    demo: Box<dyn Demo>,
    player: Player,
}

#[wasm_bindgen]
impl Show {
    /// Draws a frame, and lets `seconds` pass.
    pub fn draw(&mut self, width: u32, height: u32, seconds: f64) -> Result<(), JsError> {
        self.player.draw(&mut *self.demo, [width, height], false).map_err(thrown)?;
        self.player.advance(seconds);
        Ok(())
    }

    /// Resolves when the GPU has finished what has been drawn.
    pub fn finished(&self) -> Promise {
        Promise::new(&mut |resolve, _| {
            self.gpu.queue.on_submitted_work_done(move || _ = resolve.call0(&JsValue::NULL));
        })
    }

    pub fn press(&mut self, key: &str) {
        self.player.press(&mut *self.demo, key);
    }

    pub fn drag(&mut self, x: f32, y: f32) {
        self.player.drag(glam::vec2(x, y));
    }

    pub fn scroll(&mut self, pixels: f32) {
        self.player.scroll(pixels);
    }

    pub fn keys(&self) -> String {
        format!("{}{CONTROLS}", self.demo.about().keys)
    }

    pub fn summary(&self) -> String {
        format!("{}{}", self.demo.about().name, self.demo.summary())
    }

    /// The last frame's radiance, as an .exr file.
    pub async fn save(&self) -> Result<Vec<u8>, JsValue> {
        let view = self.demo.picture().0;
        let readback = self.gpu.request_texels(view).map_err(thrown)?;
        let texels = loop {
            self.finished().await?;
            if let Some(texels) = readback.bytes().map_err(thrown)? {
                break texels;
            }
        };
        let mut file = Cursor::new(Vec::new());
        let image = readback::radiance(view, &texels).map_err(thrown)?;
        image.write_to(&mut file, image::ImageFormat::OpenExr).map_err(JsError::from)?;
        Ok(file.into_inner())
    }
}
