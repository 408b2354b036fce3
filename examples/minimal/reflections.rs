//! All that this renderer has of the crate, but for `Requirements` in `host/device.rs`.

use wgpu_rt_reflections::*;

use crate::{Block, DEPTH, Gpu, HDR, Mat4, SKY, SUN, Shape};

pub struct Mirrors {
    scene: Scene,
    objects: Vec<ObjectId>,
    reflections: Reflections,
    composite: Composite,
    view: View,
}

impl Mirrors {
    pub fn new(gpu: &Gpu, blocks: &[Block]) -> Result<Self> {
        // The renderer's own ambient light is the whole sky, so the reflections use that too.
        let descriptor = SceneDescriptor { indirect: Indirect::Sky, ..Default::default() };
        let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
        scene.set_environment(Environment::Uniform(SKY))?;
        scene.add_light(Light::Directional { direction: SUN, irradiance: [3.0; 3] })?;
        let (cube, mut objects) = (scene.add_mesh(Shape::cube().data())?, Vec::new());
        for &Block { model, base_color } in blocks {
            let material = scene.add_material(Material { base_color, ..Default::default() })?;
            objects.push(scene.add_object(DrawObject::new(cube, material, model))?);
        }
        let reflections = Reflections::new(&scene)?;
        let composite = Composite::new(&reflections, HDR, 1, Some(DEPTH))?;
        Ok(Self { scene, objects, reflections, composite, view: View::default() })
    }

    pub fn add(&mut self, frame: &mut crate::Frame, camera: [Mat4; 2]) -> Result<()> {
        let Self { scene, objects, reflections, composite, view } = self;
        for (&object, block) in objects.iter().zip(frame.blocks) {
            scene.set_transform(object, block.model)?;
        }
        scene.prepare()?.submit([]);
        let mut inputs = ViewInputs::new(frame.depth, camera[0], camera[1]);
        inputs.f0 = F0::Constant([0.25; 3]);
        reflections.render(&mut frame.encoder, scene, view, &inputs)?;
        composite.draw(&mut frame.begin_pass(None), view, &inputs)
    }
}
