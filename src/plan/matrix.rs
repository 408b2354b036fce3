//! Matrices as hosts hand them in, and as the table stores them.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat4, Vec3, Vec3A, Vec4};

use crate::{Error, Result, error::check_numbers};

/// The largest magnitude of a position or matrix element. Drivers square products of the two.
pub const MAX_COORDINATE: f32 = 1e9;

/// A column-major 4×4 matrix. Converts from glam's types and from plain arrays.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Matrix(pub Mat4);

impl Matrix {
    /// Leaves everything where it is.
    pub const IDENTITY: Self = Self(Mat4::IDENTITY);

    /// Refuses what is not an affine transform with sane elements.
    #[inline]
    pub(crate) fn check_affine(&self, what: &'static str, index: usize) -> Result<()> {
        let Mat4 { x_axis, y_axis, z_axis, w_axis } = self.0;
        // A general inverse leaves rounding error in the bottom row.
        let most = Vec3::splat(MAX_COORDINATE).extend(1e-3);
        let sane = |column: Vec4| column.abs().cmple(most);
        if (sane(x_axis) & sane(y_axis) & sane(z_axis) & sane(w_axis - Vec4::W)).all() {
            return Ok(());
        }
        check_numbers(what, index, self.0.as_ref())?;
        Err(Error::NotAffine { what, index })
    }
}

impl From<Mat4> for Matrix {
    fn from(matrix: Mat4) -> Self {
        Self(matrix)
    }
}

impl From<Affine3A> for Matrix {
    fn from(matrix: Affine3A) -> Self {
        Self(matrix.into())
    }
}

impl From<[[f32; 4]; 4]> for Matrix {
    fn from(columns: [[f32; 4]; 4]) -> Self {
        Self(Mat4::from_cols_array_2d(&columns))
    }
}

impl From<[f32; 16]> for Matrix {
    fn from(columns: [f32; 16]) -> Self {
        Self(Mat4::from_cols_array(&columns))
    }
}

/// An affine model matrix, packed as its three top rows. WGSL applies it as `vec4f(p, 1) * model`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Model(pub [[f32; 4]; 3]);

impl Model {
    /// Drops the bottom row of `matrix`.
    #[inline]
    pub fn new(matrix: impl Into<Matrix>) -> Self {
        let [x, y, z, _] = matrix.into().0.transpose().to_cols_array_2d();
        Self([x, y, z])
    }

    /// The whole matrix again.
    #[inline]
    pub fn matrix(&self) -> Matrix {
        let [x, y, z] = self.0;
        Matrix(Mat4::from_cols_array_2d(&[x, y, z, [0.0, 0.0, 0.0, 1.0]]).transpose())
    }

    #[inline]
    pub(crate) fn translation(&self) -> Vec3 {
        self.0.map(|row| row[3]).into()
    }

    #[inline]
    pub(crate) fn with_translation(mut self, translation: Vec3) -> Self {
        for (row, value) in self.0.iter_mut().zip(translation.to_array()) {
            row[3] = value;
        }
        self
    }

    /// Whether a driver may be given this matrix: it must invert, and lie within range.
    #[inline]
    pub(crate) fn is_traceable(&self) -> bool {
        let [x, y, z] = self.0.map(Vec4::from);
        let squares = x * x + y * y + z * z;
        let [a, b, c] = [x, y, z].map(Vec3A::from_vec4);
        let volume = a.dot(b.cross(c));
        // Everyday scales need no more than this.
        if squares.cmple(Vec3::splat(1e3).extend(MAX_COORDINATE.powi(2))).all()
            && volume.abs() > 0.04
        {
            return true;
        }
        // Against the volume of the same axes at right angles, so that small is not singular.
        let upright = f64::from(squares.x) * f64::from(squares.y) * f64::from(squares.z);
        f64::from(volume).powi(2) > (1e-12 * upright).max(1e-60)
            && squares.w <= 4.0 * MAX_COORDINATE.powi(2)
    }
}

/// Whether any current model matrix differs from the one baked into the live TLAS.
#[inline]
pub fn models_dirty(current: &[Model], baked: &[Model]) -> bool {
    let differs = |(current, baked): (&Model, &Model)| {
        let row = |at: usize| Vec4::from(current.0[at]).cmpne(baked.0[at].into());
        (row(0) | row(1) | row(2)).any()
    };
    current.len() != baked.len() || current.iter().zip(baked).any(differs)
}

/// A box along the axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Aabb {
    pub centre: Vec3,
    pub half_size: Vec3,
}

impl Aabb {
    pub fn between(low: Vec3, high: Vec3) -> Self {
        Self { centre: low.midpoint(high), half_size: (high - low).abs() / 2.0 }
    }

    pub fn sphere(&self) -> Sphere {
        Sphere { centre: self.centre, radius_squared: self.half_size.length_squared() }
    }

    /// The box around the transformed one, and the mean area that the latter shows over all directions.
    pub fn placed(&self, model: &Model) -> (Self, f32) {
        let matrix = model.matrix().0;
        let [a, b, c] = [0, 1, 2].map(|at| matrix.col(at).truncate() * self.half_size[at]);
        let area = 2.0 * (a.cross(b).length() + b.cross(c).length() + c.cross(a).length());
        let centre = matrix.transform_point3(self.centre);
        (Self { centre, half_size: a.abs() + b.abs() + c.abs() }, area)
    }
}

/// A bounding sphere.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sphere {
    pub centre: Vec3,
    pub radius_squared: f32,
}

impl Sphere {
    /// Scales by the mean of the axes: good enough to rank and to judge motion.
    #[inline]
    pub fn placed(&self, model: &Model) -> Self {
        let [x, y, z] = model.0.map(Vec4::from);
        let centre = self.centre.extend(1.0);
        let stretch = Vec3A::from_vec4(x * x + y * y + z * z).element_sum() / 3.0;
        Self {
            centre: Vec3::new(x.dot(centre), y.dot(centre), z.dot(centre)),
            radius_squared: self.radius_squared * stretch,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_different_matrix_is_dirty() {
        let [here, there] = [0.0, 1.0].map(|y| Model::new(Mat4::from_translation(Vec3::Y * y)));
        assert!(!models_dirty(&[here, there], &[here, there]));
        assert!(!models_dirty(&[], &[]));
        assert!(models_dirty(&[here, there], &[here, here]));
        assert!(models_dirty(&[here], &[]));
    }

    #[test]
    fn flattened_is_singular_and_small_is_not() {
        let turn = Mat4::from_axis_angle(Vec3::new(1.0, 2.0, 3.0).normalize(), 0.7);
        let traceable = |scale| Model::new(turn * Mat4::from_scale(scale) * turn).is_traceable();
        assert!(traceable(Vec3::splat(1e-6)) && traceable(Vec3::new(-1.0, 2.0, 1e-3)));
        assert!(Vec3::AXES.iter().all(|&axis| !traceable(Vec3::ONE - axis)));
        assert!(!traceable(Vec3::ZERO));
    }

    #[test]
    fn a_transposed_translation_is_refused() {
        let matrix = Matrix(Mat4::from_translation(Vec3::X).transpose());
        assert!(matches!(matrix.check_affine("model", 0), Err(Error::NotAffine { .. })));
    }
}
