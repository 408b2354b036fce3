//! Everything in the room. It spans -4 to 4 in X, 0 to 3 in Y and -3 to 4 in Z.

use anyhow::Result;
use glam::{Mat4, Vec3, vec2, vec3};
use wgpu_rt_reflections::{Material, MaterialId, MeshId, ObjectId, TextureData};

use crate::host::{
    shape::{Random, Shape, place},
    stage::Stage,
};

pub const DOOR_HINGE: Vec3 = vec3(3.3, 0.0, -3.0);
const DOOR_SIZE: Vec3 = vec3(1.0, 2.15, 0.05);
const WALL: f32 = 0.05;

fn finished(color: Vec3, roughness: f32) -> Material {
    Material { base_color: color.extend(1.0).into(), roughness, ..Default::default() }
}

fn metal(color: Vec3, roughness: f32) -> Material {
    Material { metallic: 1.0, ..finished(color, roughness) }
}

pub fn glowing(radiance: Vec3) -> Material {
    Material { emissive: radiance.into(), ..finished(Vec3::ZERO, 1.0) }
}

fn between(low: Vec3, high: Vec3) -> Mat4 {
    place(low.midpoint(high), (high - low).abs() / 2.0)
}

/// Boards of slightly different tones, with a grain along them.
fn floorboards(stage: &mut Stage) -> Result<Material> {
    const SIDE: u32 = 512;
    let texel = |at: u32| {
        let (x, y) = (at % SIDE, at / SIDE);
        let board = glam::i64vec2((x / 16).into(), ((y + x / 16 * 53) / 128).into());
        let tone = Random::at(1, board).between(0.75, 1.0) * Random(x.into()).between(0.92, 1.0);
        let joint = if x % 16 == 0 { 0.6 } else { 1.0 };
        (vec3(180.0, 155.0, 130.0) * tone * joint).extend(255.0).to_array().map(|value| value as u8)
    };
    let pixels: Vec<_> = (0..SIDE * SIDE).flat_map(texel).collect();
    let map =
        stage.scene.add_texture(TextureData { size: [SIDE; 2], pixels: &pixels, srgb: true })?;
    Ok(Material { base_color_map: Some(map.into()), ..finished(Vec3::ONE, 0.12) })
}

pub struct Builder<'a> {
    stage: &'a mut Stage,
    cube: MeshId,
    sphere: MeshId,
}

impl<'a> Builder<'a> {
    pub fn new(stage: &'a mut Stage) -> Result<Self> {
        Ok(Self {
            cube: stage.add_shape(&Shape::cube())?,
            sphere: stage.add_shape(&Shape::sphere(32))?,
            stage,
        })
    }

    /// Boxes of one material, each between two corners.
    fn boxes(&mut self, material: Material, corners: &[[[f32; 3]; 2]]) -> Result<()> {
        let models = corners.iter().map(|&[low, high]| between(low.into(), high.into()));
        let material = self.stage.add_material(material)?;
        self.stage.add_cluster(self.cube, material, models.collect()).map(drop)
    }

    fn ball(&mut self, material: Material, foot: Vec3, radius: f32) -> Result<()> {
        let (material, centre) = (self.stage.add_material(material)?, foot + Vec3::Y * radius);
        self.stage.add_object(self.sphere, material, place(centre, Vec3::splat(radius))).map(drop)
    }

    /// The floor, the walls with their window and doorway, and the lit hall beyond that.
    pub fn shell(&mut self) -> Result<()> {
        let (west, east, north, top) = (-4.0 - WALL, 4.0 + WALL, -3.0 - WALL, 3.0 + WALL);
        let [jamb, hinge] = [DOOR_HINGE.x - DOOR_SIZE.x, DOOR_HINGE.x];
        let floor = floorboards(self.stage)?;
        self.boxes(floor, &[[[west, -WALL, -5.0], [east, 0.0, 4.0]]])?;
        self.boxes(
            finished(vec3(0.78, 0.76, 0.7), 0.9),
            &[
                [[west, 3.0, -5.0], [east, top, 4.0]],
                [[west, -WALL, 4.0], [east, top, 4.0 + WALL]],
                [[west, 0.0, north], [jamb, 3.0, -3.0]],
                [[jamb, DOOR_SIZE.y, north], [hinge, 3.0, -3.0]],
                [[hinge, 0.0, north], [east, 3.0, -3.0]],
                [[west, -WALL, -5.0 - WALL], [east, top, -5.0]],
                [[west, 0.0, -5.0], [-4.0, 3.0, -1.8]],
                [[west, 0.0, 1.8], [-4.0, 3.0, 4.0]],
                [[west, 0.0, -1.8], [-4.0, 0.7, 1.8]],
                [[west, 2.6, -1.8], [-4.0, 3.0, 1.8]],
            ],
        )?;
        self.boxes(finished(vec3(0.12, 0.36, 0.4), 0.9), &[[[4.0, 0.0, -5.0], [east, 3.0, 4.0]]])?;
        let bars = [-1.8, -0.6, 0.6, 1.8].map(|z| [[-4.08, 0.7, z - 0.03], [-3.97, 2.6, z + 0.03]]);
        let rails = [0.7, 2.0, 2.6].map(|y| [[-4.07, y - 0.03, -1.8], [-3.96, y + 0.03, 1.8]]);
        self.boxes(finished(Vec3::splat(0.8), 0.7), &[&bars[..], &rails].concat())?;
        self.boxes(
            finished(vec3(0.2, 0.28, 0.1), 1.0),
            &[[[-200.0, -0.4, -200.0], [200.0, -0.3, 200.0]]],
        )?;
        self.boxes(glowing(vec3(18.0, 22.0, 28.0)), &[[[2.2, 2.95, -4.3], [3.4, 2.98, -3.8]]])
    }

