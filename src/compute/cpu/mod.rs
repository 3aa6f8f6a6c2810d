//! The SIMD back end.

pub(crate) mod box_sum;
pub(crate) mod head;
pub(crate) mod levels;
pub(crate) mod math;
pub(crate) mod product;
pub(crate) mod scores;

use fearless_simd::Level;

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
