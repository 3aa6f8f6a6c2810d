//! Writes measured figures into the tables of `docs/papers.md`.
//!
//! A table follows a line `<!-- table: NAME -->`. A cell is found by the first cell of its row and the heading of its
//! column, so a figure cannot land in another's place. Where a cell is `**ours** / the paper's`, only ours is replaced.

use std::path::PathBuf;

use crate::experiments::Result;

pub struct Page {
    path: PathBuf,
    lines: Vec<String>,
}

fn cells(line: &str) -> Vec<&str> {
    line.trim().trim_matches('|').split('|').map(str::trim).collect()
}

impl Page {
    pub fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { lines: std::fs::read_to_string(&path)?.lines().map(String::from).collect(), path })
    }

    /// Prints `figure`, and puts it in its cell. Backticks in the row's label and the heading are ignored.
    pub fn set(&mut self, table: &str, row: &str, column: &str, figure: &str) -> Result<()> {
        println!("{table}: {row}: {column}: {figure}");
        let missing = || format!("{}: the table {table} has no cell for {row} and {column}", self.path.display());
        let marker = format!("<!-- table: {table} -->");
        let head = 1 + self.lines.iter().position(|line| *line == marker).ok_or_else(missing)?;
        let is = |cell: &str, label: &str| cell.replace('`', "") == label;
        let across = cells(&self.lines[head]).iter().position(|cell| is(cell, column)).ok_or_else(missing)?;
        let mut rows = self.lines[head..].iter().take_while(|line| line.starts_with('|'));
        let down = head + rows.position(|line| is(cells(line)[0], row)).ok_or_else(missing)?;
        let mut cells = cells(&self.lines[down]);
        let cell =
            cells[across].split_once(" / ").map_or(figure.to_owned(), |(_, theirs)| format!("**{figure}** / {theirs}"));
        cells[across] = &cell;
        self.lines[down] = format!("| {} |", cells.join(" | "));
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        Ok(std::fs::write(&self.path, self.lines.join("\n") + "\n")?)
    }
}
