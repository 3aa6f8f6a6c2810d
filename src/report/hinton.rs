//! A network's weights as Hinton diagrams, with inputs laid out as the matrices that they come from.

use std::collections::BTreeMap;

use super::html::{each, section, shortened, svg, table, text};
use super::plain::number;
use crate::class::Class;
use crate::network::{Network, WeightMatrix};

/// The side of one input's square, in pixels.
const CELL: usize = 12;
/// Panels wrap at this width.
const WIDTH: usize = 1110;
/// The width of the margin that holds the units' names.
const MARGIN: usize = 56;
/// A diagram leaves out the units past this many weights, since browsers become very slow with more.
const MOST_WEIGHTS: usize = 60_000;

pub fn sections(network: &Network, classes: &[Class], features: &[String]) -> String {
    let blocks = network.shape.weight_matrices();
    let (first, later) = blocks.split_at(network.shape.first.len());
    let inputs = each(first, |block| first_layer(network, block, &features[block.first_input..][..block.inputs]));
    let note = "Each square is a weight: blue raises the unit, orange lowers it, and the area shows by how much. In a \
        triangle, the row and the column are the two levels of a pair; d is their distance, a their angle and w the \
        window. Weights apply to the features as measured, so one that varies little can have a large weight.";
    let outputs = dense(network, &later[0], |unit| classes[unit].name.clone());
    section("Hidden layer", note, &inputs)
        + &section("Output layer", "Each column is a hidden unit, and the last is the bias.", &outputs)
}

/// Inputs that are drawn together: one matrix, one histogram, or the statistics.
#[derive(Default)]
struct Panel {
    title: Vec<String>,
    rows: Vec<String>,
    columns: Vec<String>,
    /// Each input's row and column in the panel, and its index in the network.
    cells: Vec<(usize, usize, usize)>,
}

/// Lays inputs out by their names. Whole numbers in a name are grey levels, as in `tdf_3_0_d1_a45`, and its other words
/// name the panel. Names without any, such as `energy_d1_a45`, share a panel with a row for each first word.
fn panels(names: &[String]) -> Vec<Panel> {
    let mut panels: Vec<Panel> = Vec::new();
    for (input, name) in names.iter().enumerate() {
        let (levels, words): (Vec<&str>, Vec<&str>) = name.split('_').partition(|word| word.parse::<u8>().is_ok());
        let (kind, rest) = (words.first().copied().unwrap_or(""), words.get(1..).unwrap_or(&[]).join(" "));
        let (title, row, column) = match levels.split_last() {
            Some((last, others)) => (vec![kind.into(), rest], others.join(" "), (*last).to_owned()),
            None => (Vec::new(), kind.into(), rest),
        };
        let known = panels.iter().rposition(|panel| panel.title == title).unwrap_or(panels.len());
        if known == panels.len() {
            panels.push(Panel { title, ..Panel::default() });
        }
        let panel = &mut panels[known];
        panel.cells.push((place_among(&mut panel.rows, row), place_among(&mut panel.columns, column), input));
    }
    panels
}

fn place_among(labels: &mut Vec<String>, label: String) -> usize {
    labels.iter().position(|known| *known == label).unwrap_or_else(|| {
        labels.push(label);
        labels.len() - 1
    })
}

