//! `texseg bench`.

use std::path::{Path, PathBuf};

use super::session::Session;
use crate::bench::{self, BenchOptions};
use crate::report::{bench_page, bench_text};
use crate::{Error, Result};

/// Check the GPU against the CPU and time both, on a generated scene
#[derive(clap::Args)]
#[command(after_help = "Examples:
  texseg bench --report speed.html
  texseg bench --quick
  texseg bench --jobs default,equalized --device gpu --json")]
pub struct Bench {
    /// Time only the main jobs at a small size, and only roughly
    #[arg(long)]
    quick: bool,
    /// Run only the jobs with these names
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    jobs: Vec<String>,
    /// Also write the results as a page that can be shared
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Time nothing, and write the final WGSL of every kind of shader into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["quick", "jobs", "report"])]
    write_shaders: Option<PathBuf>,
}

impl Bench {
    pub fn run(self, session: &Session) -> Result<()> {
        if let Some(folder) = &self.write_shaders {
            return write_shaders(session, folder);
        }
        let page = self.report.as_ref().map(|path| session.claim(path, &[])).transpose()?;
        let report = bench::run(&session.engine, &BenchOptions { quick: self.quick, jobs: self.jobs })?;
        page.map(|page| page.write(bench_page(&report))).transpose()?;
        session.print(&report, || bench_text(&report))?;
        let wrong = Vec::from_iter(report.disagreements().map(|check| check.job));
        if wrong.is_empty() { Ok(()) } else { Err(Error::device(format!("the GPU is wrong on: {}", wrong.join(", ")))) }
    }
}

/// Each file is named `NUMBER-NAME.ENTRY.wgsl`, where `ENTRY` is the function that the shader starts at.
fn write_shaders(session: &Session, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let mut paths = Vec::new();
    for (number, shader) in bench::final_shaders(&session.engine)?.into_iter().enumerate() {
        paths.push(folder.join(format!("{number:02}-{}.{}.wgsl", shader.name, shader.entry)));
        session.claim(&paths[number], &[])?.write(shader.text)?;
    }
    session.print(&paths, || format!("Wrote {} shaders into {}", paths.len(), folder.display()))
}
