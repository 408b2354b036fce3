#import generated/group

// Trilinear and repeating.
@group(RT_GROUP) @binding(6) var rt_sampler: sampler;
