//! Which adapters there are, and which is used.

use serde::Serialize;
use wgpu::{Backend, DeviceType};

/// About how long FXC, the DirectX shader compiler, takes over the slowest shader of a model. The others compile in
/// parallel with it.
const FXC_SECONDS: f64 = 4.0;

/// One graphics adapter, as one driver offers it.
#[derive(Clone, Debug, Serialize)]
pub struct Adapter {
    /// Its name.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// `vulkan`, `metal` or `dx12`.
    pub interface: &'static str,
    /// The driver and its version.
    pub driver: String,
    /// Whether it runs on the CPU, and so is slower than the SIMD kernels.
    pub software: bool,
    /// Why the shaders cannot run on it, if so.
    pub unfit: Option<String>,
    #[serde(skip)]
    pub(super) handle: wgpu::Adapter,
}

impl Adapter {
    /// Every adapter, best first. `WGPU_BACKEND` (an interface) and `WGPU_ADAPTER_NAME` (part of a name) narrow it.
    pub fn all() -> Vec<Self> {
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(options.with_env());
        let mut found = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
        found.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&wanted));
        found.sort_by_key(|adapter| {
            let info = adapter.get_info();
            (kind(info.device_type).0, info.backend == Backend::Dx12)
        });
        found.into_iter().map(Self::describe).collect()
    }

    /// How much longer than usual a job's shaders take to compile. On DirectX 12 they go through FXC, which is slow.
    pub(crate) fn compile_seconds(&self) -> f64 {
        if self.handle.get_info().backend == Backend::Dx12 { FXC_SECONDS } else { 0.0 }
    }

    fn describe(handle: wgpu::Adapter) -> Self {
        let info = handle.get_info();
        Self {
            name: info.name,
            kind: kind(info.device_type).1,
            interface: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            software: info.device_type == DeviceType::Cpu,
            unfit: shortfall(&handle.limits()),
            handle,
        }
    }
}

/// Without a desktop session, Mesa's layer for ordering adapters prints errors as it looks for one. This turns the
/// layer off there.
///
/// # Safety
///
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn quiet_drivers() {
    let is_set = |name| std::env::var_os(name).is_some();
    if cfg!(target_os = "linux") && !["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"].into_iter().any(is_set) {
        // SAFETY: the caller has no other thread.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

/// The rank and the name of a kind of adapter.
fn kind(kind: DeviceType) -> (u8, &'static str) {
    match kind {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "other"),
        DeviceType::Cpu => (4, "software"),
    }
}

/// The first limit that the shaders rely on and that is below WebGPU's minimum.
fn shortfall(limits: &wgpu::Limits) -> Option<String> {
    let needs = |limits: &wgpu::Limits| {
        [
            ("threads in a workgroup", limits.max_compute_invocations_per_workgroup),
            ("threads along a workgroup", limits.max_compute_workgroup_size_x),
            ("bytes of workgroup memory", limits.max_compute_workgroup_storage_size),
            ("storage buffers", limits.max_storage_buffers_per_shader_stage),
            ("uniform buffers", limits.max_uniform_buffers_per_shader_stage),
        ]
    };
    let mut pairs = needs(limits).into_iter().zip(needs(&wgpu::Limits::defaults()));
    let ((what, has), (_, needed)) = pairs.find(|((_, has), (_, needed))| has < needed)?;
    Some(format!("it allows {has} {what}, and the shaders need {needed}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_below_the_minimum_is_named() {
        assert_eq!(shortfall(&wgpu::Limits::defaults()), None);
        let few = wgpu::Limits { max_storage_buffers_per_shader_stage: 4, ..wgpu::Limits::defaults() };
        assert_eq!(shortfall(&few).unwrap(), "it allows 4 storage buffers, and the shaders need 8");
    }
}
