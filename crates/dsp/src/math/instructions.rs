//! A limit on the SIMD instruction set, to test and benchmark other processors' code paths.

use fearless_simd::Level;

/// The widest instruction set to use. The FFT selects its own, which is at most AVX2.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum InstructionSet {
    /// The widest that this processor supports.
    Widest,
    /// The widest other than AVX-512.
    Avx2,
    /// The instructions that every processor of this architecture supports.
    Baseline,
}

impl InstructionSet {
    pub(crate) fn level(self) -> Level {
        let widest = Level::new();
        match self {
            Self::Baseline => Level::baseline(),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => widest.as_avx2().map_or(widest, Level::Avx2),
            _ => widest,
        }
    }
}
