//! The shaders against their CPU twins, on whichever adapter there is.

mod faults;
mod glcm;
mod segmenting;
mod training;

use std::io::Write;
use std::sync::LazyLock;

use super::{Adapter, Gpu};

static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(Adapter::all);

/// A device of its own with no more than these limits. Without an adapter, CI fails and other runs say so.
fn open(ceiling: &wgpu::Limits) -> Option<Gpu> {
    if ADAPTERS.is_empty() {
        assert!(std::env::var_os("CI").is_none(), "CI needs a GPU adapter");
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        writeln!(std::io::stderr(), "SKIPPED {test}: it needs a GPU adapter").unwrap();
    }
    ADAPTERS.first().map(|adapter| Gpu::within(adapter, ceiling, super::WORKGROUP).unwrap())
}

/// The best adapter, held to WebGPU's minimum limits.
pub(crate) fn gpu() -> Option<Gpu> {
    open(&wgpu::Limits::defaults())
}

/// The same, with buffers of at most this many bytes.
pub(crate) fn cramped_gpu(bytes: u64) -> Option<Gpu> {
    open(&wgpu::Limits { max_storage_buffer_binding_size: bytes, ..wgpu::Limits::defaults() })
}
