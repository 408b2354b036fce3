//! An independent ray tracer on the CPU.

use obvhs::{BvhBuildParams, bvh2::builder::build_bvh2, ray::RayHit, triangle::Triangle};

use super::*;

/// A draw, as plain data.
#[derive(Clone)]
pub struct Solid {
    pub shape: Shape,
    pub model: Mat4,
    pub material: Material,
    pub visibility: Visibility,
    pub user: u32,
}

impl Solid {
    pub fn new(shape: Shape, model: Mat4) -> Self {
        Self { shape, model, material: Material::default(), visibility: Visibility::All, user: 0 }
    }
}

pub struct Oracle {
    solids: Vec<Solid>,
    triangles: Vec<Triangle>,
    /// For each triangle, its solid and its number there.
    owners: Vec<(usize, usize)>,
    tree: obvhs::bvh2::Bvh2,
}

impl Oracle {
    pub fn new(solids: Vec<Solid>) -> Self {
        let (mut triangles, mut owners) = (Vec::new(), Vec::new());
        for (owner, Solid { shape, model, .. }) in solids.iter().enumerate() {
            let corners = shape.indices.as_chunks().0.iter().enumerate();
            for (number, corners) in corners.filter(|_| model.determinant() != 0.0) {
                let [v0, v1, v2] = corners
                    .map(|at: u32| model.transform_point3a(shape.positions[at as usize].into()));
                triangles.push(Triangle { v0, v1, v2 });
                owners.push((owner, number));
            }
        }
        let tree = build_bvh2(&triangles, BvhBuildParams::fastest_build(), &mut Default::default());
        Self { solids, triangles, owners, tree }
    }

    /// Whether the ray meets the triangle from the side that is the front in model space.
    fn is_front(&self, at: usize, ray: &Ray) -> bool {
        let Triangle { v0, v1, v2 } = self.triangles[at];
        let handedness = self.solids[self.owners[at].0].model.determinant();
        (v1 - v0).cross(v2 - v0).dot(ray.direction.into()) * handedness < 0.0
    }

    /// The nearest triangle that a ray of this kind can hit, and its distance.
    fn trace(&self, ray: &Ray, kind: Visibility) -> Option<(usize, f32)> {
        let direction = glam::Vec3A::from(ray.direction).normalize();
        let query = obvhs::ray::Ray::new(ray.origin.into(), direction, ray.near, ray.far);
        let (order, mut hit) = (&self.tree.primitive_indices, RayHit::none());
        let intersect = |query: &_, leaf: usize| {
            let at = order[leaf] as usize;
            let Solid { visibility, material, .. } = &self.solids[self.owners[at].0];
            let faces =
                kind == Visibility::ShadowsOnly || material.double_sided || self.is_front(at, ray);
            let counts = faces && [kind, Visibility::All].contains(visibility);
            if counts { self.triangles[at].intersect(query) } else { f32::INFINITY }
        };
        let is_hit = !order.is_empty() && self.tree.ray_traverse(query, &mut hit, intersect);
        is_hit.then(|| (order[hit.primitive_id as usize] as usize, hit.t))
    }

    fn agrees(&self, ray: &Ray, hit: &Hit) -> bool {
        let Some((at, distance)) = self.trace(ray, Visibility::ReflectionsOnly) else {
            return hit.distance < 0.0;
        };
        let (Solid { shape, model, material, user, .. }, number) =
            (&self.solids[self.owners[at].0], self.owners[at].1);
        let Triangle { v0, v1, v2 } = self.triangles[at];
        let point =
            glam::Vec3A::from(ray.origin) + glam::Vec3A::from(ray.direction).normalize() * distance;
        let areas =
            [(v1, v2), (v2, v0), (v0, v1)].map(|(a, b)| (a - point).cross(b - point).length());
        let corners = shape.indices[3 * number..].iter().zip(areas);
        let normal: Vec3 = corners.map(|(&at, area)| shape.normals[at as usize] * area).sum();
        let slant =
            (v1 - v0).cross(v2 - v0).normalize().dot(glam::Vec3A::from(ray.direction).normalize());
        let is_front = self.is_front(at, ray);
        let normal = model.inverse().transpose().transform_vector3(normal).normalize();
        (hit.user, hit.triangle as usize, hit.is_front == 1) == (*user, number, is_front)
            && ((hit.distance - distance) * slant).abs() < 1e-3
            && hit.normal.into_iter().zip(normal.to_array()).all(|(found, expected)| {
                (found - if is_front { expected } else { -expected }).abs() < 0.02
            })
            && Vec4::from(hit.base_color).abs_diff_eq(material.base_color.into(), 1e-3)
    }

    /// Whether a nudge changes what the ray hits, so that rounding may too.
    fn is_marginal(&self, ray: &Ray, kind: Visibility) -> bool {
        let target = |nudge: Vec3| {
            let origin = (Vec3::from(ray.origin) + nudge * 5e-4).into();
            self.trace(&Ray { origin, ..*ray }, kind).map(|(at, _)| at)
        };
        let mut nudges = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        nudges.any(|nudge| target(nudge) != target(Vec3::ZERO))
    }

    /// Half are aimed at triangles, and half at where things are or may have been.
    fn rays(&self, random: &mut Random) -> Vec<Ray> {
        let ray = |number: usize| {
            let aimed = self.triangles.get(random.below(self.triangles.len()));
            let has_area = |Triangle { v0, v1, v2 }: &&_| (v1 - v0).cross(v2 - v0).length() > 1e-4;
            let target = match aimed.filter(has_area).filter(|_| number.is_multiple_of(2)) {
                Some(Triangle { v0, v1, v2 }) => ((v0 + v1 + v2) / 3.0).into(),
                None => random.vector(-3.0, 3.0),
            };
            let origin = target + random.vector(-1.0, 1.0).normalize() * random.between(2.0, 9.0);
            Ray::new(origin, target - origin)
        };
        (0..256).map(ray).collect()
    }

    /// Panics unless the scene, as of its last frame, traces as this does. Returns the hits.
    #[track_caller]
    pub fn check(&self, rig: &mut Rig, random: &mut Random) -> Result<usize> {
        let rays = self.rays(random);
        let (hits, shadows) = (rig.cast(Cast::Surface, &rays)?, rig.cast(Cast::Shadow, &rays)?);
        let mut marginal = 0;
        for ((ray, hit), shadow) in rays.iter().zip(&hits).zip(shadows) {
            let is_lit = self.trace(ray, Visibility::ShadowsOnly).is_none();
            for (kind, is_right) in [
                (Visibility::ReflectionsOnly, self.agrees(ray, hit)),
                (Visibility::ShadowsOnly, shadow.transmittance.round() == f32::from(is_lit)),
            ] {
                marginal += usize::from(!is_right);
                let expected = self
                    .trace(ray, kind)
                    .map(|(at, way)| (self.solids[self.owners[at].0].user, self.owners[at].1, way));
                assert!(
                    is_right || (marginal < 8 && self.is_marginal(ray, kind)),
                    "{kind:?} {ray:?} should find {expected:?}, not {hit:?} and {shadow:?}"
                );
            }
        }
        Ok(hits.iter().filter(|hit| hit.distance >= 0.0).count())
    }
}
