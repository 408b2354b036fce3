//! An island of blocks, meshed into quads of one word a vertex.

use glam::{IVec3, UVec2, Vec3, Vec3Swizzles, ivec3, uvec2, vec3};

use crate::host::shape::{Random, noise};

/// The side of a chunk, which is one column of blocks.
pub const CHUNK: i32 = 16;
pub const HEIGHT: i32 = 24;
/// The world is this many chunks a side.
pub const CHUNKS: i32 = 4;
pub const TILE: u32 = 8;

/// Each is also its tile in the atlas.
#[derive(Clone, Copy, PartialEq)]
pub enum Block {
    Grass,
    Sand,
    Wood,
    Leaves,
    Gold,
    Obsidian,
    Lamp,
    Water,
}

fn ground(at: IVec3) -> i32 {
    let place = at.xz().as_dvec2();
    let inland = 1.0 - place.distance(glam::DVec2::splat(32.0)) as f32 / 21.0;
    (9.0 * inland + 3.5 * noise(5, place / 10.0, 2)).floor() as i32
}

fn block(at: IVec3) -> Option<Block> {
    let shrine = at - ivec3(36, 0, 51);
    let (across, trunk) = (shrine.abs(), (at.div_euclid(IVec3::splat(9)) * 9 + 4).with_y(0));
    let (crown, has_tree) = (at - trunk.with_y(ground(trunk) + 5), ground(trunk) > 1);
    Some(match () {
        _ if at.y < 0 => Block::Sand,
        _ if across.x <= 5 && across.z <= 3 && at.y == 0 => Block::Obsidian,
        _ if across.z == 0 && (across.x == 3 && at.y < 6 || across.x <= 4 && at.y == 6) => {
            Block::Gold
        }
        _ if shrine == ivec3(0, 3, 0) || across == ivec3(5, 1, 3) => Block::Lamp,
        _ if at.y <= ground(at) => [Block::Sand, Block::Grass][usize::from(at.y > 1)],
        _ if has_tree && crown.xz() == glam::IVec2::ZERO && crown.y < 0 => Block::Wood,
        _ if has_tree && crown.length_squared() < 7 => Block::Leaves,
        _ => return None,
    })
}

/// Five bits for each of X, Y and Z; then three of face, three of tile and two of occlusion.
fn pack(at: IVec3, face: usize, block: Block, occlusion: usize) -> u32 {
    (at.x | at.y << 5 | at.z << 10) as u32
        | (face << 15 | (block as usize) << 18 | occlusion << 21) as u32
}

pub fn corner(chunk: u32) -> IVec3 {
    ivec3(chunk as i32 % CHUNKS, 0, chunk as i32 / CHUNKS) * CHUNK
}

pub fn mesh(corner: IVec3) -> Vec<u32> {
    let mut vertices = Vec::new();
    for cell in 0..CHUNK * CHUNK * HEIGHT {
        let at = ivec3(cell % CHUNK, cell / (CHUNK * CHUNK), cell / CHUNK % CHUNK);
        let Some(kind) = block(corner + at) else { continue };
        for face in 0..6 {
            let ([normal, u, v], side) =
                ([0, 1, 2].map(|k| IVec3::AXES[(face + k) % 3]), face as i32 / 3);
            let outside = corner + at + normal * (2 * side - 1);
            if block(outside).is_some() {
                continue;
            }
            vertices.extend([[0, 0], [side, 1 - side], [1, 1], [1 - side, side]].map(|[a, b]| {
                let (along_u, along_v) = (u * (2 * a - 1), v * (2 * b - 1));
                let around = [along_u, along_v, along_u + along_v];
                let occlusion = around.iter().filter_map(|&step| block(outside + step)).count();
                pack(at + normal * side + u * a + v * b, face, kind, occlusion)
            }));
        }
    }
    vertices
}

/// One row of tiles.
pub fn atlas() -> (UVec2, Vec<[u8; 4]>) {
    const COLORS: [Vec3; 8] = [
        vec3(0.4, 0.62, 0.22),
        vec3(0.87, 0.78, 0.56),
        vec3(0.42, 0.28, 0.16),
        vec3(0.92, 0.48, 0.56),
        vec3(1.0, 0.83, 0.4),
        vec3(0.12, 0.08, 0.18),
        vec3(1.0, 0.7, 0.35),
        vec3(0.03, 0.2, 0.26),
    ];
    let (size, mut random) = (uvec2(8 * TILE, TILE), Random(1));
    let texel = |at: u32| {
        let tile = (at % size.x / TILE) as usize;
        let is_hole = tile == Block::Leaves as usize && random.below(4) == 0;
        let color = COLORS[tile]
            * random.between(if tile == Block::Water as usize { 1.0 } else { 0.82 }, 1.0);
        color.extend(f32::from(!is_hole)).to_array().map(|value| (value * 255.0) as u8)
    };
    (size, (0..size.x * size.y).map(texel).collect())
}
