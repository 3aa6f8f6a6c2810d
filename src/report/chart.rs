//! Line charts, for learning curves.

use super::html::{colour, each, page, section, svg, swatch, text};

/// Colours that colour-blind readers can also tell apart.
const COLOURS: [[u8; 3]; 8] = [
    [31, 111, 178],
    [217, 98, 43],
    [0, 158, 115],
    [204, 121, 167],
    [230, 159, 0],
    [86, 180, 233],
    [60, 60, 60],
    [140, 109, 49],
];
const WIDTH: usize = 760;
const HEIGHT: usize = 320;

/// Some curves on shared axes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chart {
    /// Its heading.
    pub title: String,
    /// The label of the horizontal axis.
    pub across: String,
    /// The label of the vertical axis.
    pub up: String,
    /// The curves.
    pub series: Vec<Series>,
    /// A horizontal position to mark with a dashed line, and its label.
    pub mark: Option<(f64, String)>,
}

/// One curve.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// Its name.
    pub name: String,
    /// Its points, as x and y. Those that are not finite are left out.
    pub points: Vec<(f64, f64)>,
}

/// A page of charts.
pub fn charts_page(title: &str, charts: &[Chart]) -> String {
    page(title, &[], &each(charts, |chart| chart.section("")))
}

/// The colour of the `index`th curve.
pub(super) fn series_colour(index: usize) -> [u8; 3] {
    COLOURS[index % COLOURS.len()]
}

/// An axis from one round number to another.
pub(super) struct Axis {
    step: f64,
    first: f64,
    steps: usize,
    pixels: (f64, f64),
}

impl Axis {
    /// An axis that spans all the `values`, and is drawn between these two pixel positions.
    pub fn spanning(values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let range = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = range.unwrap_or_default();
        let rough = if high > low { (high - low) / 6.0 } else { 1.0 };
        let decade = 10f64.powf(rough.log10().floor());
        let step = decade * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade >= rough).unwrap_or(10.0);
        let first = (low / step).floor();
        Self { step, first, steps: (((high / step).ceil() - first) as usize).clamp(1, 8), pixels }
    }

    /// The pixel position of a value.
    pub fn place(&self, value: f64) -> f64 {
        self.pixels.0 + (value / self.step - self.first) / self.steps as f64 * (self.pixels.1 - self.pixels.0)
    }

    /// The pixel position and the label of each tick.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (0..=self.steps).map(|tick| (self.first + tick as f64) * self.step);
        values.map(move |value| (self.place(value), format!("{value:.decimals$}")))
    }
}

impl Series {
    fn finite(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().copied().filter(|(x, y)| x.is_finite() && y.is_finite())
    }
}

impl Chart {
    pub(super) fn section(&self, note: &str) -> String {
        let legend = each(self.series.iter().enumerate(), |(index, series)| swatch(series_colour(index), &series.name));
        section(&text(&self.title), note, &format!("<div class='legend'>{legend}</div>{}", self.picture()))
    }

    fn picture(&self) -> String {
        let (left, right, top, bottom) = (70.0, WIDTH as f64 - 30.0, 22.0, HEIGHT as f64 - 44.0);
        let points = || self.series.iter().flat_map(Series::finite);
        let across = Axis::spanning(points().map(|point| point.0), (left, right));
        let up = Axis::spanning(points().map(|point| point.1), (bottom, top));
        let mut body = each(up.ticks(), |(y, label)| {
            format!(
                "<path class='grid' d='M{left} {y:.1}H{right}'/>\
                 <text class='soft' x='{left}' y='{y:.1}' dx='-8' dy='4' text-anchor='end'>{label}</text>"
            )
        });
        body += &each(across.ticks(), |(x, label)| {
            format!("<text class='soft' x='{x:.1}' y='{bottom}' dy='18' text-anchor='middle'>{label}</text>")
        });
        body += &format!(
            "<text x='{}' y='{HEIGHT}' dy='-6' text-anchor='middle'>{}</text>\
             <text transform='translate(14 {}) rotate(-90)' text-anchor='middle'>{}</text>",
            left.midpoint(right),
            text(&self.across),
            top.midpoint(bottom),
            text(&self.up)
        );
        body += &each(&self.mark, |(at, label)| {
            format!(
                "<path class='edge' stroke-dasharray='4 3' d='M{x:.1} {top}V{bottom}'/>\
                 <text x='{x:.1}' y='14' text-anchor='middle'>{}</text>",
                text(label),
                x = across.place(*at)
            )
        });
        body += &each(self.series.iter().enumerate(), |(index, series)| {
            let points = each(series.finite(), |(x, y)| format!("{:.1},{:.1} ", across.place(x), up.place(y)));
            let stroke = colour(series_colour(index));
            format!(
                "<polyline fill='none' stroke='{stroke}' stroke-width='2' stroke-linejoin='round' points='{points}'/>"
            )
        });
        svg(WIDTH, HEIGHT, &text(&self.title), &body)
    }
}
