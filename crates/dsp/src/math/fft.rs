//! The real FFT of size `N`, by `rustfft`'s complex FFT of size `M = N/2`.
//!
//! The even and odd samples are the real and imaginary parts of a sequence with the spectrum `Z`. With
//! `S = Z[k] + Z*[M−k]`, `D = Z[k] − Z*[M−k]` and `w = e^(−2πjk/N)`, the real signal's spectrum is
//! `X[k] = (S − j·w·D)/2` and `X*[M−k] = (S + j·w·D)/2`. The inverse has the same form.

use std::f64::consts::TAU;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::FftPlanner;

use super::complex::Complex;
use super::instructions::InstructionSet;
use super::vector::{AlignedBuffer, LANES};

/// Complex bins, with the real and imaginary parts in separate buffers.
#[derive(Clone)]
pub struct Spectrum {
    real: AlignedBuffer,
    imaginary: AlignedBuffer,
}

impl Spectrum {
    pub fn new(bin_count: usize) -> Self {
        Self {
            real: AlignedBuffer::new(bin_count),
            imaginary: AlignedBuffer::new(bin_count),
        }
    }

    pub fn bin(&self, index: usize) -> Complex32 {
        Complex32::new(self.real[index], self.imaginary[index])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, vector: usize) -> Complex<S> {
        Complex {
            re: self.real.load(simd, vector),
            im: self.imaginary.load(simd, vector),
        }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: usize, bins: Complex<S>) {
        self.real.store(vector, bins.re);
        self.imaginary.store(vector, bins.im);
    }
}

/// An unnormalised real FFT of one size, with its time-domain buffer.
pub struct Fft {
    pub samples: AlignedBuffer,
    forward: Arc<dyn rustfft::Fft<f32>>,
    inverse: Arc<dyn rustfft::Fft<f32>>,
    /// `Z[0..=M]`, interleaved, where `Z[M] = Z[0]`.
    packed: AlignedBuffer,
    scratch: AlignedBuffer,
    /// The cosine and sine of `2πk/N`, for `k` up to `M/2`.
    twiddles: Spectrum,
    simd_level: Level,
}

impl Fft {
    pub fn new(size: usize) -> Self {
        debug_assert!(size.is_multiple_of(LANES) && size > 2 * LANES);
        let mut planner = FftPlanner::new();
        let forward = planner.plan_fft_forward(size / 2);
        let inverse = planner.plan_fft_inverse(size / 2);
        let scratch_length = forward
            .get_outofplace_scratch_len()
            .max(inverse.get_outofplace_scratch_len());
        let tabulate = |function: fn(f64) -> f64| {
            let twiddle_count = (size / 4 + 1).next_multiple_of(LANES);
            AlignedBuffer::from_fn(twiddle_count, |bin| {
                function(TAU * bin as f64 / size as f64) as f32
            })
        };
        Self {
            samples: AlignedBuffer::new(size),
            forward,
            inverse,
            packed: AlignedBuffer::new(size + 2),
            scratch: AlignedBuffer::new(2 * scratch_length),
            twiddles: Spectrum {
                real: tabulate(f64::cos),
                imaginary: tabulate(f64::sin),
            },
            simd_level: InstructionSet::Avx2.level(),
        }
    }

    /// Transforms `self.samples`, whose contents are unspecified afterwards.
    pub fn forward(&mut self, spectrum: &mut Spectrum) {
        let size = self.samples.len();
        self.forward.process_outofplace_with_scratch(
            as_complex(&mut self.samples),
            as_complex(&mut self.packed[..size]),
            as_complex(&mut self.scratch),
        );
        self.packed.copy_within(..2, size);
        dispatch!(self.simd_level, simd => unpack_spectrum(simd, &self.twiddles, &self.packed[..size + 2], spectrum));
    }

    /// Writes `self.samples`. The imaginary parts of the first and last bins are ignored.
    pub fn inverse(&mut self, spectrum: &Spectrum) {
        let size = self.samples.len();
        dispatch!(self.simd_level, simd => pack_spectrum(simd, &self.twiddles, spectrum, &mut self.packed[..size + 2]));
        let (dc, nyquist) = (spectrum.real[0], spectrum.real[size / 2]);
        self.packed[..2].copy_from_slice(&[dc + nyquist, dc - nyquist]);
        self.inverse.process_outofplace_with_scratch(
            as_complex(&mut self.packed[..size]),
            as_complex(&mut self.samples),
            as_complex(&mut self.scratch),
        );
    }
}

fn as_complex(values: &mut [f32]) -> &mut [Complex32] {
    bytemuck::cast_slice_mut(values)
}

/// The real and imaginary parts of consecutive bins, in vectors of the native width.
type ComplexVector<S> = (<S as Simd>::f32s, <S as Simd>::f32s);