impl Panel {
    /// The width in pixels of the longest of these labels.
    fn room(labels: &[String]) -> usize {
        6 + 5 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0)
    }

    /// Columns of statistics are wide enough for their labels.
    fn pitch(&self) -> usize {
        if self.title.is_empty() { Self::room(&self.columns).max(CELL) } else { CELL }
    }

    fn width(&self) -> usize {
        Self::room(&self.rows) + (self.columns.len() * self.pitch()).max(Self::room(&self.title) * 5 / 4) + 10
    }

    fn height(&self) -> usize {
        self.rows.len() * CELL + 20
    }

    /// The top-left corner of a square.
    fn corner(&self, row: usize, column: usize) -> (usize, usize) {
        (Self::room(&self.rows) + column * self.pitch() + (self.pitch() - CELL) / 2, row * CELL)
    }

    /// The empty squares and their labels, which every unit reuses.
    fn frame(&self) -> String {
        let squares = each(&self.cells, |&(row, column, _)| {
            let (x, y) = self.corner(row, column);
            format!("M{x} {y}h{CELL}v{CELL}h-{CELL}z")
        });
        let rows = each(self.rows.iter().enumerate(), |(row, label)| {
            let (x, y) = (Self::room(&self.rows) - 3, row * CELL + 9);
            format!("<text class='tiny' x='{x}' y='{y}' text-anchor='end'>{}</text>", text(label))
        });
        let columns = each(self.columns.iter().enumerate(), |(column, label)| {
            let (x, y) = self.corner(self.rows.len(), column);
            format!("<text class='tiny' x='{}' y='{}' text-anchor='middle'>{}</text>", x + CELL / 2, y + 9, text(label))
        });
        format!("<path class='frame' d='{squares}'/>{rows}{columns}")
    }
}

/// The weight that is drawn as a full square. It is the 98th percentile of the magnitudes, because scaling to a few
/// outliers would make the rest invisible.
fn full_weight(weights: impl Iterator<Item = f32>) -> f32 {
    let mut sizes: Vec<f32> = weights.map(f32::abs).collect();
    let rank = sizes.len() / 50;
    sizes.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1.max(f32::MIN_POSITIVE)
}

/// For each input, the weight that is drawn as a full square, and a caption that says so. Cells of matrices and
/// histograms share one scale. Each statistic has its own, because their units differ.
fn full_weights(panels: &[Panel], units: &[(usize, &[f32])], inputs: usize) -> (Vec<f32>, String) {
    let mut alike: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for panel in panels {
        for &(row, _, input) in &panel.cells {
            alike.entry(if panel.title.is_empty() { &panel.rows[row] } else { "cells" }).or_default().push(input);
        }
    }
    let (mut fulls, mut words) = (vec![0.0; inputs], Vec::new());
    for (name, inputs) in alike {
        let full = full_weight(units.iter().flat_map(|(_, weights)| inputs.iter().map(|&input| weights[input])));
        inputs.iter().for_each(|&input| fulls[input] = full);
        words.push(format!("{} for {}", number(full), text(name)));
    }
    (fulls, words.join(", "))
}

/// Squares, gathered into one path for each sign.
#[derive(Default)]
struct Squares([String; 2]);

impl Squares {
    /// Adds a weight, given as a fraction of the weight that fills a square.
    fn add(&mut self, (x, y): (usize, usize), share: f32) {
        let side = (CELL - 1) as f32 * share.abs().min(1.0).sqrt();
        let inset = (CELL as f32 - side) / 2.0;
        let (x, y) = (x as f32 + inset, y as f32 + inset);
        self.0[usize::from(share < 0.0)] += &format!("M{x:.1} {y:.1}h{side:.1}v{side:.1}h-{side:.1}z");
    }

    fn paths(self) -> String {
        let [plus, minus] = self.0;
        format!("<path class='plus' d='{plus}'/><path class='minus' d='{minus}'/>")
    }
}

fn first_layer(network: &Network, block: &WeightMatrix, names: &[String]) -> String {
    let units = network.weights[block.weights()].chunks_exact(block.inputs + 1).take(MOST_WEIGHTS / block.inputs);
    let units: Vec<(usize, &[f32])> = (block.first_unit + 1..).zip(units).collect();
    let panels = panels(names);
    let (fulls, scale) = full_weights(&panels, &units, block.inputs);
    let (first, last) = (block.first_unit + 1, block.first_unit + block.units);
    let drawn =
        if units.len() < block.units { format!(", of which the first {} are drawn", units.len()) } else { "".into() };
    let mut body =
        format!("<details{}><summary>Units {first} to {last}{drawn}</summary>", if first == 1 { " open" } else { "" });
    body += &format!("<p>A full square is at least {scale}.</p>");
    let mut rest = panels.as_slice();
    while !rest.is_empty() {
        let mut right = MARGIN;
        let fitting = rest.iter().take_while(|panel| {
            right += panel.width();
            right <= WIDTH
        });
        let (band, later) = rest.split_at(fitting.count().max(1));
        body += &draw_band(band, block.first_input, &units, &fulls);
        rest = later;
    }
    body + &strongest(&units, names) + "</details>"
}

