//! Aligned buffers and elementary functions on 16-lane vectors, generic over the instruction set.

use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, prelude::*, u32x16};

pub const LANES: usize = 16;
pub type Vector<S> = f32x16<S>;

/// 10·log₁₀ 2: converts log₂ of a power to decibels.
pub const DB_PER_POWER_DOUBLING: f32 = 3.0103;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Block([f32; LANES]);

/// An array of floats, aligned and padded to whole vectors.
#[derive(Clone)]
pub struct AlignedBuffer(Box<[Block]>);

impl AlignedBuffer {
    pub fn new(len: usize) -> Self {
        Self(vec![Block::zeroed(); len.div_ceil(LANES)].into())
    }

    pub fn from_fn(len: usize, mut compute_value: impl FnMut(usize) -> f32) -> Self {
        let mut buffer = Self::new(len);
        buffer[..len]
            .iter_mut()
            .enumerate()
            .for_each(|(index, element)| *element = compute_value(index));
        buffer
    }

    #[inline(always)]
    pub fn vectors(&self) -> Range<usize> {
        0..self.0.len()
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, vector: usize) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0[vector].0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: usize, value: Vector<S>) {
        value.store_array(&mut self.0[vector].0);
    }
}

impl Deref for AlignedBuffer {
    type Target = [f32];
    #[inline(always)]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for AlignedBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// An array of 32-bit integers, with the alignment and padding of [`AlignedBuffer`].
#[derive(Clone)]
pub struct AlignedWords(Box<[Block]>);

impl AlignedWords {
    pub fn new(len: usize) -> Self {
        Self(vec![Block::zeroed(); len.div_ceil(LANES)].into())
    }
}

impl Deref for AlignedWords {
    type Target = [u32];
    #[inline(always)]
    fn deref(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for AlignedWords {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f32) -> Vector<S> {
    Vector::splat(simd, value)
}

/// Loads 16 values from any `index`, without an alignment requirement.
#[inline(always)]
pub fn load_unaligned<S: Simd>(simd: S, values: &[f32], index: usize) -> Vector<S> {
    Vector::from_slice(simd, &values[index..index + LANES])
}

/// Each lane's mean of `TAPS` values that are `STRIDE` apart and centred on `index` plus the lane.
#[inline(always)]
pub fn compute_moving_average<S: Simd, const TAPS: usize, const STRIDE: usize>(
    simd: S,
    values: &[f32],
    index: usize,
) -> Vector<S> {
    // One bounds check serves all taps.
    let window = &values[index - TAPS / 2 * STRIDE..][..(TAPS - 1) * STRIDE + LANES];
    let mut sum = load_unaligned(simd, window, 0);
    for tap in 1..TAPS {
        sum += load_unaligned(simd, window, tap * STRIDE);
    }
    sum * (1.0 / TAPS as f32)
}

/// The element index of each lane of the vector at index `vector`.
#[inline(always)]
pub fn lane_indices<S: Simd>(simd: S, vector: usize) -> Vector<S> {
    Vector::from_fn(simd, |lane| lane as f32) + (vector * LANES) as f32
}

/// Linear interpolation: `from + fraction · (to − from)`.
#[inline(always)]
pub fn lerp<S: Simd>(
    from: Vector<S>,
    to: Vector<S>,
    fraction: impl SimdInto<Vector<S>, S>,
) -> Vector<S> {
    (to - from).mul_add(fraction, from)
}

/// The recurrence `y[n] = x[n] + feedback · y[n−1]` over the lanes of a vector, as a parallel scan.
#[derive(Clone, Copy)]
pub struct PrefixSum([Block; 4]);

impl PrefixSum {
    pub fn new(feedback: f32) -> Self {
        Self([1, 2, 4, 8].map(|step| {
            Block(std::array::from_fn(|lane| {
                f32::from(lane as i32 >= step) * feedback.powi(step)
            }))
        }))
    }

    /// Rotates and multiplies by zero, because a shift that inserts zeros is slow on AMD processors.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, mut x: Vector<S>) -> Vector<S> {
        let [weights_1, weights_2, weights_4, weights_8] = &self.0;
        x = x.slide::<15>(x).mul_add(weights_1.0, x);
        x = x.slide::<14>(x).mul_add(weights_2.0, x);
        x = x.slide::<12>(x).mul_add(weights_4.0, x);
        x.slide::<8>(x).mul_add(weights_8.0, x)
    }
}

/// Horner's method. `coefficients` are in ascending order of degree.
#[inline(always)]
pub fn evaluate_polynomial<S: Simd, const N: usize>(
    x: Vector<S>,
    coefficients: [f32; N],
) -> Vector<S> {
    let mut sum = splat(x.simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// For positive normal numbers, with an absolute error below 2·10⁻⁵.
#[inline(always)]
pub fn log2<S: Simd>(x: Vector<S>) -> Vector<S> {
    let bits: u32x16<S> = x.to_bits();
    // Or-ing a small integer into 2²³ converts it to a float.
    let exponent = Vector::from_bits((bits >> 23) | 0x4b00_0000) - 8_388_735.0;
    let fraction = Vector::from_bits((bits & 0x007f_ffff) | 0x3f80_0000) - 1.0;
    evaluate_polynomial(fraction, LOG2_COEFFICIENTS).mul_add(fraction, exponent)
}

/// For `x` from -120 to 120, with a relative error below 5·10⁻⁶, and exact for integers.
#[inline(always)]
pub fn exp2<S: Simd>(x: Vector<S>) -> Vector<S> {
    // Adding 1.5·2²³ rounds to an integer, which is then in the low mantissa bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let rounded = x + ROUNDING_OFFSET;
    let power = evaluate_polynomial(x - (rounded - ROUNDING_OFFSET), EXP2_COEFFICIENTS);
    Vector::from_bits(power.to_bits() + (rounded.to_bits() << 23))
}

/// `1 / (1 + e^-x)`, bounded below by 2⁻³⁰ so that products with it do not become denormal.
#[inline(always)]
pub fn sigmoid<S: Simd>(x: Vector<S>) -> Vector<S> {
    (exp2((x * -std::f32::consts::LOG2_E).max(-30.0).min(30.0)) + 1.0).recip()
}

#[inline(always)]
pub fn tanh<S: Simd>(x: Vector<S>) -> Vector<S> {
    sigmoid(x + x).mul_add(2.0, -1.0)
}

pub fn db_to_power(db: f32) -> f32 {
    (db / DB_PER_POWER_DOUBLING).exp2()
}

pub fn power_to_db(power: f32) -> f32 {
    10.0 * power.log10()
}

/// Minimax fit of `log2(1 + x) / x` from 0 to 1.
const LOG2_COEFFICIENTS: [f32; 5] = [1.44197, -0.709659, 0.417584, -0.196254, 0.0463782];
/// Minimax fit of `2^x` from -0.5 to 0.5.
const EXP2_COEFFICIENTS: [f32; 5] = [1.0, 0.693124, 0.240241, 0.0559066, 0.00958283];
