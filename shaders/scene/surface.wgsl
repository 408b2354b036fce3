// From a hit to the surface there.

#import chosen/geometry
#import generated/scene
#import geometry/posed
#import geometry/vertex
#import math
#import scene/brdf
#import scene/entry
#import scene/material
#import scene/textures
#import trace/ray

struct RtSurface {
    position: vec3f,
    // How far from `position` a new ray must start.
    clearance: f32,
    // Of the triangle, on the side that was hit.
    face_normal: vec3f,
    // How far the smooth shape that the vertex normals describe may stand off the triangle.
    bulge: f32,
    // Interpolated and mapped, on the side that was hit.
    normal: vec3f,
    roughness: f32,
    base_color: vec3f,
    metallic: f32,
    emissive: vec3f,
    specular: f32,
    uv: vec2f,
    second_uv: vec2f,
    // The ray's width in UV units.
    footprint: f32,
    // 1 unless the material is blended.
    alpha: f32,
    transmission: f32,
    user: u32,
    row: u32,
    triangle_area: f32,
    // How far that shape stands off it here, on the side that was hit.
    rise: f32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    // As `normal`, with no map.
    coat_normal: vec3f,
    specular_color: vec3f,
}

fn rt_is_skinned(row: u32) -> bool {
    return (rt_entries[row].normal_index & RT_SKINNED) != 0;
}

fn rt_posed_corner(hit: RtHit, corner: u32, pose_offset: u32) -> RtVertex {
    let at = rt_entries[hit.row].index_offset + 3 * hit.triangle + corner;
    return rt_posed_vertex(rt_posed_vertex_index(at) + pose_offset);
}

// A corner of the triangle that was hit, in model space.
fn rt_corner(hit: RtHit, corner: u32) -> RtVertex {
    let entry = &rt_entries[hit.row];
    if rt_is_skinned(hit.row) {
        return rt_posed_corner(hit, corner, entry.pose_offset);
    }
    return rt_shared_vertex(rt_shared_index(entry.index_offset + 3 * hit.triangle + corner) + entry.base_vertex);
}

fn rt_interpolate(a: RtVertex, b: RtVertex, c: RtVertex, at: vec2f) -> RtVertex {
    return RtVertex(
        a.position + at.x * (b.position - a.position) + at.y * (c.position - a.position),
        a.normal + at.x * (b.normal - a.normal) + at.y * (c.normal - a.normal),
        a.tangent + at.x * (b.tangent - a.tangent) + at.y * (c.tangent - a.tangent),
        a.color + at.x * (b.color - a.color) + at.y * (c.color - a.color),
        a.uv + at.x * (b.uv - a.uv) + at.y * (c.uv - a.uv),
        a.second_uv + at.x * (b.second_uv - a.second_uv) + at.y * (c.second_uv - a.second_uv),
    );
}

// The interpolated vertex at a hit, in model space.
fn rt_hit_vertex(hit: RtHit) -> RtVertex {
    return rt_interpolate(rt_corner(hit, 0), rt_corner(hit, 1), rt_corner(hit, 2), hit.barycentrics);
}

fn rt_base_color(row: u32, vertex: RtVertex, footprints: mat2x4f) -> vec4f {
    let material = rt_entries[row].material_index;
    let uvs = vec4f(vertex.uv, vertex.second_uv);
    let texel = rt_sample_map(rt_entries[row].base_color_index, material, RT_BASE_COLOR_MAP, uvs, footprints, vec4f(1));
    return rt_material(material).base_color * vertex.color * texel;
}

// At the finest level, so that foliage does not thin out with distance.
fn rt_alpha_test(hit: RtHit) -> bool {
    let alpha = rt_base_color(hit.row, rt_hit_vertex(hit), mat2x4f()).a;
    return alpha >= rt_material(rt_entries[hit.row].material_index).alpha_cutoff;
}

