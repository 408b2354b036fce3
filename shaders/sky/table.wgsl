// The table that samples the bright parts of the sky: their cumulative distribution, inverted at even
// steps. A texel's density is its count of entries, so rounding adds no bias.
//
// Only what stands above the rest is sampled, as lobes find the rest themselves (Karlík et al.,
// "MIS Compensation", 2019).

#import generated/sky
#import math
#import sky/panorama
#import sky/work

@group(1) @binding(7) var rt_table_out: texture_storage_2d<rgba32float, write>;

// Light above this multiple of the sky's mean is bright.
const RT_BRIGHT_SKY = 4.0;
// A sky with less than this share of its energy in bright parts is not worth a shadow ray.
const RT_LEAST_BRIGHT_SHARE = 0.05;
// The weight of all of the sky's energy. Integers make the sums exact.
const RT_WHOLE_WEIGHT = 1073741824.0;
const RT_TABLE_ENTRIES = RT_TABLE_WIDTH * RT_TABLE_HEIGHT;

var<workgroup> rt_row_weights: array<u32, RT_TABLE_HEIGHT>;

@compute @workgroup_size(RT_SKY_GROUP_SIDE, RT_SKY_GROUP_SIDE)
fn rt_weigh_sky(@builtin(global_invocation_id) id: vec3u) {
    let margin = 0.5 / f32(textureDimensions(rt_level).y);
    // Filtering spreads a texel's light into its neighbours, so the weights are filtered too.
    var luminance = 0.0;
    for (var tap = 0u; tap < 4; tap++) {
        let at = vec2f(id.xy) + 0.25 + 0.5 * vec2f(vec2u(tap & 1, tap >> 1));
        let uv = at / vec2f(vec2u(RT_TABLE_WIDTH, RT_TABLE_HEIGHT));
        luminance += rt_luminance(textureSampleLevel(rt_level, rt_sky_sampler, vec2f(uv.x, clamp(uv.y, margin, 1 - margin)), 0).rgb) / 4;
    }
    let mean = max(rt_luminance(rt_sky_work.summary.irradiance[0].rgb) / rt_sky_work.summary.scale, 1e-20);
    let area = rt_band_share(id.y, 1, RT_TABLE_HEIGHT) / f32(RT_TABLE_WIDTH);
    rt_sky_work.texel_ends[id.y][id.x] = u32(max(luminance / mean - RT_BRIGHT_SKY, 0) * area * RT_WHOLE_WEIGHT);
}

@compute @workgroup_size(RT_TABLE_HEIGHT)
fn rt_sum_weights(@builtin(local_invocation_index) row: u32) {
    var sum = 0u;
    for (var column = 0u; column < RT_TABLE_WIDTH; column++) {
        sum += rt_sky_work.texel_ends[row][column];
        rt_sky_work.texel_ends[row][column] = sum;
    }
    rt_row_weights[row] = sum;
    workgroupBarrier();
    for (var above = 0u; above < row; above++) {
        sum += rt_row_weights[above];
    }
    rt_sky_work.row_ends[row] = sum;
    if row == RT_TABLE_HEIGHT - 1 {
        rt_sky_work.summary.is_bright = u32(f32(sum) > RT_LEAST_BRIGHT_SHARE * RT_WHOLE_WEIGHT);
    }
}

// The weight of the texels before one, in the order of their rows.
fn rt_weight_before(texel: u32) -> u32 {
    let row = texel / RT_TABLE_WIDTH;
    let column = texel % RT_TABLE_WIDTH;
    var sum = 0u;
    if row > 0 {
        sum = rt_sky_work.row_ends[row - 1];
    }
    if column > 0 {
        sum += rt_sky_work.texel_ends[row][column - 1];
    }
    return sum;
}

// Per steradian. Entry `n` names the texel that holds the weight `n * step`.
fn rt_texel_density(texel: u32, step: u32) -> f32 {
    let ends = min((vec2u(rt_weight_before(texel), rt_weight_before(texel + 1)) + step - 1) / step, vec2u(RT_TABLE_ENTRIES));
    let steradians = 4 * RT_PI * rt_band_share(texel / RT_TABLE_WIDTH, 1, RT_TABLE_HEIGHT) / f32(RT_TABLE_WIDTH);
    return f32(ends.y - ends.x) / (f32(RT_TABLE_ENTRIES) * steradians);
}

@compute @workgroup_size(RT_SKY_GROUP_SIDE, RT_SKY_GROUP_SIDE)
fn rt_fill_table(@builtin(global_invocation_id) id: vec3u) {
    let entry = id.y * RT_TABLE_WIDTH + id.x;
    let step = max(rt_weight_before(RT_TABLE_ENTRIES) / RT_TABLE_ENTRIES, 1);
    var texel = 0u;
    for (var stride = RT_TABLE_ENTRIES / 2; stride > 0; stride /= 2) {
        texel += select(0, stride, rt_weight_before(texel + stride) <= entry * step);
    }
    textureStore(rt_table_out, id.xy, vec4f(f32(texel), rt_texel_density(texel, step), rt_texel_density(entry, step), 0));
}
