//! Expands `*` and `?` in file names, which the shells of Windows leave to each program.

use std::path::{Path, PathBuf};

use glob::MatchOptions;

use crate::{Error, Result};

/// The paths, with each pattern replaced by the files that it matches, in the order of their names.
///
/// A name that exists is taken as it is, so a pattern that a Unix shell has expanded is not expanded twice.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| matches(path)).collect::<Result<Vec<_>>>()?.concat())
}

fn matches(path: &Path) -> Result<Vec<PathBuf>> {
    // The question mark in the prefix of a long Windows path is no wildcard.
    let is_pattern = |text: &&str| text.trim_start_matches(r"\\?\").contains(['*', '?']) && !path.exists();
    let Some(text) = path.to_str().filter(is_pattern) else { return Ok(vec![path.to_owned()]) };
    // Brackets are ordinary letters to Windows, and hidden files such as macOS's `._a.tif` are not images.
    let options =
        MatchOptions { case_sensitive: !cfg!(windows), require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(&text.replace('[', "[[]"), options).map_err(|error| Error::in_file(path, error.msg))?;
    let unreadable =
        |error: glob::GlobError| Error::Io { path: error.path().to_owned(), source: error.into(), named_in: None };
    let found = found.map(|file| file.map_err(unreadable)).collect::<Result<Vec<_>>>()?;
    if found.is_empty() { Err(Error::in_file(path, "no file matches this pattern")) } else { Ok(found) }
}
