//! The host's camera, with reversed depth.

use glam::{
    Mat4, Vec2, Vec3,
    camera::rh::{proj::directx, view},
    vec2,
};

#[derive(Clone, Copy, Debug)]
pub enum Lens {
    Perspective { vertical_fov: f32, near: f32 },
    Orthographic { half_height: f32, near: f32, far: f32 },
}

#[derive(Clone, Copy, Debug)]
pub struct Camera {
    pub view_from_world: Mat4,
    pub lens: Lens,
    /// The centre and radius of what the sun's shadow map covers.
    pub focus: (Vec3, f32),
    /// It has jumped since the last frame.
    pub has_cut: bool,
    /// How far the image is shifted, in pixels.
    pub jitter: Vec2,
}

impl Camera {
    pub fn new(view_from_world: Mat4, lens: Lens, focus: (Vec3, f32)) -> Self {
        Self { view_from_world, lens, focus, has_cut: false, jitter: Vec2::ZERO }
    }

    pub fn looking(eye: Vec3, target: Vec3, vertical_fov: f32, focus: (Vec3, f32)) -> Self {
        let lens = Lens::Perspective { vertical_fov, near: eye.distance(target) / 200.0 };
        Self::new(view::look_at_mat4(eye, target, Vec3::Y), lens, focus)
    }

    pub fn position(&self) -> Vec3 {
        self.view_from_world.inverse().w_axis.truncate()
    }

    pub fn clip_from_view(&self, [width, height]: [u32; 2]) -> Mat4 {
        let aspect = width as f32 / height as f32;
        let shift = self.jitter * vec2(2.0 / width as f32, -2.0 / height as f32);
        let centred = match self.lens {
            Lens::Perspective { vertical_fov, near } => {
                directx::perspective_infinite_reverse(vertical_fov, aspect, near)
            }
            Lens::Orthographic { half_height: y, near, far } => {
                directx::orthographic(-y * aspect, y * aspect, -y, y, far, near)
            }
        };
        Mat4::from_translation(shift.extend(0.0)) * centred
    }

    pub fn shadow_from_world(&self, sunlight: Vec3) -> Mat4 {
        let (centre, radius) = self.focus;
        let view = view::look_to_mat4(centre, sunlight, sunlight.any_orthonormal_vector());
        directx::orthographic(-radius, radius, -radius, radius, radius, -3.0 * radius) * view
    }
}