// From where the point of a hit is to where it was, if its row changed in `frame`.
fn rt_hit_motion(hit: RtHit, frame: u32) -> vec3f {
    if rt_entries[hit.row].motion_frame != frame {
        return vec3f();
    }
    let now = rt_hit_vertex(hit).position;
    var before = now;
    if rt_is_skinned(hit.row) {
        let pose = rt_entries[hit.row].previous_pose_offset;
        let a = rt_posed_corner(hit, 0, pose);
        before = rt_interpolate(a, rt_posed_corner(hit, 1, pose), rt_posed_corner(hit, 2, pose), hit.barycentrics).position;
    }
    let halves = rt_entries[hit.row].motion;
    let change = mat3x4f(rt_unpack_halves(halves[0]), rt_unpack_halves(halves[1]), rt_unpack_halves(halves[2]));
    return vec4f(before, 1) * change + vec4f(before - now, 0) * rt_entries[hit.row].model;
}

// The tangent frame that the UVs imply. V runs down a texture, and a normal map's green up it.
fn rt_uv_frame(edges: mat2x3f, uv_edges: mat2x2f, normal: vec3f) -> mat2x3f {
    let side = sign(determinant(uv_edges));
    let along_u = edges * vec2f(uv_edges[1].y, -uv_edges[0].y) * side;
    let along_v = edges * vec2f(-uv_edges[1].x, uv_edges[0].x) * side;
    let tangent = rt_unit(along_u - normal * dot(normal, along_u));
    let bitangent = cross(normal, tangent);
    return mat2x3f(tangent, bitangent * -sign(dot(bitangent, along_v)));
}

// The axes of the ellipse that a ray's cone cuts from a triangle, in barycentric coordinates, after
// Akenine-Möller et al., "Improved Shader and Texture Level of Detail Using Ray Cones" (2021).
fn rt_footprint(edges: mat2x3f, direction: vec3f, width: f32) -> mat2x2f {
    let crossed = cross(edges[0], edges[1]);
    // Any two axes across the ray would do, but a sampler filters best along the ellipse's own.
    let side = cross(direction, rt_unit(crossed));
    let short = select(rt_tangent(direction), rt_unit(side), dot(side, side) > 1e-4);
    let gradients = mat2x3f(cross(edges[1], direction), cross(direction, edges[0]));
    return mat2x2f(short * gradients, cross(direction, short) * gradients) * (width / max(abs(dot(crossed, direction)), 1e-30));
}

