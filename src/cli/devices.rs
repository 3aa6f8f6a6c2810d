//! `texseg devices`.

use serde::Serialize;

use super::session::Session;
use crate::compute::cpu::Cpu;
use crate::compute::gpu::{Adapter, Gpu};
use crate::{Result, bench};

/// List the CPU and the graphics adapters, and say which is used and why
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg devices
  WGPU_ADAPTER_NAME=nvidia texseg devices --json")]
pub struct Devices {}

#[derive(Serialize)]
struct Listing {
    cpu: Processor,
    adapters: Vec<Entry>,
}

#[derive(Serialize)]
struct Processor {
    instruction_set: &'static str,
    threads: usize,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    adapter: Adapter,
    /// The values of `--device` that run on it.
    used_by: &'static [&'static str],
    status: String,
}

const NO_CARD: &str = "No graphics card was found. texseg needs a Vulkan, Metal or DirectX 12 driver; CUDA or OpenCL \
    alone is not enough. In a container with an NVIDIA card, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics.";

impl Devices {
    pub fn run(self, session: &Session) -> Result<()> {
        let cpu = Processor { instruction_set: Cpu::best().instruction_set_name(), threads: session.engine.threads() };
        let mut taken = false;
        let adapters = Adapter::all().into_iter().map(|adapter| examine(adapter, &mut taken)).collect();
        let listing = Listing { cpu, adapters };
        session.print(&listing, || text(&listing))
    }
}

/// Tries an adapter, unless a better one has `taken` the jobs by starting.
fn examine(adapter: Adapter, taken: &mut bool) -> Entry {
    let (used_by, status): (&[_], _) = if *taken {
        (&[], "not used: a better adapter comes first; set WGPU_ADAPTER_NAME to part of a name to choose".into())
    } else {
        match Gpu::open(&adapter).inspect(|_| *taken = true).and_then(|gpu| bench::check(&gpu)) {
            Err(error) => (&[], format!("not used: {error}")),
            Ok(()) if adapter.software => {
                (&["gpu"], "used only by --device gpu: it runs on the CPU, more slowly than --device cpu".into())
            }
            Ok(()) => (&["auto", "gpu"], "used by --device gpu, and by auto for jobs that repay starting it".into()),
        }
    };
    Entry { adapter, used_by, status }
}

fn text(Listing { cpu, adapters }: &Listing) -> String {
    let mut lines = vec![format!("CPU: {}, worker threads: {}", cpu.instruction_set, cpu.threads)];
    for Entry { adapter: Adapter { name, kind, interface, driver, .. }, status, .. } in adapters {
        lines.push(format!("GPU: {name}\n     {kind}, {interface}, {driver}\n     {status}"));
    }
    if adapters.iter().all(|entry| entry.adapter.software) {
        lines.push(format!("\n{NO_CARD}"));
    }
    lines.join("\n")
}
