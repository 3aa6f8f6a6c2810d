//! The SIMD back end.

pub(crate) mod box_sum;
mod cells;
mod edge_aware;
pub(crate) mod filter;
mod folded;
mod forward;
pub mod glcm;
mod gradient;
pub(crate) mod head;
pub(crate) mod histogram_terms;
pub(crate) mod levels;
mod lookups;
pub(crate) mod math;
mod mean_field;
mod mirrored;
mod positions;
mod posteriors;
pub(crate) mod product;
pub(crate) mod scores;
pub(crate) mod segmenter;
mod training;
pub(crate) mod transpose;
mod upsample;

use fearless_simd::Level as InstructionSet;
use ndarray::Array3;

use super::{Backend, Batch, Extraction, Kernel, Plan, Segmented, Trainer};
use crate::Result;

/// The CPU, at one instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    instruction_set: InstructionSet,
}

impl Cpu {
    /// The best instruction set that this processor has. `TEXSEG_SIMD=avx2` and the like ask for a lesser one.
    pub fn best() -> Self {
        let all = Self::all();
        let wanted = std::env::var("TEXSEG_SIMD").unwrap_or_default();
        all.iter().copied().find(|cpu| cpu.instruction_set_name().eq_ignore_ascii_case(&wanted)).unwrap_or(all[0])
    }

    /// Every instruction set that this processor has, best first.
    pub fn all() -> Vec<Self> {
        let best = InstructionSet::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let levels = [
            best.as_avx512().map(InstructionSet::Avx512),
            best.as_avx2().map(InstructionSet::Avx2),
            best.as_sse4_2().map(InstructionSet::Sse4_2),
            Some(InstructionSet::baseline()),
        ];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(|instruction_set| Self { instruction_set }).collect()
    }

    /// The token that kernels dispatch on.
    pub fn instruction_set(self) -> InstructionSet {
        self.instruction_set
    }

    /// The instruction set's name.
    pub fn instruction_set_name(self) -> &'static str {
        match self.instruction_set {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            InstructionSet::Avx512(_) => "AVX512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            InstructionSet::Avx2(_) => "AVX2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            InstructionSet::Sse4_2(_) => "SSE4.2",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon(_) => "NEON",
            _ => "baseline",
        }
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        format!("CPU ({})", self.instruction_set_name())
    }

    fn segmenter(&self, plan: &Plan) -> Result<Box<dyn Kernel<Segmented>>> {
        Ok(Box::new(segmenter::Segmenter::new(self.instruction_set, plan)))
    }

    fn extractor(&self, extraction: &Extraction) -> Result<Box<dyn Kernel<Array3<f32>>>> {
        Ok(Box::new(glcm::Extractor { instruction_set: self.instruction_set, extraction: extraction.clone() }))
    }

    fn trainer<'a>(&self, batch: &'a Batch<'a>) -> Result<Box<dyn Trainer + 'a>> {
        Ok(Box::new(training::CpuTrainer::new(self.instruction_set, batch)))
    }
}