fn rt_surface(hit: RtHit, ray: RtRay) -> RtSurface {
    let entry = rt_entries[hit.row];
    let material = rt_material(entry.material_index);
    let a = rt_corner(hit, 0);
    let b = rt_corner(hit, 1);
    let c = rt_corner(hit, 2);
    let vertex = rt_interpolate(a, b, c, hit.barycentrics);
    let edges = mat2x3f(vec4f(b.position - a.position, 0) * entry.model, vec4f(c.position - a.position, 0) * entry.model);
    let crossed = cross(edges[0], edges[1]);

    var surface: RtSurface;
    surface.position = vec4f(vertex.position, 1) * entry.model;
    let extent = max(abs(a.position), max(abs(b.position), abs(c.position)));
    let magnitudes = vec4f(extent, 1) * mat3x4f(abs(entry.model[0]), abs(entry.model[1]), abs(entry.model[2]));
    surface.clearance = 1e-6 * rt_max3(magnitudes);
    surface.face_normal = faceForward(rt_unit(crossed), ray.direction, crossed);

    let side = select(-1.0, 1.0, hit.is_front != 0);
    let has_normals = dot(vertex.normal, vertex.normal) > 0;
    var normal = select(surface.face_normal * side, rt_unit(vertex.normal * rt_normal_matrix(entry.model)), has_normals);
    let turn = max(distance(a.normal, b.normal), max(distance(b.normal, c.normal), distance(c.normal, a.normal)));
    surface.bulge = 0.25 * turn * max(length(edges[0]), length(edges[1]));
    if turn > 0 {
        let heights = vec3f(dot(a.position - vertex.position, a.normal), dot(b.position - vertex.position, b.normal), dot(c.position - vertex.position, c.normal));
        let height = dot(max(heights * side, vec3f()), vec3f(1 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics));
        surface.rise = height * length(vec4f(rt_unit(vertex.normal), 0) * entry.model);
    }
    surface.coat_normal = normal * side;

    let uvs = vec4f(vertex.uv, vertex.second_uv);
    let uv_edges = mat2x2f(b.uv - a.uv, c.uv - a.uv);
    let second_uv_edges = mat2x2f(b.second_uv - a.second_uv, c.second_uv - a.second_uv);
    let both_uv_edges = mat2x4f(vec4f(uv_edges[0], second_uv_edges[0]), vec4f(uv_edges[1], second_uv_edges[1]));
    let footprints = both_uv_edges * rt_footprint(edges, ray.direction, ray.width + ray.spread * hit.distance);

    let normal_index = entry.normal_index & ~RT_SKINNED;
    if normal_index != RT_FLAT_NORMAL_TEXTURE {
        var frame: mat2x3f;
        if has_normals && dot(vertex.tangent.xyz, vertex.tangent.xyz) > 0 {
            let tangent = rt_unit(vec4f(vertex.tangent.xyz, 0) * entry.model);
            frame = mat2x3f(tangent, cross(normal, tangent) * sign(vertex.tangent.w) * rt_handedness(entry.model));
        } else if (rt_map(entry.material_index, RT_NORMAL_MAP).flags & RT_SECOND_UV) != 0 {
            frame = rt_uv_frame(edges, second_uv_edges, normal);
        } else {
            frame = rt_uv_frame(edges, uv_edges, normal);
        }
        let tilt = 2 * rt_sample_map(normal_index, entry.material_index, RT_NORMAL_MAP, uvs, footprints, vec4f(0.5, 0.5, 1, 1)).xy - 1;
        frame[1] *= select(1.0, -1.0, (material.flags & RT_FLIP_NORMAL_Y) != 0);
        // Z is derived, so that two-channel maps work too.
        normal = rt_unit(frame * (tilt * material.normal_scale) + normal * sqrt(max(1 - dot(tilt, tilt), 1e-4)));
    }
    surface.normal = normal * side;

    let base_color = rt_base_color(hit.row, vertex, footprints);
    let metallic_roughness = rt_sample_map(entry.metallic_roughness_index, entry.material_index, RT_METALLIC_ROUGHNESS_MAP, uvs, footprints, vec4f(1));
    surface.base_color = base_color.rgb;
    surface.alpha = select(1, saturate(base_color.a), (material.flags & RT_BLENDED) != 0);
    surface.roughness = material.roughness * metallic_roughness.g;
    surface.metallic = material.metallic * metallic_roughness.b;
    surface.emissive = material.emissive * rt_sample_map(entry.emissive_index, entry.material_index, RT_EMISSIVE_MAP, uvs, footprints, vec4f(1)).rgb;
    if (material.flags & RT_UNLIT) != 0 {
        surface.emissive = surface.base_color;
        surface.base_color = vec3f();
    }
    surface.specular = material.specular;
    surface.specular_color = material.specular_color;
    surface.transmission = material.transmission;
    surface.clearcoat = material.clearcoat * rt_sample_map(material.clearcoat_index, entry.material_index, RT_CLEARCOAT_MAP, uvs, footprints, vec4f(1)).r;
    surface.clearcoat_roughness = material.clearcoat_roughness;
    surface.uv = vertex.uv;
    surface.second_uv = vertex.second_uv;
    surface.footprint = sqrt(abs(determinant(mat2x2f(footprints[0].xy, footprints[1].xy))));
    surface.user = entry.user;
    surface.row = hit.row;
    surface.triangle_area = length(crossed) / 2;
    return surface;
}

// Where a ray that leaves a surface on the side that was hit should start.
fn rt_lifted(surface: RtSurface) -> vec3f {
    return surface.position + surface.face_normal * surface.clearance;
}

fn rt_dielectric_f0(surface: RtSurface) -> vec3f {
    return saturate(RT_DIELECTRIC_F0 * surface.specular_color) * surface.specular;
}

fn rt_f0(surface: RtSurface) -> vec3f {
    return mix(rt_dielectric_f0(surface), surface.base_color, surface.metallic);
}

// The share of a ray that goes straight on.
fn rt_transparency(surface: RtSurface) -> vec3f {
    return 1 - surface.alpha + surface.alpha * surface.transmission * (1 - surface.metallic) * surface.base_color;
}
