// The flags of `rt_traverse`, for the tracers that the driver runs.

#import generated/scene

const RT_FIRST_HIT = RAY_FLAG_TERMINATE_ON_FIRST_HIT;
const RT_CULL_BACKS = select(RAY_FLAG_CULL_BACK_FACING, RAY_FLAG_CULL_FRONT_FACING, RT_FLIP_WINDING != 0);
