//! Reruns the experiments of Utgoff et al. and of Sullins: `cargo bench --bench papers -- DATA OUT`.

mod experiments;
mod page;

use std::path::{Path, PathBuf};

use clap::Parser;
use experiments::{Mosaic, Progress, Result, Textures, forest};
use page::Page;
use texseg::model::Smoothing;
use texseg::report::{Chart, Series, charts_page};
use texseg::texture::{Quantizer, TextureOptions};
use texseg::{Device, Engine, Resources};

const TASKS: [&str; 6] =
    ["rebuilt-d4-d84", "rebuilt-d12-d17", "rebuilt-d5-d92", "original-5", "rebuilt-10", "original-16"];

/// Reruns the papers' experiments. Writes the figures into docs/papers.md, and the learning curves to a folder.
#[derive(Parser)]
struct Arguments {
    /// A folder that holds randen/, brodatz/ and eight/
    data: PathBuf,
    /// Gets curves.html
    out: PathBuf,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let Arguments { data, out, .. } = Arguments::parse();
    let engine = Engine::new(Resources { device: Device::Cpu, ..Resources::default() })?;
    std::fs::create_dir_all(&out)?;
    let mut page = Page::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/papers.md"))?;
    let charts = sullins(&engine, &data.join("eight"), &mut page)?;
    std::fs::write(out.join("curves.html"), charts_page("Constraint motion", &charts))?;
    stands(&engine, &data.join("brodatz"), &mut page)?;
    mosaics(&engine, &data.join("randen"), &mut page)?;
    page.save()
}

fn sullins(engine: &Engine, folder: &Path, page: &mut Page) -> Result<Vec<Chart>> {
    let textures = Textures::measure(engine, folder)?;
    let mut add_row = |table: &str, row: &str, progress: &Progress| {
        let figures = [
            ("Accuracy after 3,000 examples (%)", progress.after(3000)),
            ("After 10,000", progress.after(10_000)),
            ("Distribution", progress.distribution),
        ];
        figures.into_iter().try_for_each(|(column, figure)| page.set(table, row, column, &format!("{figure:.1}")))
    };
    let (mut by_texture, mut by_noise) = (Vec::new(), Vec::new());
    for wrong in [0, 10, 20, 30] {
        let targets = textures.learn(f64::from(wrong) / 100.0)?;
        let mean = Progress::mean(&targets);
        add_row("wrong labels", &format!("{wrong}%"), &mean)?;
        by_noise.push((format!("{wrong}% wrong"), mean));
        let named = Vec::from_iter(textures.names.iter().cloned().zip(targets));
        if wrong == 0 {
            named.iter().try_for_each(|(name, progress)| add_row("targets", name, progress))?;
        }
        by_texture.push((format!("Each texture, with {wrong}% wrong labels"), named));
    }
    let chart = |(title, curves): (String, Vec<(String, Progress)>)| {
        let series = curves.into_iter().map(|(name, progress)| Series { name, points: progress.curve }).collect();
        Chart { title, across: "examples seen".into(), up: "accuracy (%)".into(), series, mark: None }
    };
    Ok([("The mean of the textures".to_owned(), by_noise)].into_iter().chain(by_texture).map(chart).collect())
}

fn stands(engine: &Engine, album: &Path, page: &mut Page) -> Result<()> {
    // Utgoff's widest scope is one image that holds every polygon. Here each has its own file.
    let scopes = [
        ("All polygons together", Quantizer::Training),
        ("Each polygon", Quantizer::Polygon),
        ("Each window and 10 pixels around", Quantizer::Margin),
        ("Each window", Quantizer::Window),
    ];
    for (scope, quantizer) in scopes {
        let comparison = forest(engine, album, Some(quantizer))?;
        for trial in &comparison.results {
            let accuracy = format!("{:.1}", 100.0 * trial.accuracy);
            page.set("scopes", scope, &format!("{} {}", trial.set, trial.classifier), &accuracy)?;
            if quantizer == Quantizer::Polygon {
                page.set("stands", &trial.set, &trial.classifier.to_string(), &accuracy)?;
            }
        }
        for (source, effect) in comparison.anova.rows().into_iter().filter(|_| quantizer == Quantizer::Polygon) {
            let (Some(f), Some(p)) = (effect.f, effect.p) else { continue };
            page.set("anova", source, "F", &format!("{f:.2}"))?;
            page.set("anova", source, "p", &if p < 1e-4 { "< 0.0001".into() } else { format!("{p:.4}") })?;
        }
    }
    Ok(())
}

fn mosaics(engine: &Engine, folder: &Path, page: &mut Page) -> Result<()> {
    let smoothings = [("", Smoothing::None), (", median", Smoothing::Median(25))];
    let setups = [
        ("pooled", true, Quantizer::Window, &smoothings[..]),
        ("four angles", false, Quantizer::Window, &smoothings),
        ("image equalized", false, Quantizer::Image, &smoothings[..1]),
    ];
    for (table, pooled, quantizer, smoothings) in setups {
        for set in ["tdf", "csf"] {
            let (pooled, quantize) = (Some(pooled), Some(quantizer));
            let texture = TextureOptions { set: Some(set.parse()?), pooled, quantize, ..TextureOptions::default() };
            for task in TASKS {
                let folder = folder.join(task);
                let mosaic = Mosaic::learn(engine, &folder, texture.clone(), 0)?;
                for &(suffix, smoothing) in smoothings {
                    page.set(table, task, &format!("{set}{suffix}"), &format!("{:.2}", mosaic.error(smoothing)?))?;
                }
            }
        }
    }
    Ok(())
}
