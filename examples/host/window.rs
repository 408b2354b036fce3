//! The window, its keys and its mouse.

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result, bail};
use glam::{Vec2, vec2};
use winit::{
    application::ApplicationHandler,
    event::{MouseScrollDelta, WindowEvent},
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::{Key, NamedKey},
    window::{Window, WindowId},
};

use super::{
    demo::{Demo, STEP, Steering},
    device::Gpu,
    tonemap::Tonemap,
};

struct Screen {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    tonemap: Tonemap,
}

impl Screen {
    fn open(events: &ActiveEventLoop, gpu: &Gpu, [width, height]: [u32; 2]) -> Result<Self> {
        let size = winit::dpi::PhysicalSize::new(width, height);
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_inner_size(size))?);
        let surface = gpu.instance.create_surface(window.clone())?;
        let config = surface.get_default_config(&gpu.adapter, width, height);
        let mut config =
            config.context("the adapter cannot draw to this display: try --headless")?;
        config.view_formats = vec![config.format.add_srgb_suffix()];
        surface.configure(&gpu.device, &config);
        Ok(Self { window, surface, tonemap: Tonemap::new(gpu, config.view_formats[0]), config })
    }
}

struct Handler<'a, D> {
    gpu: &'a Gpu,
    demo: &'a mut D,
    frames_left: Option<u32>,
    screen: Option<Screen>,
    steering: Steering,
    cursor: Vec2,
    is_dragging: bool,
    is_paused: bool,
    time: f64,
    last_frame: Instant,
    result: Result<()>,
}

/// Runs until the window is closed, or for so many `frames`.
pub fn run<D: Demo>(
    events: EventLoop<()>,
    gpu: &Gpu,
    demo: &mut D,
    frames: Option<u32>,
) -> Result<()> {
    eprintln!("{}Space pause, drag to look, wheel to zoom, Esc quit", D::KEYS);
    let mut handler = Handler {
        gpu,
        demo,
        frames_left: frames,
        screen: None,
        steering: Steering::default(),
        cursor: Vec2::ZERO,
        is_dragging: false,
        is_paused: false,
        time: 0.0,
        last_frame: Instant::now(),
        result: Ok(()),
    };
    events.run_app(&mut handler)?;
    handler.result
}

impl<D: Demo> Handler<'_, D> {
    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let Self { gpu, demo, screen: Some(screen), .. } = self else { return Ok(()) };
        let size: [u32; 2] = screen.window.inner_size().into();
        if size.contains(&0) {
            return Ok(());
        }
        screen.window.request_redraw();
        if size != [screen.config.width, screen.config.height] {
            demo.resize(size);
            [screen.config.width, screen.config.height] = size;
            screen.surface.configure(&gpu.device, &screen.config);
        }
        use wgpu::CurrentSurfaceTexture::*;
        let picture = match screen.surface.get_current_texture() {
            Success(picture) | Suboptimal(picture) => picture,
            Timeout | Occluded => return Ok(()),
            Outdated => {
                screen.surface.configure(&gpu.device, &screen.config);
                return Ok(());
            }
            Lost | Validation => bail!("the window's surface was lost"),
        };

        self.frames_left = self.frames_left.map(|frames| frames - 1);
        let is_last = self.frames_left == Some(0);
        demo.frame(self.time, self.steering, is_last)?;
        let format = Some(screen.config.view_formats[0]);
        let target = picture
            .texture
            .create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() });
        let (radiance, exposure) = demo.picture();
        screen.tonemap.apply(gpu, radiance, exposure, &target);
        gpu.queue.present(picture);
        screen.window.set_title(&format!("{}{}", D::NAME, demo.summary()));

        let elapsed =
            std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        if !self.is_paused {
            self.time += if self.frames_left.is_some() { STEP } else { elapsed.min(3.0 * STEP) };
        }
        if is_last {
            events.exit();
        }
        Ok(())
    }

    fn press(&mut self, events: &ActiveEventLoop, key: Key<&str>) {
        match key {
            Key::Character(key) => self.demo.press(&key.to_lowercase()),
            Key::Named(NamedKey::Space) => self.is_paused ^= true,
            Key::Named(NamedKey::Escape) => events.exit(),
            _ => {}
        }
    }

    fn check(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() {
            self.result = result;
            events.exit();
        }
    }
}

impl<D: Demo> ApplicationHandler for Handler<'_, D> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let size = self.demo.picture().0.texture().size();
        let opened = Screen::open(events, self.gpu, [size.width, size.height]);
        let result = opened.map(|screen| self.screen = Some(screen));
        self.check(events, result);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::RedrawRequested if !events.exiting() => {
                let result = self.redraw(events);
                self.check(events, result);
            }
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() => {
                self.press(events, event.logical_key.as_ref())
            }
            WindowEvent::MouseInput { state, .. } => self.is_dragging = state.is_pressed(),
            WindowEvent::CursorMoved { position, .. } => {
                let before =
                    std::mem::replace(&mut self.cursor, vec2(position.x as f32, position.y as f32));
                self.steering.turn += (before - self.cursor) * 0.005 * f32::from(self.is_dragging);
                self.steering.turn.y = self.steering.turn.y.clamp(-1.2, 1.2);
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, lines), .. } => {
                self.steering.zoom += lines / 6.0
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(by), .. } => {
                self.steering.zoom += by.y as f32 / 300.0
            }
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
