// The bindings that the sky's kernels share.

#import generated/sky
#import sky/summary

struct RtSkyWork {
    summary: RtSkySummary,
    // The bits of the brightest channel.
    peak: atomic<u32>,
    // The weights of the table's texels, summed down to the end of each row,
    @align(16) row_ends: array<u32, RT_TABLE_HEIGHT>,
    // and along each row up to the end of each texel.
    texel_ends: array<array<u32, RT_TABLE_WIDTH>, RT_TABLE_HEIGHT>,
}

@group(1) @binding(0) var<storage, read_write> rt_sky_work: RtSkyWork;
@group(1) @binding(1) var rt_sky_sampler: sampler;
@group(1) @binding(2) var rt_level: texture_2d<f32>;
@group(1) @binding(3) var rt_level_out: texture_storage_2d<rgba16float, write>;
