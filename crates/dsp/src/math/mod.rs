//! SIMD arithmetic and transforms.

pub mod complex;
pub mod cosine;
pub mod fft;
pub mod instructions;
pub mod vector;