    pub fn furnish(&mut self) -> Result<()> {
        self.boxes(metal(Vec3::splat(0.95), 0.0), &[[[-2.6, 0.85, -3.0], [1.2, 2.5, -2.96]]])?;
        self.boxes(
            metal(vec3(0.9, 0.7, 0.35), 0.3),
            &[[[-2.68, 0.77, -3.0], [1.28, 2.58, -2.97]]],
        )?;
        // A sideboard, a table and a bookcase.
        let mut wood =
            vec![[[-2.3, 0.12, -2.98], [0.9, 0.65, -2.5]], [[-0.7, 0.4, -0.7], [0.9, 0.45, 0.2]]];
        wood.extend(
            [[-0.62, -0.62], [0.82, -0.62], [-0.62, 0.12], [0.82, 0.12], [-2.2, -2.6], [0.8, -2.6]]
                .map(|[x, z]| [[x - 0.03, 0.0, z - 0.03], [x + 0.03, 0.4, z + 0.03]]),
        );
        wood.extend([0.1, 0.6, 1.1, 1.6, 2.1].map(|y| [[-1.5, y, 3.65], [1.5, y + 0.04, 4.0]]));
        wood.extend([-1.54, 1.5].map(|x| [[x, 0.0, 3.65], [x + 0.04, 2.14, 4.0]]));
        self.boxes(finished(vec3(0.2, 0.09, 0.04), 0.25), &wood)?;
        let mut random = Random(3);
        for shelf in [0.14, 0.64, 1.14, 1.64] {
            for book in 0..12 {
                let (x, height) = (-1.45 + 0.24 * book as f32, random.between(0.25, 0.42));
                let cover = finished(random.vector(0.05, 0.8), 0.8);
                self.boxes(
                    cover,
                    &[[[x, shelf, 3.72], [x + random.between(0.1, 0.22), shelf + height, 3.98]]],
                )?;
            }
        }
        // A sofa.
        self.boxes(
            finished(vec3(0.55, 0.1, 0.06), 1.0),
            &[
                [[2.6, 0.08, -1.1], [3.6, 0.45, 1.3]],
                [[3.5, 0.08, -1.3], [3.8, 0.95, 1.5]],
                [[2.6, 0.08, -1.3], [3.5, 0.68, -1.1]],
                [[2.6, 0.08, 1.3], [3.5, 0.68, 1.5]],
            ],
        )?;
        self.ball(metal(Vec3::splat(0.9), 0.0), vec3(0.45, 0.45, -0.3), 0.2)?;
        self.ball(metal(vec3(0.95, 0.64, 0.5), 0.25), vec3(-0.2, 0.45, -0.15), 0.14)?;
        self.ball(finished(vec3(0.8, 0.6, 0.1), 0.9), vec3(-2.6, 0.0, -1.4), 0.4)?;
        let vase = Shape::lathe([48, 24], |v| vec2(0.1 + 0.06 * (5.5 * v).sin(), 0.55 * v));
        let glaze = Material { double_sided: true, ..finished(vec3(0.05, 0.15, 0.5), 0.05) };
        let (vase, glaze) = (self.stage.add_shape(&vase)?, self.stage.add_material(glaze)?);
        self.stage
            .add_object(vase, glaze, Mat4::from_translation(vec3(-1.8, 0.65, -2.72)))
            .map(drop)
    }

    /// Three globes that hang over the table, and one on a stand. Returns their material.
    pub fn lamps(&mut self) -> Result<MaterialId> {
        let globes = [
            vec3(-0.5, 2.3, -0.25),
            vec3(0.1, 2.15, -0.25),
            vec3(0.7, 2.3, -0.25),
            vec3(3.4, 1.6, 2.4),
        ];
        let stems = globes.map(|globe| {
            let end = globe.with_y(if globe.y > 2.0 { 3.0 } else { 0.0 });
            [(globe - 0.008).into(), (end + 0.008).into()]
        });
        self.boxes(finished(Vec3::splat(0.02), 0.7), &stems)?;
        let material = self.stage.add_material(glowing(Vec3::ZERO))?;
        let models = globes.map(|globe| place(globe, Vec3::splat(0.09)));
        self.stage.add_cluster(self.sphere, material, models.into())?;
        Ok(material)
    }

    /// Its origin is its hinge.
    pub fn door(&mut self) -> Result<ObjectId> {
        let leaf = Shape::cube().placed(between(Vec3::ZERO, DOOR_SIZE * vec3(-1.0, 1.0, -1.0)));
        let knob = place(vec3(-0.9, 1.05, 0.03), Vec3::splat(0.035));
        let mesh = self.stage.add_shape(&leaf.with(Shape::sphere(8).placed(knob)))?;
        let paint = self.stage.add_material(finished(vec3(0.7, 0.72, 0.68), 0.35))?;
        self.stage.add_object(mesh, paint, Mat4::from_translation(DOOR_HINGE))
    }
}
