//! From WGSL files and constants to pipelines.
//!
//! The files in `shaders/` declare their buffers without numbers, so that any of them can be joined. Numbers are
//! added here, and a dispatch binds buffers by name.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use wgpu::naga;

use super::unroll::unrolled;

/// The text of `shaders/<name>.wgsl`.
macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl"))
    };
}
pub(super) use wgsl;

/// Debian 12's lavapipe ends an invocation's loops after 65,535 iterations in all, and desktop drivers reset a GPU
/// that is busy for seconds. No invocation may take more iterations than this.
pub(super) const LOOP_BUDGET: usize = 60_000;

/// Enough workgroups to fill a large card.
pub(super) const WORKGROUPS: usize = 1024;

/// A shader's text, put together from files and constants. It always has `plane.wgsl`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Source {
    name: &'static str,
    entry: &'static str,
    text: String,
    guards_loops: bool,
}

impl Source {
    /// A shader that starts at the function `entry`.
    pub fn new(entry: &'static str) -> Self {
        Self { name: entry, entry, text: wgsl!("plane").to_owned(), guards_loops: false }
    }

    /// Gives it a name other than its entry point's, for profiles and messages.
    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Keeps wgpu's guard against endless loops, which also keeps drivers from unrolling them. A comment in
    /// the text says so, for tools that compile it by themselves.
    pub fn guarding_loops(self) -> Self {
        Self { guards_loops: true, ..self }.with("// Compile with a guard on each loop.\n")
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn entry(&self) -> &'static str {
        self.entry
    }

    /// Appends more WGSL. The order does not matter.
    pub fn with(mut self, text: &str) -> Self {
        self.text += text;
        self
    }

    /// Adds an abstract integer constant, which takes whichever type its use needs and can size any array.
    pub fn constant(self, name: &str, value: usize) -> Self {
        self.with(&format!("const {name} = {value};\n"))
    }

    /// Adds an `f32` constant.
    pub fn float(self, name: &str, value: f32) -> Self {
        self.with(&format!("const {name}: f32 = {value:e};\n"))
    }

    /// Adds a `bool` constant.
    pub fn flag(self, name: &str, value: bool) -> Self {
        self.with(&format!("const {name} = {value};\n"))
    }

    /// The text that the compiler gets, with loops unrolled and bindings numbered.
    pub fn numbered(&self) -> String {
        let (mut text, mut bindings) = (String::new(), 0..);
        for line in unrolled(&self.text).lines() {
            if line.starts_with("var<storage") || line.starts_with("var<uniform") {
                let _ = write!(text, "@group(0) @binding({}) ", bindings.next().unwrap_or(0));
            }
            let _ = writeln!(text, "{line}");
        }
        text
    }
}

/// A buffer that a shader uses.
pub(super) struct Binding {
    pub name: String,
    pub number: u32,
    kind: wgpu::BufferBindingType,
    /// A struct's members, with their offsets.
    pub members: Vec<(String, usize)>,
}

type Compiled = Result<wgpu::ComputePipeline, String>;

/// A shader and its pipeline. Clones share them.
#[derive(Clone)]
pub(super) struct Shader(Arc<Parts>);

struct Parts {
    name: &'static str,
    bindings: Vec<Binding>,
    workgroup: [u32; 3],
    pipeline: LazyLock<Compiled, Box<dyn FnOnce() -> Compiled + Send>>,
}

impl Shader {
    /// Validates a shader, and has the driver compile it on another thread. Drivers are slow, and a plan has many.
    pub fn compile(device: &wgpu::Device, source: &Source) -> Result<Self, String> {
        let (text, device, source, name) = (source.numbered(), device.clone(), source.clone(), source.name);
        let (bindings, workgroup) = reflect(&text, source.entry)?;
        let layout = Vec::from_iter(bindings.iter().map(layout_entry));
        let compiling = std::thread::Builder::new().stack_size(COMPILER_STACK);
        let compiling = compiling.spawn(move || create_pipeline(&device, &source, text, &layout));
        let compiling = compiling.map_err(|error| error.to_string())?;
        let join = move || compiling.join().unwrap_or_else(|_| Err("its compiler failed".into()));
        Ok(Self(Arc::new(Parts { name, bindings, workgroup, pipeline: LazyLock::new(Box::new(join)) })))
    }

