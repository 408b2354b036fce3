//! The examples on a web page. `scripts/web` builds and serves it.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[cfg(target_family = "wasm")]
#[path = "../host/mod.rs"]
mod host;
#[cfg(target_family = "wasm")]
mod page;
#[cfg(target_family = "wasm")]
#[path = "../interior/room/mod.rs"]
mod room;
#[cfg(target_family = "wasm")]
#[path = "../streaming_chunks/valley/mod.rs"]
mod valley;
#[cfg(target_family = "wasm")]
#[path = "../gltf_viewer/viewer/mod.rs"]
#[expect(dead_code, reason = "only its world is used")]
mod viewer;

fn main() {
    #[cfg(target_family = "wasm")]
    console_error_panic_hook::set_once();
    #[cfg(not(target_family = "wasm"))]
    eprintln!("This example runs in a browser: start it with scripts/web.");
}
