//! `texseg bench`.

use super::session::Session;
use crate::Result;
use crate::bench::{self, Rates, Report};
use crate::report::{aligned, number};

/// Measure the kernels and training on the CPU and on the GPU, with made-up data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg bench --quick
  texseg bench --device gpu --json")]
pub struct Bench {
    /// Time only the smallest sizes, and only roughly
    #[arg(long)]
    quick: bool,
}

impl Bench {
    pub fn run(self, session: &Session) -> Result<()> {
        let report = bench::run(&session.engine, self.quick)?;
        session.print(&report, || text(&report))
    }
}

fn text(report: &Report) -> String {
    let mut lines = vec![format!("CPU: {}, worker threads: {}", report.instruction_set, report.threads)];
    match &report.adapter {
        None => lines.push("GPU: none in use".into()),
        Some(adapter) => {
            lines.push(format!("GPU: {} ({}, {})", adapter.name, adapter.interface, adapter.driver));
            if adapter.software {
                lines.push("     This is a software adapter: its rates say nothing about a real card.".into());
            }
            let most = report.agreement.iter().map(|check| check.difference).fold(0.0, f64::max);
            lines.push(format!("The two agree on every job, to within {:.4}%.", 100.0 * most));
        }
    }
    lines.push(String::new());
    lines.push(aligned(
        &["job", "size", "unit", "CPU", "GPU resident", "with transfers"],
        report.results.iter().map(row),
    ));
    if report.results.iter().any(|it| it.cpu.is_none() || report.adapter.is_some() && it.gpu_resident.is_none()) {
        lines.push("Sizes that would take too long are left out.".into());
    }
    lines.join("\n")
}

fn row(rates: &Rates) -> Vec<String> {
    let size =
        if rates.unit == "Mpx/s" { format!("{0} x {0}", rates.size) } else { format!("{} examples", rates.size) };
    let figures = [rates.cpu, rates.gpu_resident, rates.gpu_with_transfers].map(|rate| rate.map_or("-".into(), number));
    [rates.job.into(), size, rates.unit.into()].into_iter().chain(figures).collect()
}
