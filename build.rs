//! Refuses a wrong choice of wgpu here, where that is the only error to be seen.

#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
compile_error!(
    "wgpu-rt-reflections needs a version of wgpu: turn on its feature \"wgpu-31\" or \"wgpu-30\""
);

#[cfg(all(feature = "wgpu-30", feature = "wgpu-31"))]
compile_error!(
    "wgpu-rt-reflections cannot have both \"wgpu-30\" and \"wgpu-31\". The second is a default: \
     for wgpu 30, set `default-features = false` wherever the crate is a dependency"
);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
