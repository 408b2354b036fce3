//! Everything about a camera that follows from its two matrices, whatever their conventions.

use glam::{DMat4, DVec2, DVec3, DVec4, Vec4Swizzles, dvec2, dvec3};

use super::ViewInputs;
use crate::{Result, error::ensure};

/// See `view.wgsl` for the names of the spaces.
#[derive(Clone, Copy, Debug)]
pub(super) struct Camera {
    /// In the world, not relative to any origin.
    pub position: DVec3,
    pub relative_from_view: DMat4,
    pub pixel_from_relative: DMat4,
    pub eye: DVec4,
    pub pixel_angle: f64,
    pub orthographic_height: f64,
    /// The fraction of a pixel by which the projection is off centre.
    pub jitter: DVec2,
}

/// Where sample 0 lies in a pixel. Vulkan, Direct3D and Metal share these standard patterns.
fn first_sample(sample_count: u32) -> DVec2 {
    match sample_count {
        2 => dvec2(0.75, 0.75),
        4 => dvec2(0.375, 0.125),
        8 => dvec2(0.5625, 0.3125),
        16 => dvec2(0.5625, 0.5625),
        _ => dvec2(0.5, 0.5),
    }
}

impl Camera {
    pub fn new(inputs: &ViewInputs, origin: DVec3) -> Result<Self> {
        inputs.view_from_world.check_affine("view matrix", 0)?;
        let [.., width, height] = inputs.rectangle().map(f64::from);
        let half_size = dvec2(width, height) / 2.0;
        let corner = half_size - first_sample(inputs.depth.texture().sample_count());
        let pixel_from_clip = DMat4::from_translation(corner.extend(0.0))
            * DMat4::from_scale(dvec3(half_size.x, -half_size.y, 1.0));

        let world_from_view = inputs.view_from_world.0.as_dmat4().inverse();
        let relative_from_view = DMat4 { w_axis: DVec4::W, ..world_from_view };
        let pixel_from_relative =
            pixel_from_clip * inputs.clip_from_view.0.as_dmat4() * relative_from_view.inverse();
        let relative_from_pixel = pixel_from_relative.inverse();
        ensure!(
            relative_from_pixel.as_mat4().is_finite(),
            "the view or projection matrix is singular, or not finite"
        );

        let unproject =
            |y| relative_from_pixel.project_point3(dvec3(half_size.x, half_size.y + y, 0.5));
        let (centre, pixel_width) = (unproject(0.0), unproject(0.0).distance(unproject(1.0)));
        // The one point that lies on every pixel's line of sight.
        let eye = relative_from_pixel.z_axis;
        let is_orthographic = inputs.clip_from_view.0.row(3).xyz() == glam::Vec3::ZERO;
        let (eye, pixel_angle) = if is_orthographic {
            (
                eye.xyz().normalize().extend(0.0)
                    * (1.0 - 2.0 * f64::from(inputs.background_depth)),
                1.0 / height,
            )
        } else {
            (eye / eye.w, pixel_width / centre.distance(eye.xyz() / eye.w))
        };
        let clip_from_view = inputs.clip_from_view.0.as_dmat4();
        let on_axis = if is_orthographic { clip_from_view.w_axis } else { clip_from_view.z_axis };
        let off_centre = on_axis.xy() / on_axis.w * half_size * dvec2(1.0, -1.0);
        Ok(Self {
            jitter: DVec2::select(
                off_centre.is_finite_mask(),
                off_centre - off_centre.round(),
                DVec2::ZERO,
            ),
            position: origin + world_from_view.w_axis.xyz(),
            relative_from_view,
            pixel_from_relative,
            eye,
            pixel_angle,
            orthographic_height: pixel_width * height,
        })
    }

    /// From `self`'s relative space to the pixels of `previous`.
    pub fn to_pixels_of(self, previous: &Self) -> DMat4 {
        previous.pixel_from_relative * DMat4::from_translation(self.position - previous.position)
    }

    /// Whether the two see the same, give or take a projection's jitter and rounding.
    pub fn matches(&self, other: &Self) -> bool {
        let zoom = (self.pixel_angle * self.orthographic_height)
            / (other.pixel_angle * other.orthographic_height);
        self.position.distance(other.position) <= 1e-3 * self.pixel_angle * self.orthographic_height
            && self.relative_from_view.abs_diff_eq(other.relative_from_view, 1e-6)
            && (zoom - 1.0).abs() < 1e-3
    }
}
