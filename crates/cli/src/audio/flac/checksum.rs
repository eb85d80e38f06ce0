//! The MD5 checksum in STREAMINFO.

use md5::{Digest, Md5};

use crate::audio::pcm::pack_integers;

/// The MD5 of the interleaved samples, each as the fewest little-endian bytes that hold it.
pub struct SampleChecksum {
    md5: Md5,
    bytes_per_sample: usize,
    bytes: Vec<u8>,
}

impl SampleChecksum {
    pub fn new(bits_per_sample: u32) -> Self {
        Self {
            md5: Md5::new(),
            bytes_per_sample: bits_per_sample.div_ceil(8) as usize,
            bytes: Vec::new(),
        }
    }

    pub fn add_samples(&mut self, interleaved: &[i32]) {
        pack_integers(
            interleaved,
            self.bytes_per_sample,
            &mut self.bytes,
            |sample| sample,
        );
        self.md5.update(&self.bytes);
    }

    pub fn compute_digest(&self) -> [u8; 16] {
        self.md5.clone().finalize().into()
    }
}
