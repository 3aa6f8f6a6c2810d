//! The SIMD back end.

pub(crate) mod box_sum;
mod cells;
pub mod counts;
mod edge_aware;
mod field;
pub(crate) mod filter;
mod folded;
mod forward;
mod gradient;
pub(crate) mod head;
pub(crate) mod levels;
mod lookups;
pub(crate) mod math;
mod positions;
mod posteriors;
pub(crate) mod product;
pub(crate) mod scores;
pub(crate) mod segmenter;
pub(crate) mod tallies;
mod training;
pub(crate) mod transpose;
mod upsample;

use fearless_simd::Level;
use ndarray::Array3;

use super::{Backend, Batch, Extraction, Kernel, Plan, Segmented, Trainer};
use crate::Result;

/// The CPU, at one instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    level: Level,
}

impl Cpu {
    /// The best instruction set that this processor has. `TEXSEG_SIMD=avx2` and the like ask for a lesser one.
    pub fn best() -> Self {
        let all = Self::all();
        let wanted = std::env::var("TEXSEG_SIMD").unwrap_or_default();
        all.iter().copied().find(|cpu| cpu.instruction_set().eq_ignore_ascii_case(&wanted)).unwrap_or(all[0])
    }

    /// Every instruction set that this processor has, best first.
    pub fn all() -> Vec<Self> {
        let best = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            Some(Level::baseline()),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(|level| Self { level }).collect()
    }

    /// The token that kernels dispatch on.
    pub fn level(self) -> Level {
        self.level
    }

    /// The instruction set's name.
    pub fn instruction_set(self) -> &'static str {
        match self.level {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "AVX512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "AVX2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "SSE4.2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "NEON",
            _ => "baseline",
        }
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        format!("CPU ({})", self.instruction_set())
    }

    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        Ok(Box::new(segmenter::Segmenter::new(self.level, plan)))
    }

    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>> {
        Ok(Box::new(counts::Extractor { level: self.level, extraction: extraction.clone() }))
    }

    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>> {
        Ok(Box::new(training::CpuTrainer::new(self.level, batch)))
    }
}
