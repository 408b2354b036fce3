//! The window, its keys and its mouse.

use std::{sync::Arc, time::Instant};

use anyhow::{Context, Result, bail};
use glam::{Vec2, vec2};
use wgpu_rt_reflections::{DebugView, Quality};
use winit::{
    application::ApplicationHandler,
    event::{MouseScrollDelta, WindowEvent},
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::{Key, NamedKey},
    window::{Window, WindowId},
};

use super::{
    device::Gpu,
    renderer::Tonemap,
    run::{App, STEP, Steering, World},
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

struct Handler<'a, W> {
    app: &'a mut App<W>,
    screen: Option<Screen>,
    steering: Steering,
    cursor: Vec2,
    is_dragging: bool,
    is_paused: bool,
    time: f64,
    last_frame: Instant,
    result: Result<()>,
}

pub fn run<W: World>(events: EventLoop<()>, app: &mut App<W>) -> Result<()> {
    eprintln!(
        "R reflections, D debug view, Q quality, Space pause, drag to look, wheel to zoom, Esc quit"
    );
    let mut handler = Handler {
        app,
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

fn next<T: Copy + PartialEq>(choices: &[T], current: &mut T) {
    let at = choices.iter().position(|choice| choice == current).unwrap_or_default();
    *current = choices[(at + 1) % choices.len()];
}

impl<W: World> Handler<'_, W> {
    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let (app, Some(screen)) = (&mut *self.app, &mut self.screen) else { return Ok(()) };
        let size: [u32; 2] = screen.window.inner_size().into();
        if size.contains(&0) {
            return Ok(());
        }
        screen.window.request_redraw();
        if size != app.renderer.targets.size() {
            app.renderer.resize(size)?;
            [screen.config.width, screen.config.height] = size;
            screen.surface.configure(&app.gpu.device, &screen.config);
        }
        use wgpu::CurrentSurfaceTexture::*;
        let picture = match screen.surface.get_current_texture() {
            Success(picture) | Suboptimal(picture) => picture,
            Timeout | Occluded => return Ok(()),
            Outdated => {
                screen.surface.configure(&app.gpu.device, &screen.config);
                return Ok(());
            }
            Lost | Validation => bail!("the window's surface was lost"),
        };

        let is_last = app.options.frames == Some(app.frames + 1);
        app.frame(self.time, self.steering, is_last)?;
        let format = Some(screen.config.view_formats[0]);
        let target = picture
            .texture
            .create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() });
        screen.tonemap.apply(&app.gpu, &app.renderer.targets.radiance, app.stage.exposure, &target);
        app.gpu.queue.present(picture);
        screen.window.set_title(&format!("{} | {}", W::NAME, app.summary()));

        let elapsed =
            std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        if !self.is_paused {
            self.time += if app.options.frames.is_some() { STEP } else { elapsed.min(3.0 * STEP) };
        }
        if is_last {
            events.exit();
        }
        Ok(())
    }

    fn press(&mut self, events: &ActiveEventLoop, key: Key<&str>) {
        let renderer = &mut self.app.renderer;
        match key {
            Key::Character("r" | "R") => renderer.reflects ^= true,
            Key::Character("d" | "D") => next(DebugView::ALL, &mut renderer.view.settings.debug),
            Key::Character("q" | "Q") => next(Quality::ALL, &mut renderer.view.settings.quality),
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

impl<W: World> ApplicationHandler for Handler<'_, W> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = Screen::open(events, &self.app.gpu, self.app.renderer.targets.size());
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
