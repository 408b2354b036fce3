//! A crowd of characters of 2,048 triangles and 32 joints, all posed anew in every frame.

use anyhow::{Result, ensure};
use glam::{Mat4, Vec3, Vec4, vec2, vec3};
use wgpu::BufferUsages;
use wgpu_rt_reflections::{
    Builder, Cast, Influences, Matrix, Pose, Ray, SkinData, SkinnedDrawObject,
};

use super::{
    Peer, Run,
    ours::Ours,
    plain::{self, INPUT, Mesh},
};
use crate::{
    host::{device::Gpu, shape::Shape},
    measure::{Rays, Report, heap_bytes, time},
};

const JOINTS: usize = 32;
const RADIUS: f32 = 0.2;

/// How far a character's column has swayed along X at a joint.
fn sway(character: usize, joint: usize, frame: u32) -> f32 {
    0.15 * (0.2 * joint as f32 + 0.1 * frame as f32 + character as f32).sin()
}

fn poses(characters: usize, frame: u32) -> Vec<Matrix> {
    (0..characters * JOINTS)
        .map(|at| Mat4::from_translation(Vec3::X * sway(at / JOINTS, at % JOINTS, frame)).into())
        .collect()
}

fn station(character: usize) -> Vec3 {
    vec3((character % 32) as f32, 0.0, (character / 32) as f32)
}

/// Four neighbouring joints share each vertex.
fn influence(position: &Vec3) -> [Vec4; 2] {
    let first = (position.y / 2.0 * (JOINTS - 4) as f32).round();
    [Vec4::new(0.0, 1.0, 2.0, 3.0) + first, Vec4::splat(0.25)]
}

pub(super) fn run(
    gpu: &Gpu,
    builder: Option<Builder>,
    run: &Run,
    report: &mut Report,
) -> Result<()> {
    let (count, heap) = (run.instances as usize, heap_bytes());
    let column = Shape::lathe([32, 32], |v| vec2(RADIUS, 2.0 * v));
    let influences: Vec<_> = column.positions.iter().map(influence).collect();
    let mut frame = 0;
    let mut measure = |pose: &mut dyn FnMut(&[Matrix]) -> Result<()>| {
        run.measure(report, heap, || {
            frame += 1;
            let poses = poses(count, frame);
            time(gpu, || pose(&poses))
        })
    };
    let Some(builder) = builder else {
        return measure(&mut plain_loop(gpu, &column, &influences, count));
    };

    let mut ours = Ours::empty(gpu, builder)?;
    let field = |offset| {
        wgpu_rt_reflections::Attribute::field(&influences, offset, wgpu::VertexFormat::Float32x4)
    };
    let sets = [Influences { joints: field(0), weights: field(16) }];
    let mesh = ours.scene.add_mesh(column.data())?;
    let skin = ours.scene.add_skin(
        mesh,
        SkinData { joint_count: JOINTS as u32, influences: &sets, ..Default::default() },
    )?;
    let add = |at| {
        ours.scene.add_skinned(SkinnedDrawObject::new(
            skin,
            ours.material,
            Mat4::from_translation(station(at)),
        ))
    };
    let characters = (0..count).map(add).collect::<Result<Vec<_>, _>>()?;
    measure(&mut |poses| {
        for (&character, joints) in characters.iter().zip(poses.chunks(JOINTS)) {
            ours.scene.set_pose(character, Pose { joints, ..Default::default() })?;
        }
        ours.frame(&[])
    })?;

    // Halfway up, joints 14 to 17 hold the column.
    let rays: Vec<_> =
        (0..count).map(|at| Ray::new(station(at) + vec3(0.5, 1.0001, 1e-4), Vec3::NEG_X)).collect();
    for (at, hit) in Rays::new(gpu, &rays).hits(gpu, &ours.scene, Cast::Closest)?.iter().enumerate()
    {
        let expected =
            0.5 - RADIUS - (14..18).map(|joint| sway(at, joint, frame) / 4.0).sum::<f32>();
        ensure!(
            (hit.distance - expected).abs() < 1e-3,
            "character {at} is at {}, not at {expected}",
            hit.distance
        );
    }
    Ok(())
}

/// One skinning dispatch, and then every BLAS and the TLAS in one call.
fn plain_loop<'a>(
    gpu: &'a Gpu,
    shape: &Shape,
    influences: &[[Vec4; 2]],
    count: usize,
) -> impl FnMut(&[Matrix]) -> Result<()> + use<'a> {
    let rest = plain::vertices(shape);
    let (posed, indices) =
        (gpu.buffer(&rest.repeat(count), INPUT), gpu.buffer(&shape.indices, INPUT));
    let joints = gpu.buffer(
        &vec![Mat4::IDENTITY; count * JOINTS],
        BufferUsages::STORAGE | BufferUsages::COPY_DST,
    );
    let mesh = |at: usize| Mesh {
        first_vertex: (at * rest.len()) as u32,
        ..Mesh::on(
            gpu,
            shape,
            [posed.clone(), indices.clone()],
            wgpu::AccelerationStructureFlags::PREFER_FAST_BUILD,
        )
    };
    let meshes: Vec<_> = (0..count).map(mesh).collect();
    let mut tlas = plain::tlas(gpu, count);
    meshes
        .iter()
        .enumerate()
        .for_each(|(at, mesh)| tlas[at] = mesh.instance(at, Mat4::from_translation(station(at))));
    let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &gpu.shader(include_str!("skinning.wgsl")),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffers = [&gpu.buffer(&rest, INPUT), &gpu.buffer(influences, INPUT), &joints, &posed];
    let group =
        gpu.group(&pipeline.get_bind_group_layout(0), buffers.map(wgpu::Buffer::as_entire_binding));
    move |poses| {
        gpu.queue.write_buffer(&joints, 0, bytemuck::cast_slice(poses));
        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(rest.len().div_ceil(128) as u32, count as u32, 1);
        drop(pass);
        encoder.build_acceleration_structures(
            &meshes.iter().map(Mesh::entry).collect::<Vec<_>>(),
            [&tlas],
        );
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    }
}
