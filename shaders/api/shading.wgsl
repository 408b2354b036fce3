// What `Scene::shading_wgsl` gives to hosts. docs/wgsl.md lists the names that they may rely on.

#import reflect/pixel
#import scene/brdf
#import scene/environment
#import scene/surface
