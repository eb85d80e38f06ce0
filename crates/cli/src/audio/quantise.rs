//! Float-to-integer conversion: TPDF dither, rounding and clipping.

use fearless_simd::{Level, dispatch};

/// Above this bit depth, the quantisation error is far below any recording's noise floor.
const MAX_DITHERED_BITS: u32 = 16;
/// Adding this leaves the nearest integer in the low mantissa bits of the sum. Unlike `quantise_samples`, the
/// addition vectorises on every target.
const ROUNDING_BIAS: f64 = 1.5 * (1u64 << 52) as f64;

pub struct Quantiser {
    bits: u32,
    rng: fastrand::Rng,
    /// Two random bytes per sample, whose difference has a triangular distribution.
    dither_bytes: Vec<[u8; 2]>,
    integers: Vec<i32>,
    pub clipped_count: u64,
}

impl Quantiser {
    pub fn new(bits: u32) -> Self {
        // A fixed seed makes the output deterministic.
        let rng = fastrand::Rng::with_seed(1);
        Self {
            bits,
            rng,
            dither_bytes: Vec::new(),
            integers: Vec::new(),
            clipped_count: 0,
        }
    }

    pub fn quantise_samples<T: Copy + Into<f64>>(&mut self, samples: &[T]) -> &[i32] {
        self.dither_bytes.resize(samples.len(), [0; 2]);
        if self.bits <= MAX_DITHERED_BITS {
            self.rng.fill(self.dither_bytes.as_flattened_mut());
        }
        let scale = f64::from(1u32 << (self.bits - 1));
        self.integers.resize(samples.len(), 0);
        self.clipped_count += dispatch!(Level::new(), _ => round_samples(samples, &self.dither_bytes, scale, &mut self.integers));
        &self.integers
    }
}

/// Returns the number of clipped samples. Inlined, so that it uses the caller's instruction set.
#[inline(always)]
fn round_samples<T: Copy + Into<f64>>(
    samples: &[T],
    dither_bytes: &[[u8; 2]],
    scale: f64,
    integers: &mut [i32],
) -> u64 {
    let (min, max, mut clipped_count) = (-scale, scale - 1.0, 0);
    for ((integer, &sample), &[a, b]) in integers.iter_mut().zip(samples).zip(dither_bytes) {
        let scaled = sample.into() * scale;
        let nearest = (scaled + ROUNDING_BIAS) - ROUNDING_BIAS;
        clipped_count += u64::from((nearest < min) | (nearest > max));
        // An exactly representable sample is not dithered, so silence and bypass stay bit-exact.
        let dither = f64::from(i32::from(a) - i32::from(b)) / 256.0;
        let dithered = scaled + if nearest == scaled { 0.0 } else { dither };
        // Unlike `f64::max` and `f64::min`, each of these comparisons is one instruction.
        let floored = if dithered > min { dithered } else { min };
        let clamped = if floored < max { floored } else { max };
        *integer = (clamped + ROUNDING_BIAS).to_bits() as i32;
    }
    clipped_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dither_is_unbiased_with_constant_error_power_below_one_lsb() {
        for level_lsb in [0.1, 0.25, 0.5] {
            let samples = vec![level_lsb as f32 / 32_768.0; 200_000];
            let mut quantiser = Quantiser::new(16);
            let errors = quantiser
                .quantise_samples(&samples)
                .iter()
                .map(|&output| f64::from(output) - level_lsb);
            let mean = errors.clone().sum::<f64>() / 200_000.0;
            let power = errors.map(|error| error * error).sum::<f64>() / 200_000.0;
            assert!(mean.abs() < 0.01, "{level_lsb}: mean {mean}");
            // The variance is 1/6 LSB² from TPDF dither plus 1/12 LSB² from rounding.
            assert!((power - 0.25).abs() < 0.01, "{level_lsb}: power {power}");
        }
    }

    #[test]
    fn out_of_range_samples_are_clipped_and_counted_at_every_bit_depth() {
        for bits in [8, 16, 20, 24, 32] {
            let mut quantiser = Quantiser::new(bits);
            let (min, max) = (i32::MIN >> (32 - bits), i32::MAX >> (32 - bits));
            let output = quantiser.quantise_samples(&[1.5, -1.5, -1.0, 0.0, 900.0]);
            assert_eq!(output, [max, min, min, 0, max]);
            assert_eq!(quantiser.clipped_count, 3);
        }
    }
}
