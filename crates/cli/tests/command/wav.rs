//! Builds WAV files byte by byte, including malformed ones.

use crate::signals::SAMPLE_RATE;

#[derive(Clone)]
pub struct Wav {
    pub tag: u16,
    pub bits: u16,
    pub channels: u16,
    pub rate: u32,
    pub audio: Vec<u8>,
    /// Chunks before and after the audio.
    pub leading: Vec<u8>,
    pub trailing: Vec<u8>,
    /// Overrides the size of the `data` chunk in its header.
    pub declared_size: Option<u32>,
}

impl Wav {
    pub fn integer(bits: u16, planes: &[Vec<f32>]) -> Self {
        let offset = if bits == 8 { 128 } else { 0 };
        Self::with_encoding(1, bits, planes, |sample| {
            let integer = (f64::from(sample) * 2f64.powi(i32::from(bits) - 1)).round() as i32;
            (integer + offset).to_le_bytes()[..usize::from(bits / 8)].to_vec()
        })
    }

    pub fn float(planes: &[Vec<f32>]) -> Self {
        Self::with_encoding(3, 32, planes, |sample| sample.to_le_bytes().to_vec())
    }

    pub fn with_encoding(
        tag: u16,
        bits: u16,
        planes: &[Vec<f32>],
        encode: impl Fn(f32) -> Vec<u8>,
    ) -> Self {
        let frames =
            (0..planes[0].len()).flat_map(|index| planes.iter().map(move |plane| plane[index]));
        Self {
            tag,
            bits,
            channels: planes.len() as u16,
            rate: SAMPLE_RATE,
            audio: frames.flat_map(encode).collect(),
            leading: Vec::new(),
            trailing: Vec::new(),
            declared_size: None,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let frame_bytes = self.channels.wrapping_mul(self.bits / 8);
        let format = [
            &self.tag.to_le_bytes()[..],
            &self.channels.to_le_bytes(),
            &self.rate.to_le_bytes(),
            &self.rate.wrapping_mul(frame_bytes.into()).to_le_bytes(),
            &frame_bytes.to_le_bytes(),
            &self.bits.to_le_bytes(),
        ];
        let mut data = create_chunk(b"data", &self.audio);
        if let Some(size) = self.declared_size {
            data[4..8].copy_from_slice(&size.to_le_bytes());
        }
        let parts = [
            b"WAVE",
            &self.leading[..],
            &create_chunk(b"fmt ", &format.concat()),
            &data,
            &self.trailing,
        ];
        create_chunk(b"RIFF", &parts.concat())
    }
}

pub fn create_chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [
        id,
        &(body.len() as u32).to_le_bytes(),
        body,
        &[0][..body.len() % 2],
    ]
    .concat()
}

/// Splits a well-formed file into its chunks, each with its header and padding.
pub fn split_chunks(file: &[u8]) -> Vec<&[u8]> {
    let read_size = |chunk: &[u8]| u32::from_le_bytes(chunk[4..8].try_into().unwrap()) as usize;
    assert_eq!(read_size(file) + 8, file.len());
    let (mut rest, mut chunks) = (&file[12..], Vec::new());
    while !rest.is_empty() {
        chunks.push(
            rest.split_off(..8 + read_size(rest).next_multiple_of(2))
                .unwrap(),
        );
    }
    chunks
}

pub fn find_chunk<'a>(file: &'a [u8], id: &[u8; 4]) -> &'a [u8] {
    split_chunks(file)
        .into_iter()
        .find(|chunk| chunk.starts_with(id))
        .unwrap()
}

/// Tags and padding that taggers and recorders append to a file of any format.
pub fn create_trailers() -> Vec<Vec<u8>> {
    let id3v1 = [&b"TAGA title"[..], &[0; 118]].concat();
    let create_picture = || (0..9_000u32).map(|index| (index * index % 251) as u8);
    let append_picture = |head: &[u8]| {
        head.iter()
            .copied()
            .chain(create_picture())
            .collect::<Vec<_>>()
    };
    let ape = append_picture(b"APETAGEX\xd0\x07\0\0");
    vec![
        vec![0; 1],
        vec![0; 468],
        vec![0; 100_000],
        vec![0xff; 32_768],
        append_picture(b"ID3\x04\0\0\0\0\x46\x28"),
        [&b"LYRICSBEGININD0000210000021LYRICS200"[..], &id3v1].concat(),
        [&ape[..], &id3v1].concat(),
        [vec![0; 8_192], id3v1.clone()].concat(),
        ape,
        id3v1,
    ]
}
