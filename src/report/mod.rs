//! Self-contained HTML reports, and summaries in plain text.
//!
//! A page is one file with its pictures as inline SVG. It has no script and loads nothing.

mod areas;
mod bench;
mod chart;
mod comparison;
mod confusion;
mod constraints;
mod hinton;
mod html;
mod model;
mod plain;
mod summary;
mod tree;

pub use areas::{areas_page, areas_text};
pub use bench::{bench_page, bench_text};
pub use chart::{Chart, Series, charts_page};
pub use comparison::{comparison_page, comparison_text};
pub use confusion::{evaluation_page, evaluation_text};
pub use model::ModelReport;
pub use plain::{aligned, is_unprintable, number, one_line, percent, printable};

pub use crate::model::Fact;