/// Some panels side by side, with a row for each unit.
fn draw_band(panels: &[Panel], first_input: usize, units: &[(usize, &[f32])], fulls: &[f32]) -> String {
    const TITLES: usize = 38;
    let height = panels.iter().map(Panel::height).max().unwrap_or(0);
    let top = |row: usize| TITLES + row * height;
    let mut body = each(units.iter().enumerate(), |(row, (unit, _))| {
        format!("<text y='{}'>unit {unit}</text>", top(row) + height / 2 - 6)
    });
    let (mut left, mut squares) = (MARGIN, Squares::default());
    for panel in panels {
        let id = first_input + panel.cells[0].2;
        body += &format!("<defs><g id='frame{id}'>{}</g></defs>", panel.frame());
        body += &each((1..).zip(&panel.title), |(line, words)| {
            format!(
                "<text x='{}' y='{}' font-size='11'>{}</text>",
                left + Panel::room(&panel.rows),
                14 * line,
                text(words)
            )
        });
        for (row, (_, weights)) in units.iter().enumerate() {
            body += &format!("<use href='#frame{id}' x='{left}' y='{}'/>", top(row));
            for &(cell_row, cell_column, input) in &panel.cells {
                let (x, y) = panel.corner(cell_row, cell_column);
                squares.add((left + x, top(row) + y), weights[input] / fulls[input]);
            }
        }
        left += panel.width();
    }
    svg(left, top(units.len()), "Hinton diagram of the first hidden layer", &(body + &squares.paths()))
}

fn strongest(units: &[(usize, &[f32])], names: &[String]) -> String {
    let rows = units.iter().map(|(unit, weights)| {
        let mut inputs: Vec<(&String, f32)> = names.iter().zip(weights.iter().copied()).collect();
        inputs.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        let largest = inputs
            .iter()
            .take(4)
            .map(|(name, weight)| format!("{} <span class='soft'>{}</span>", text(name), number(*weight)));
        vec![format!("unit {unit}"), number(weights[names.len()]), largest.collect::<Vec<_>>().join(", ")]
    });
    table("words", &["Unit", "Bias", "Largest weights"], rows)
}

/// A fully connected layer, with a row for each unit.
fn dense(network: &Network, block: &WeightMatrix, name: impl Fn(usize) -> String) -> String {
    const LEFT: usize = 180;
    const PITCH: usize = CELL + 2;
    let weights = &network.weights[block.weights()];
    let (full, mut squares) = (full_weight(weights.iter().copied()), Squares::default());
    let left = |input: usize| LEFT + input * PITCH + if input == block.inputs { CELL / 2 } else { 0 };
    let mut body = each(0..=block.inputs, |input| {
        let label = if input == block.inputs { "bias".into() } else { (input + 1).to_string() };
        format!("<text class='tiny' x='{}' y='10' text-anchor='middle'>{label}</text>", left(input) + CELL / 2)
    });
    for (unit, weights) in weights.chunks_exact(block.inputs + 1).enumerate() {
        let (y, width) = ((unit + 1) * PITCH, block.inputs * PITCH - 2);
        body += &format!(
            "<text x='{LEFT}' y='{y}' dx='-8' dy='10' text-anchor='end'>{}</text>\
             <rect class='frame' x='{LEFT}' y='{y}' width='{width}' height='{CELL}'/>",
            text(&shortened(&name(unit), 20))
        );
        weights.iter().enumerate().for_each(|(input, &weight)| squares.add((left(input), y), weight / full));
    }
    let picture =
        svg(left(block.inputs) + 2 * CELL, (block.units + 1) * PITCH + 2, "Hinton diagram", &(body + &squares.paths()));
    format!("{picture}<p>A full square is at least {}.</p>", number(full))
}
