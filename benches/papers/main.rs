//! Reruns the experiments of Utgoff et al. and of Sullins: `cargo bench --bench papers -- DATA OUT`.

mod experiments;

use std::path::{Path, PathBuf};

use clap::Parser;
use experiments::{Mosaic, Progress, Result, Textures, forest};
use texseg::model::Smoothing;
use texseg::report::{Chart, Series, aligned, charts_page, comparison_text, percent};
use texseg::texture::{Quantizer, TextureOptions};
use texseg::{Device, Engine, Resources};

const TASKS: [&str; 6] =
    ["rebuilt-d4-d84", "rebuilt-d12-d17", "rebuilt-d5-d92", "original-5", "rebuilt-10", "original-16"];

/// Reruns the papers' experiments. Prints the tables, and writes them and the learning curves to a folder.
#[derive(Parser)]
struct Arguments {
    /// A folder that holds randen/, brodatz/ and eight/
    data: PathBuf,
    /// Gets tables.txt and curves.html
    out: PathBuf,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

/// The tables so far. Each is printed as soon as it is known.
#[derive(Default)]
struct Tables(String);

impl Tables {
    fn add(&mut self, title: &str, table: &str) {
        let text = format!("{title}\n{table}\n");
        print!("{text}");
        self.0 += &text;
    }
}

fn main() -> Result<()> {
    let Arguments { data, out, .. } = Arguments::parse();
    let engine = Engine::new(Resources { device: Device::Cpu, ..Resources::default() })?;
    std::fs::create_dir_all(&out)?;
    let mut tables = Tables::default();
    let charts = sullins(&engine, &data.join("eight"), &mut tables)?;
    std::fs::write(out.join("curves.html"), charts_page("Constraint motion", &charts))?;
    stands(&engine, &data.join("brodatz"), &mut tables)?;
    mosaics(&engine, &data.join("randen"), &mut tables)?;
    Ok(std::fs::write(out.join("tables.txt"), tables.0)?)
}

fn sullins(engine: &Engine, folder: &Path, tables: &mut Tables) -> Result<Vec<Chart>> {
    let textures = Textures::measure(engine, folder)?;
    let (mut by_texture, mut by_noise) = (Vec::new(), Vec::new());
    for wrong in [0, 10, 20, 30] {
        let targets = textures.learn(f64::from(wrong) / 100.0)?;
        by_noise.push((format!("{wrong}% wrong"), Progress::mean(&targets)));
        let named = Vec::from_iter(textures.names.iter().cloned().zip(targets));
        by_texture.push((format!("Each texture, with {wrong}% wrong labels"), named));
    }
    let show = |(title, curves): (String, Vec<(String, Progress)>)| {
        let rows = curves.iter().map(|(name, progress)| {
            let figures = [progress.after(3000), progress.after(10_000), progress.distribution];
            [name.clone()].into_iter().chain(figures.map(|figure| format!("{figure:.1}"))).collect()
        });
        let head = ["", "After 3,000", "After 10,000", "Distribution"];
        tables.add(&format!("Sullins. {title} (%)"), &aligned(&head, rows));
        let series = curves.into_iter().map(|(name, progress)| Series { name, points: progress.curve }).collect();
        Chart { title, across: "examples seen".into(), up: "accuracy (%)".into(), series, mark: None }
    };
    Ok([("The mean of the textures".to_owned(), by_noise)].into_iter().chain(by_texture).map(show).collect())
}

fn stands(engine: &Engine, album: &Path, tables: &mut Tables) -> Result<()> {
    // Utgoff's widest scope is one image that holds every polygon. Here each has its own file.
    let scopes = [
        ("all polygons", Quantizer::Training),
        ("each polygon", Quantizer::Polygon),
        ("window and margin", Quantizer::Margin),
        ("window", Quantizer::Window),
    ];
    let (mut head, mut rows) = (vec!["Equalized over".to_owned()], Vec::new());
    for (scope, quantizer) in scopes {
        let comparison = forest(engine, album, Some(quantizer))?;
        let trials = comparison.results.iter();
        if quantizer == Quantizer::Polygon {
            tables.add("Utgoff's tables 2 and 3, on stand-in textures", &comparison_text(&comparison));
            head.extend(trials.clone().map(|trial| format!("{} {}", trial.set, trial.classifier)));
        }
        rows.push([scope.to_owned()].into_iter().chain(trials.map(|trial| percent(trial.accuracy))).collect());
    }
    tables.add("Utgoff's four scopes of equalization, on stand-in textures", &aligned(&head, rows));
    Ok(())
}

fn mosaics(engine: &Engine, folder: &Path, tables: &mut Tables) -> Result<()> {
    let (raw, median) = (Smoothing::None, Smoothing::Median(25));
    let setups = [
        ("tables 4 and 7: angles pooled, each window equalized", true, Quantizer::Window, &[raw, median][..]),
        ("tables 5 and 7: four angles, each window equalized", false, Quantizer::Window, &[raw, median]),
        ("table 6: four angles, each image equalized", false, Quantizer::Image, &[raw]),
    ];
    for (title, pooled, quantizer, smoothings) in setups {
        let (mut head, mut rows) = (vec!["Task".to_owned()], TASKS.map(|task| vec![task.to_owned()]));
        for set in ["tdf", "csf"] {
            head.extend(smoothings.iter().map(|smoothing| format!("{set} {smoothing}")));
            let (set, pooled, quantize) = (Some(set.parse()?), Some(pooled), Some(quantizer));
            let texture = TextureOptions { set, pooled, quantize, ..TextureOptions::default() };
            for (task, row) in TASKS.map(|task| folder.join(task)).iter().zip(&mut rows) {
                let mosaic = Mosaic::learn(engine, task, texture.clone())?;
                for &smoothing in smoothings {
                    row.push(format!("{:.2}", mosaic.error(smoothing)?));
                }
            }
        }
        tables.add(&format!("Utgoff's {title} (error, %)"), &aligned(&head, rows));
    }
    Ok(())
}
