//! A benchmark's findings as tables: one list, which becomes plain text or a page.

use super::html::{each, page, section, table, text};
use super::plain::{DASH, aligned, number, percent};
use crate::bench::{Rates, Report};
use crate::model::Fact;

/// A titled table, with a note on how to read it.
struct Table {
    title: &'static str,
    note: &'static str,
    head: &'static [&'static str],
    rows: Vec<Vec<String>>,
}

/// The findings for a terminal.
pub fn bench_text(report: &Report) -> String {
    let facts = each(facts(report), |(label, value)| format!("{label}: {value}\n"));
    facts + &each(tables(report), |it| format!("\n{}. {}\n{}", it.title, it.note, aligned(it.head, it.rows)))
}

/// The findings as one page, which holds nothing of the user's but the names of the hardware.
pub fn bench_page(report: &Report) -> String {
    let tables = each(tables(report), |Table { title, note, head, rows }| {
        let rows = rows.into_iter().map(|row| row.iter().map(|cell| text(cell)).collect());
        section(title, note, &table(if head.len() == 2 { "words" } else { "" }, head, rows))
    });
    page("CPU against GPU", &facts(report), &(bars(report) + &tables))
}

fn facts(report: &Report) -> Vec<Fact> {
    let mut facts = vec![("CPU".into(), format!("{}, worker threads: {}", report.instruction_set, report.threads))];
    let Some(adapter) = &report.adapter else { return [facts, vec![("GPU".into(), "none in use".into())]].concat() };
    facts.push(("GPU".into(), format!("{} ({}, {})", adapter.name, adapter.interface, adapter.driver)));
    if adapter.software {
        facts.push(("Note".into(), "This is a software adapter. Its rates say nothing about a real card".into()));
    }
    let [drivers, device] = [report.driver_seconds, report.device_seconds].map(figure);
    facts.push(("Start-up".into(), format!("{drivers} s to load the drivers, and {device} s to open the GPU")));
    let most = report.agreement.iter().map(|check| check.difference).fold(0.0, f64::max);
    facts.push(match report.disagreements().count() {
        0 => ("Agreement".into(), format!("on every job, to within {:.4}%", 100.0 * most)),
        count => ("Agreement".into(), format!("the GPU is WRONG on {count} of the jobs")),
    });
    facts
}

fn figure(value: Option<f64>) -> String {
    value.map_or(DASH.into(), number)
}

fn ratio(above: Option<f64>, below: Option<f64>) -> String {
    figure(above.zip(below).map(|(above, below)| above / below))
}

fn square(side: usize) -> String {
    format!("{side} x {side}")
}

fn tables(report: &Report) -> Vec<Table> {
    let disagreements = report.disagreements().map(|check| {
        let detail = check.detail.as_ref().map_or(String::new(), |detail| format!(": {detail}"));
        vec![check.job.into(), format!("{} off{detail}", percent(check.difference))]
    });
    let files = report.files.iter().map(|it| {
        let cpu = Some(it.cpu_seconds);
        vec![it.job.into(), square(it.side), figure(cpu), figure(it.gpu_seconds), ratio(cpu, it.gpu_seconds)]
    });
    let rates = report.results.iter().map(|it| {
        let size = if it.unit == "Mpx/s" { square(it.size) } else { format!("{} examples", it.size) };
        let figures = [it.cpu, it.gpu_resident, it.gpu_with_transfers].map(figure);
        [it.job.into(), size, it.unit.into()].into_iter().chain(figures).collect()
    });
    let shaders = report.shaders.iter().flat_map(|profile| {
        let total: f64 = profile.times.iter().map(|time| time.seconds).sum();
        profile.times.iter().map(move |time| {
            let (name, per_pixel) =
                (format!("{}: {}", profile.job, time.shader), time.seconds / profile.size.pow(2) as f64);
            vec![name, time.dispatches.to_string(), number(1e12 * per_pixel), percent(time.seconds / total)]
        })
    });
    let workgroups =
        report.workgroups.iter().map(|it| vec![it.job.into(), it.threads.to_string(), figure(it.gpu_resident)]);
    let jobs = report.jobs.iter().map(|it| vec![format!("{}: {}", it.job, it.description), figure(it.compile_seconds)]);
    let table = |title, note, head, rows| Table { title, note, head, rows };
    let mut tables = vec![
        table(
            "Disagreements",
            "The GPU's results on these jobs cannot be trusted.",
            &["job", "what differs"],
            disagreements.collect(),
        ),
        table(
            "File to file",
            "From a TIFF of JPEG tiles to a class map, in seconds, after the GPU has started.",
            &["job", "image", "CPU", "GPU", "times as fast"],
            files.collect(),
        ),
        table(
            "Kernels and training",
            "Without files. A dash is a size that would take too long.",
            &["job", "size", "unit", "CPU", "GPU resident", "with transfers"],
            rates.collect(),
        ),
        table(
            "Shaders",
            "From the card's own timestamps.",
            &["shader", "dispatches", "ps a pixel", "of the job"],
            shaders.collect(),
        ),
        table(
            "Workgroups",
            "The GPU's resident rate at each size.",
            &["job", "threads", "Mpx/s"],
            workgroups.collect(),
        ),
        table("Jobs", "Each model is trained on a generated scene.", &["job", "seconds to compile"], jobs.collect()),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// For each segmenting job, a bar for each device's best rate.
fn bars(report: &Report) -> String {
    const SERIES: [(&str, &str); 3] =
        [("CPU", "#9aa7b5"), ("GPU with transfers", "#56b4e9"), ("GPU resident", "#1f6fb2")];
    let rates: [fn(&Rates) -> Option<f64>; 3] = [|it| it.cpu, |it| it.gpu_with_transfers, |it| it.gpu_resident];
    let rows = report.jobs.iter().map(|facts| {
        let own = || report.results.iter().filter(|rates| rates.job == facts.job);
        let best = rates.map(|rate| own().filter_map(rate).reduce(f64::max));
        let longest = best.iter().flatten().copied().fold(0.0, f64::max);
        let bars = each(
            SERIES.iter().zip(best).filter_map(|(series, rate)| Some((series, rate?))),
            |((name, colour), rate)| {
                let style = format!(
                    "display:inline-block;height:11px;width:{:.0}px;background:{colour}",
                    1.0 + 420.0 * rate / longest
                );
                format!("<div><span style='{style}'></span> {} <span class='soft'>{name}</span></div>", number(rate))
            },
        );
        vec![text(facts.job), bars]
    });
    section("Megapixels a second", "Each job's bars have a scale of their own.", &table("words", &["job", ""], rows))
}
