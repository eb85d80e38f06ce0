//! Complex arithmetic on 16 values at a time.

use fearless_simd::prelude::*;

use crate::math::vector::{LANES, Vector, splat};

/// A stored [`Complex`]: the real parts, then the imaginary parts, so that a load needs no shuffle.
pub type ComplexBlock = [[f32; LANES]; 2];

#[derive(Clone, Copy)]
pub struct Complex<S: Simd> {
    pub re: Vector<S>,
    pub im: Vector<S>,
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn new((re, im): (Vector<S>, Vector<S>)) -> Self {
        Self { re, im }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::new((splat(simd, 0.0), splat(simd, 0.0)))
    }

    #[inline(always)]
    pub fn load(simd: S, [re, im]: &ComplexBlock) -> Self {
        Self::new((
            Vector::load_array_ref(simd, re),
            Vector::load_array_ref(simd, im),
        ))
    }

    #[inline(always)]
    pub fn store(self, [re, im]: &mut ComplexBlock) {
        self.re.store_array(re);
        self.im.store_array(im);
    }

    #[inline(always)]
    pub fn power(self) -> Vector<S> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    /// `|self|² + floor`
    #[inline(always)]
    pub fn power_with_floor(self, floor: f32) -> Vector<S> {
        self.re.mul_add(self.re, self.im.mul_add(self.im, floor))
    }

    #[inline(always)]
    pub fn scale(self, factor: Vector<S>) -> Self {
        Self::new((self.re * factor, self.im * factor))
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        Self::new((self.re + other.re, self.im + other.im))
    }

    #[inline(always)]
    pub fn subtract(self, other: Self) -> Self {
        Self::new((self.re - other.re, self.im - other.im))
    }

    #[inline(always)]
    pub fn multiply(self, other: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im * other.im),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }

    /// `self·conj(other)`
    #[inline(always)]
    pub fn multiply_conjugate(self, other: Self) -> Self {
        Self {
            re: self.re.mul_add(other.re, self.im * other.im),
            im: self.im.mul_sub(other.re, self.re * other.im),
        }
    }

    /// `self + a·factor`
    #[inline(always)]
    pub fn add_scaled(self, a: Self, factor: Vector<S>) -> Self {
        Self::new((a.re.mul_add(factor, self.re), a.im.mul_add(factor, self.im)))
    }

    /// `self + a·b`
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        Self {
            re: a.re.mul_add(b.re, (-a.im).mul_add(b.im, self.re)),
            im: a.re.mul_add(b.im, a.im.mul_add(b.re, self.im)),
        }
    }

    /// `self + a·conj(b)`
    #[inline(always)]
    pub fn add_conjugate_product(self, a: Self, b: Self) -> Self {
        self.add_product(a, Self::new((b.re, -b.im)))
    }
}
