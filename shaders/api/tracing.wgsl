// What `Scene::tracing_wgsl` gives to hosts, and what hooks can use.

#import api/shading
#import chosen/indirect
#import trace/fog
#import trace/lights
#import trace/path
#import trace/rays
