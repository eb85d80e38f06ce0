//! The weights file. `docs/model.md` gives the format.

use super::matrix::Linear;

const MAGIC: &[u8; 8] = b"QUELLNET";
const VERSION: u32 = 1;
/// In words of 4 bytes. The weights start at a multiple of it, and are read without copying.
const ALIGNMENT: usize = 16;

#[repr(C, align(64))]
pub struct Aligned<T: ?Sized>(pub T);

/// The 32-bit words of a file in `model/`.
macro_rules! embedded {
    ($name:literal) => {{
        static FILE: &$crate::neural::model::Aligned<[u8]> = &$crate::neural::model::Aligned(
            *include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/model/", $name)),
        );
        bytemuck::cast_slice::<u8, f32>(&FILE.0)
    }};
}
pub(crate) use embedded;

/// A cursor over the unread layers of a weights file.
///
/// The files are part of the build, so a shape mismatch is a build defect, and panics.
pub struct Layers {
    shapes: &'static [[u32; 3]],
    values: &'static [f32],
}

impl Layers {
    pub fn new(file: &'static [f32]) -> Self {
        let words: &[u32] = bytemuck::cast_slice(file);
        assert!(
            bytemuck::cast_slice::<u32, u8>(&words[..2]) == MAGIC,
            "not a model file"
        );
        assert_eq!(words[2], VERSION, "the model file's version");
        let header_length = 4 + 3 * words[3] as usize;
        Self {
            shapes: words[4..header_length].as_chunks().0,
            values: &file[header_length.next_multiple_of(ALIGNMENT)..],
        }
    }

    /// The next layer's rows: one of weights for each input, then one of biases for each position.
    pub fn take(&mut self, inputs: usize, positions: usize, outputs: usize) -> &'static [f32] {
        let (shape, rows);
        (shape, self.shapes) = self.shapes.split_at(1);
        let expected = [inputs, positions, outputs].map(|size| size as u32);
        assert_eq!(
            shape[0], expected,
            "a layer's inputs, positions and outputs"
        );
        (rows, self.values) = self.values.split_at((inputs + positions) * outputs);
        rows
    }

    pub fn take_linear(&mut self, inputs: usize, positions: usize, outputs: usize) -> Linear {
        let rows = self.take(inputs, positions, outputs);
        let (weights, biases) = rows.split_at(inputs * outputs);
        Linear {
            weights,
            biases,
            output_size: outputs,
        }
    }

    /// None after the last layer.
    pub fn next_output_size(&self) -> Option<usize> {
        self.shapes.first().map(|shape| shape[2] as usize)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A file with layers of these inputs, positions and outputs, whose values count up from 0.
    pub fn make_file(version: u32, shapes: &[[u32; 3]]) -> &'static [f32] {
        let mut words: Vec<u32> = MAGIC
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word))
            .collect();
        words.extend([version, shapes.len() as u32]);
        words.extend(shapes.as_flattened());
        words.resize(words.len().next_multiple_of(ALIGNMENT), 0);
        let value_counts = shapes.iter().map(|shape| (shape[0] + shape[1]) * shape[2]);
        words.extend((0..value_counts.sum::<u32>()).map(|value| (value as f32).to_bits()));
        bytemuck::cast_slice(words.leak())
    }

    #[test]
    fn a_layer_starts_after_the_padded_header() {
        let values = Layers::new(make_file(1, &[[2, 1, 16]])).take(2, 1, 16);
        assert_eq!((values.len(), values[0], values[47]), (48, 0.0, 47.0));
    }

    #[test]
    #[should_panic(expected = "inputs, positions and outputs")]
    fn a_layer_of_another_shape_is_rejected() {
        Layers::new(make_file(1, &[[2, 1, 16]])).take(1, 2, 16);
    }

    #[test]
    #[should_panic(expected = "version")]
    fn an_unknown_version_is_rejected() {
        Layers::new(make_file(2, &[[2, 1, 16]]));
    }
}
