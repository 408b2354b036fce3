//! Generated meshes.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Vec2, Vec3, Vec4, vec2, vec3};
use wgpu_rt_reflections::MeshData;

#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    pub colors: Vec<Vec4>,
    pub indices: Vec<u32>,
}

impl Shape {
    /// A grid over the unit square, which faces up if `surface` lays U along X and V along Z.
    pub fn grid([columns, rows]: [u32; 2], surface: impl Fn(Vec2) -> Vec3) -> Self {
        let uv = |at: u32| {
            vec2(
                (at % (columns + 1)) as f32 / columns as f32,
                (at / (columns + 1)) as f32 / rows as f32,
            )
        };
        let uvs: Vec<_> = (0..(columns + 1) * (rows + 1)).map(uv).collect();
        let corners = (0..columns * rows).map(|quad| quad + quad / columns);
        let indices = corners
            .flat_map(|at| [0, columns + 1, 1, 1, columns + 1, columns + 2].map(|step| at + step));
        let normal = |&uv: &Vec2| {
            // Just inside the edge, where a pole still has a direction.
            let uv = uv.clamp(Vec2::splat(2e-3), Vec2::splat(1.0 - 2e-3));
            let slope = |axis: Vec2| surface(uv + axis * 1e-3) - surface(uv - axis * 1e-3);
            slope(Vec2::Y).cross(slope(Vec2::X)).normalize_or(Vec3::Y)
        };
        Self {
            positions: uvs.iter().map(|&uv| surface(uv)).collect(),
            normals: uvs.iter().map(normal).collect(),
            colors: vec![Vec4::ONE; uvs.len()],
            uvs,
            indices: indices.collect(),
        }
    }

    /// From -1 to 1 in X and Z, facing up.
    pub fn quad() -> Self {
        Self::grid([1, 1], |uv| vec3(2.0 * uv.x - 1.0, 0.0, 2.0 * uv.y - 1.0))
    }

    /// From -1 to 1.
    pub fn cube() -> Self {
        let upright = (0..4).map(|side| {
            Mat4::from_rotation_y(side as f32 * PI / 2.0) * Mat4::from_rotation_x(PI / 2.0)
        });
        let turns = upright.chain([Mat4::IDENTITY, Mat4::from_rotation_x(PI)]);
        turns.fold(Self::default(), |cube, turn| {
            cube.with(Self::quad().placed(turn * Mat4::from_translation(Vec3::Y)))
        })
    }

    /// Turns a profile of radius and height, given from the bottom up, about Y.
    pub fn lathe(segments: [u32; 2], profile: impl Fn(f32) -> Vec2) -> Self {
        Self::grid(segments, |uv| {
            let (around, point) = (Vec2::from_angle(uv.x * TAU), profile(uv.y));
            vec3(around.x * point.x, point.y, around.y * point.x)
        })
    }

    /// Of radius 1.
    pub fn sphere(rings: u32) -> Self {
        let sphere = Self::lathe([2 * rings, rings], |v| Vec2::from_angle((v - 0.5) * PI));
        Self { normals: sphere.positions.clone(), ..sphere }
    }

    pub fn placed(mut self, matrix: Mat4) -> Self {
        let normal_matrix = matrix.inverse().transpose();
        self.positions
            .iter_mut()
            .for_each(|position| *position = matrix.transform_point3(*position));
        self.normals
            .iter_mut()
            .for_each(|normal| *normal = normal_matrix.transform_vector3(*normal).normalize());
        self
    }

    /// Colours each vertex by its position and normal.
    pub fn painted(mut self, color: impl Fn(Vec3, Vec3) -> Vec3) -> Self {
        self.colors = self
            .positions
            .iter()
            .zip(&self.normals)
            .map(|(&at, &normal)| color(at, normal).extend(1.0))
            .collect();
        self
    }

    pub fn with(mut self, other: Self) -> Self {
        let first = self.positions.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| first + index));
        self.positions.extend(other.positions);
        self.normals.extend(other.normals);
        self.uvs.extend(other.uvs);
        self.colors.extend(other.colors);
        self
    }

    pub fn data(&self) -> MeshData<'_> {
        MeshData {
            positions: (&self.positions).into(),
            normals: (&self.normals).into(),
            uvs: (&self.uvs).into(),
            colors: (&self.colors).into(),
            indices: (&self.indices).into(),
            ..Default::default()
        }
    }
}

/// Scales, then moves.
pub fn place(position: Vec3, scale: Vec3) -> Mat4 {
    Mat4::from_translation(position) * Mat4::from_scale(scale)
}

/// A small seeded generator (Steele, Lea and Flood's SplitMix64).
#[derive(Clone, Debug)]
pub struct Random(pub u64);

impl Random {
    /// A stream of its own for each point of a grid.
    pub fn at(seed: u64, cell: glam::I64Vec2) -> Self {
        Self(Self(Self(seed).bits() ^ cell.x as u64).bits() ^ cell.y as u64)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (((self.bits() >> 32) * bound as u64) >> 32) as usize
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    pub fn vector(&mut self, low: f32, high: f32) -> Vec3 {
        Vec3::from([(); 3].map(|()| self.between(low, high)))
    }
}

/// Octaves of value noise, from about -1 to 1.
pub fn noise(seed: u64, mut at: glam::DVec2, octaves: u64) -> f32 {
    let mut sum = 0.0;
    for octave in 0..octaves {
        let (cell, inside) = (at.floor().as_i64vec2(), (at - at.floor()).as_vec2());
        let corner = |x, y| {
            Random::at(seed.wrapping_add(octave), cell + glam::i64vec2(x, y)).between(-1.0, 1.0)
        };
        let blend = inside * inside * (3.0 - 2.0 * inside);
        let row = |y| corner(0, y) + (corner(1, y) - corner(0, y)) * blend.x;
        sum += (row(0) + (row(1) - row(0)) * blend.y) * 0.7 / (1 << octave) as f32;
        at = glam::dvec2(1.6, 1.2).rotate(at);
    }
    sum
}
