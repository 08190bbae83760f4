//! Checks and times the GPU kernels on whatever adapter it finds. It is one file to carry, and needs no network.
//!
//! wgpu leaves bounds checks and workgroup zeroing on, as a browser does.

#[cfg(not(target_arch = "wasm32"))]
mod cases;
#[cfg(not(target_arch = "wasm32"))]
mod ceilings;
#[cfg(not(target_arch = "wasm32"))]
mod data;
#[cfg(not(target_arch = "wasm32"))]
mod timer;

fn main() -> halfmat::Result<()> {
    #[cfg(not(target_arch = "wasm32"))]
    pollster::block_on(cases::run())?;
    Ok(())
}
