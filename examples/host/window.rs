//! The window, its keys and its mouse.

use std::{sync::Arc, time::Instant};

use anyhow::Result;
use glam::{Vec2, vec2};
use winit::{
    application::ApplicationHandler,
    event::{MouseScrollDelta, WindowEvent},
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::NamedKey,
    window::{Window, WindowId},
};

use super::{
    demo::{Demo, STEP},
    device::Gpu,
    player::{CONTROLS, Player},
};

const PIXELS_PER_LINE: f32 = 50.0;

struct Handler<'a> {
    gpu: &'a Gpu,
    demo: &'a mut dyn Demo,
    frames_left: Option<u32>,
    screen: Option<(Player, Arc<Window>)>,
    cursor: Vec2,
    is_dragging: bool,
    last_frame: Instant,
    result: Result<()>,
}

/// Runs until the window is closed, or for so many `frames`.
pub fn run(
    events: EventLoop<()>,
    gpu: &Gpu,
    demo: &mut dyn Demo,
    frames: Option<u32>,
) -> Result<()> {
    eprintln!("{}{CONTROLS}, Esc quit", demo.about().keys);
    let mut handler = Handler {
        gpu,
        demo,
        frames_left: frames,
        screen: None,
        cursor: Vec2::ZERO,
        is_dragging: false,
        last_frame: Instant::now(),
        result: Ok(()),
    };
    events.run_app(&mut handler)?;
    handler.result
}

impl Handler<'_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let size = self.demo.picture().0.texture().size();
        let size = winit::dpi::PhysicalSize::new(size.width, size.height);
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_inner_size(size))?);
        let surface = self.gpu.instance.create_surface(window.clone())?;
        self.screen = Some((Player::new(self.gpu, surface, self.demo)?, window));
        Ok(())
    }

    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let Some((player, window)) = &mut self.screen else { return Ok(()) };
        let size: [u32; 2] = window.inner_size().into();
        if size.contains(&0) {
            return Ok(());
        }
        window.request_redraw();
        let is_last = self.frames_left == Some(1);
        if !player.draw(self.demo, size, is_last)? {
            return Ok(());
        }
        window.set_title(&format!("{}{}", self.demo.about().name, self.demo.summary()));
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        self.frames_left = self.frames_left.map(|frames| frames - 1);
        player.advance(self.frames_left.map_or(elapsed.as_secs_f64(), |_| STEP));
        if is_last {
            events.exit();
        }
        Ok(())
    }

    fn check(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() {
            self.result = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for Handler<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let result = self.open(events);
        self.check(events, result);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some((player, _)) = &mut self.screen else { return };
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::RedrawRequested if !events.exiting() => {
                let result = self.redraw(events);
                self.check(events, result);
            }
            WindowEvent::KeyboardInput { event, .. } if event.logical_key == NamedKey::Escape => {
                events.exit()
            }
            WindowEvent::KeyboardInput { event, .. } if event.state.is_pressed() => {
                player.press(self.demo, event.logical_key.to_text().unwrap_or_default())
            }
            WindowEvent::MouseInput { state, .. } => self.is_dragging = state.is_pressed(),
            WindowEvent::CursorMoved { position, .. } => {
                let before =
                    std::mem::replace(&mut self.cursor, vec2(position.x as f32, position.y as f32));
                player.drag((self.cursor - before) * f32::from(self.is_dragging));
            }
            WindowEvent::MouseWheel { delta, .. } => player.scroll(match delta {
                MouseScrollDelta::LineDelta(_, lines) => lines * PIXELS_PER_LINE,
                MouseScrollDelta::PixelDelta(by) => by.y as f32,
            }),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
