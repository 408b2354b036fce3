//! A mirror in the plane z = 0, and Bevy itself as the judge of what it shows.
//!
//! One camera looks into the mirror. A plain one stands at its mirror image and looks through the
//! mirror's back, so the two pictures must be each other's flipped.

use bevy::{light::NotShadowCaster, prelude::*};
use bevy_rt_reflections::RtReflections;

use crate::rig::*;

pub const SIZE: UVec2 = uvec2(96, 64);

#[derive(Deref, DerefMut)]
pub struct Mirror {
    #[deref]
    rig: Rig,
    /// The one that sees the reflection, and the judge.
    pub cameras: [Entity; 2],
    pub targets: [Target; 2],
    pub size: UVec2,
    last: Picture,
}

pub fn glowing(color: Vec3) -> StandardMaterial {
    StandardMaterial {
        base_color: Color::BLACK,
        reflectance: 0.0,
        perceptual_roughness: 1.0,
        emissive: LinearRgba::from_vec3(color),
        ..default()
    }
}

/// Behind the camera, and facing the mirror.
pub fn behind(x: f32, y: f32) -> Transform {
    Transform::from_xyz(x, y, 3.0).looking_to(Vec3::Z, Vec3::Y)
}

impl Mirror {
    pub fn new(set_up: SetUp) -> Self {
        let mut rig = Rig::new(set_up);
        let chrome = StandardMaterial { metallic: 1.0, perceptual_roughness: 0.0, ..default() };
        let (pane, chrome) =
            (rig.add(Rectangle::new(9.0, 9.0)), rig.add::<StandardMaterial>(chrome));
        rig.spawn((Mesh3d(pane), MeshMaterial3d(chrome), NotShadowCaster));
        let targets = [(); 2].map(|()| rig.target(SIZE));
        let cameras = [(2.0, &targets[0]), (-2.0, &targets[1])].map(|(z, target)| {
            rig.spawn((
                Camera3d::default(),
                Transform::from_xyz(0.0, 0.0, z).looking_at(Vec3::ZERO, Vec3::Y),
                linear(target),
            ))
        });
        rig.entity(cameras[0]).insert(RtReflections::default());
        Self { rig, cameras, targets, size: SIZE, last: Vec::new() }
    }

    pub fn show(
        &mut self,
        mesh: impl Into<Mesh>,
        material: StandardMaterial,
        place: Transform,
    ) -> Entity {
        let (mesh, material) = (self.add(mesh), self.add::<StandardMaterial>(material));
        self.spawn((Mesh3d(mesh), MeshMaterial3d(material), place))
    }

    pub fn on_both_cameras(&mut self, bundle: impl Bundle + Clone) {
        for camera in self.cameras {
            self.entity(camera).insert(bundle.clone());
        }
    }

    pub fn reflection(&mut self) -> Picture {
        self.settle_reflections();
        self.picture(&self.targets[0])
    }

    /// The reflection is right to within `limit`, and is not as it was at the last check.
    #[track_caller]
    pub fn check(&mut self, step: &str, limit: f32) {
        let reflection = self.reflection();
        let mut truth = self.picture(&self.targets[1]);
        truth.chunks_mut(self.size.x as usize).for_each(<[_]>::reverse);
        let last = std::mem::replace(&mut self.last, reflection.clone());
        let (error, change) = (
            difference(&truth, &reflection),
            (last.len() == truth.len()).then(|| difference(&last, &truth)),
        );
        println!("{step}: {error:.4}, after a change of {change:.3?}");
        assert!(error <= limit, "{step}: the reflection is {error} out");
        assert!(
            change.is_none_or(|change| change > 1.5 * limit),
            "{step} shows too little to judge"
        );
    }

    /// The reflection is as it was at the last check.
    #[track_caller]
    pub fn check_unchanged(&mut self, step: &str) {
        let reflection = self.reflection();
        assert!(difference(&reflection, &self.last) < 0.01, "{step} shows");
    }
}