/// Computes `X` from `Z`, from both ends toward the middle.
#[simd]
fn unpack_spectrum<S: Simd>(simd: S, twiddles: &Spectrum, packed: &[f32], spectrum: &mut Spectrum) {
    let (width, bin_count) = (S::f32s::LEN, packed.len() / 2);
    let real = &mut spectrum.real[..bin_count];
    let imaginary = &mut spectrum.imaginary[..bin_count];
    for low in (0..bin_count.div_ceil(2)).step_by(width) {
        let high = bin_count - width - low;
        let (cosine, sine) = load_split(simd, &twiddles.real, &twiddles.imaginary, low);
        let (lower, upper) = apply_butterfly::<S>(
            load_interleaved(simd, packed, low),
            reverse_bins::<S>(load_interleaved(simd, packed, high)),
            (cosine, sine),
        );
        for (index, bins) in [(low, lower), (high, reverse_bins::<S>(upper))] {
            (bins.0 * 0.5).store_slice(&mut real[index..][..width]);
            (bins.1 * 0.5).store_slice(&mut imaginary[index..][..width]);
        }
    }
}

/// Computes `2·Z` from `X`.
#[simd]
fn pack_spectrum<S: Simd>(simd: S, twiddles: &Spectrum, spectrum: &Spectrum, packed: &mut [f32]) {
    let (width, bin_count) = (S::f32s::LEN, packed.len() / 2);
    let (real, imaginary) = (
        &spectrum.real[..bin_count],
        &spectrum.imaginary[..bin_count],
    );
    for low in (0..bin_count.div_ceil(2)).step_by(width) {
        let high = bin_count - width - low;
        let (cosine, sine) = load_split(simd, &twiddles.real, &twiddles.imaginary, low);
        let (lower, upper) = apply_butterfly::<S>(
            load_split(simd, real, imaginary, low),
            reverse_bins::<S>(load_split(simd, real, imaginary, high)),
            (-cosine, sine),
        );
        for (index, bins) in [(low, lower), (high, reverse_bins::<S>(upper))] {
            let (first, second) = bins.0.interleave(bins.1);
            let values = &mut packed[2 * index..][..2 * width];
            first.store_slice(&mut values[..width]);
            second.store_slice(&mut values[width..]);
        }
    }
}

/// Returns `S − j·w·D` and `(S + j·w·D)*` for the bins `k` and `M−k`, where `w = cosine − j·sine`.
#[inline(always)]
fn apply_butterfly<S: Simd>(
    lower: ComplexVector<S>,
    upper: ComplexVector<S>,
    (cosine, sine): ComplexVector<S>,
) -> (ComplexVector<S>, ComplexVector<S>) {
    let sum = (lower.0 + upper.0, lower.1 - upper.1);
    let difference = (lower.0 - upper.0, lower.1 + upper.1);
    let rotated = (
        sine.mul_sub(difference.0, cosine * difference.1),
        cosine.mul_add(difference.0, sine * difference.1),
    );
    (
        (sum.0 - rotated.0, sum.1 - rotated.1),
        (sum.0 + rotated.0, -sum.1 - rotated.1),
    )
}

#[inline(always)]
fn reverse_bins<S: Simd>(bins: ComplexVector<S>) -> ComplexVector<S> {
    (bins.0.reverse(), bins.1.reverse())
}

#[inline(always)]
fn load_split<S: Simd>(simd: S, real: &[f32], imaginary: &[f32], index: usize) -> ComplexVector<S> {
    (
        S::f32s::from_slice(simd, &real[index..][..S::f32s::LEN]),
        S::f32s::from_slice(simd, &imaginary[index..][..S::f32s::LEN]),
    )
}

#[inline(always)]
fn load_interleaved<S: Simd>(simd: S, values: &[f32], index: usize) -> ComplexVector<S> {
    let (first, second) = values[2 * index..][..2 * S::f32s::LEN].split_at(S::f32s::LEN);
    S::f32s::from_slice(simd, first).deinterleave(S::f32s::from_slice(simd, second))
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn the_transforms_match_the_dft_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for instruction_set in [InstructionSet::Avx2, InstructionSet::Baseline] {
            for size in [64, 96, 176, 1536] {
                let input = AlignedBuffer::from_fn(size, |_| rng.f32() - 0.5);
                let (mut fft, mut spectrum) = (Fft::new(size), Spectrum::new(size / 2 + 1));
                fft.simd_level = instruction_set.level();
                fft.samples.copy_from_slice(&input);
                fft.forward(&mut spectrum);
                for bin in 0..=size / 2 {
                    let terms = input.iter().enumerate().map(|(index, &sample)| {
                        let angle = -TAU * (index * bin) as f64 / size as f64;
                        Complex64::from_polar(sample.into(), angle)
                    });
                    let actual = spectrum.bin(bin);
                    let actual = Complex64::new(actual.re.into(), actual.im.into());
                    let error = (actual - terms.sum::<Complex64>()).norm();
                    assert!(error < 1e-4, "bin {bin} of {size}: error {error}");
                }
                fft.inverse(&spectrum);
                for (actual, expected) in fft.samples.iter().zip(&*input) {
                    assert!(
                        (actual / size as f32 - expected).abs() < 1e-6,
                        "size {size}"
                    );
                }
            }
        }
    }
}
