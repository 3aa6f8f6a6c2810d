//! `texseg bench`.

use super::session::Session;
use crate::Result;
use crate::bench::{self, Rates, Report};

/// Measure the kernels and training on the CPU and on the GPU, with made-up data
#[derive(clap::Args)]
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
    lines.push(line(["job", "size", "unit", "CPU", "GPU resident", "with transfers"].map(String::from)));
    lines.extend(report.results.iter().map(row));
    if report.results.iter().any(|it| it.cpu.is_none() || report.adapter.is_some() && it.gpu_resident.is_none()) {
        lines.push("\nSizes that would take too long are left out.".into());
    }
    lines.join("\n")
}

fn row(rates: &Rates) -> String {
    let size =
        if rates.unit == "Mpx/s" { format!("{0} x {0}", rates.size) } else { format!("{} examples", rates.size) };
    let [cpu, resident, transferred] =
        [rates.cpu, rates.gpu_resident, rates.gpu_with_transfers].map(|rate| match rate {
            Some(rate) => format!("{rate:.*}", (2.0 - rate.log10().floor()).max(0.0) as usize),
            None => "-".into(),
        });
    line([rates.job.into(), size, rates.unit.into(), cpu, resident, transferred])
}

fn line([job, size, unit, cpu, resident, transferred]: [String; 6]) -> String {
    format!("{job:<16}{size:>15}  {unit:<9}{cpu:>9}{resident:>15}{transferred:>17}")
}