    pub fn name(&self) -> &'static str {
        self.0.name
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.0.bindings
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings().iter().find(|binding| binding.name == name)
    }

    pub fn workgroup(&self) -> [u32; 3] {
        self.0.workgroup
    }

    /// Waits for the driver.
    pub fn pipeline(&self) -> Result<&wgpu::ComputePipeline, &str> {
        self.0.pipeline.as_ref().map_err(String::as_str)
    }
}

impl Drop for Parts {
    /// Waits for the compiler's thread, because a driver must not be compiling when the program ends.
    fn drop(&mut self) {
        LazyLock::force(&self.pipeline);
    }
}

/// Compilers recurse deeply on unrolled code, so they get as much stack as a main thread has.
const COMPILER_STACK: usize = 8 << 20;

fn create_pipeline(
    device: &wgpu::Device,
    source: &Source,
    text: String,
    entries: &[wgpu::BindGroupLayoutEntry],
) -> Compiled {
    // A pipeline that one driver refuses is no fault of the whole device.
    let scopes = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal].map(|it| device.push_error_scope(it));
    let label = Some(source.name);
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
    let groups = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
    let module = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(text.into()) };
    // FXC, the DirectX shader compiler, is slow enough without unrolling.
    let force_loop_bounding = source.guards_loops || device.adapter_info().backend == wgpu::Backend::Dx12;
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: without the guard no loop may be endless. Every loop in our shaders is a `for` whose counter moves to its
    // bound by a constant step or by halving. The guard is a fifth of the instructions of `sum_cells`.
    let module = unsafe { device.create_shader_module_trusted(module, checks) };
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&groups)),
        module: &module,
        entry_point: Some(source.entry),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    errors.first().map_or(Ok(pipeline), |error| Err(error.to_string()))
}

/// Validates a shader against plain WebGPU, and finds the buffers and the workgroup size of its entry point.
fn reflect(text: &str, entry: &str) -> Result<(Vec<Binding>, [u32; 3]), String> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| error.emit_to_string(text))?;
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(text))?;
    let index = module.entry_points.iter().position(|point| point.name == entry).ok_or("it has no such entry")?;
    let used = module.global_variables.iter().filter(|&(handle, _)| !info.get_entry_point(index)[handle].is_empty());
    let bindings = used.filter_map(|(_, variable)| {
        let kind = match variable.space {
            naga::AddressSpace::Storage { access } => {
                wgpu::BufferBindingType::Storage { read_only: !access.contains(naga::StorageAccess::STORE) }
            }
            _ => wgpu::BufferBindingType::Uniform,
        };
        let members = members(&module, variable.ty);
        Some(Binding { name: variable.name.clone()?, number: variable.binding.as_ref()?.binding, kind, members })
    });
    Ok((bindings.collect(), module.entry_points[index].workgroup_size))
}

/// The members of a struct, or of an array's structs.
fn members(module: &naga::Module, kind: naga::Handle<naga::Type>) -> Vec<(String, usize)> {
    match &module.types[kind].inner {
        naga::TypeInner::Array { base, .. } => members(module, *base),
        naga::TypeInner::Struct { members, .. } => {
            members.iter().map(|member| (member.name.clone().unwrap_or_default(), member.offset as usize)).collect()
        }
        _ => Vec::new(),
    }
}

fn layout_entry(binding: &Binding) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry {
        binding: binding.number,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty: binding.kind, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    }
}

/// A struct that has a twin in WGSL. Each dispatch checks that their members have the same names and offsets.
pub(super) trait Shared: bytemuck::Pod {
    const MEMBERS: &[(&str, usize)];
}

/// Declares a [`Shared`] struct.
macro_rules! shared {
    ($(#[$doc:meta])* $seen:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        $seen struct $name { $($(#[$field_doc])* $seen $field: $kind),* }

        impl $crate::compute::gpu::shader::Shared for $name {
            const MEMBERS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!($name, $field))),*];
        }
    };
}
pub(super) use shared;
