//! FLAC encoding, metadata, trailing data and stream validation.

use std::io::Cursor;

use flac_codec::decode::{FlacSampleReader, Verified, verify_reader};
use flac_codec::encode::{FlacSampleWriter, Options};
use flac_codec::metadata::{self, BlockList, Picture, PictureType, SeekPoint, SeekTable};
use flac_codec::stream::FrameIterator;

use crate::fixture::TestDirectory;
use crate::signals::create_noisy_speech;
use crate::wav::{Wav, create_trailers};

fn encode_flac(directory: &TestDirectory, wav: &Wav) -> Vec<u8> {
    directory.write("source.wav", wav.to_bytes());
    directory.run_quell("denoise source.wav -o made.flac --bypass on --force");
    directory.read("made.flac")
}

/// Splits a file into its metadata blocks and its frames.
fn split_metadata(mut flac: &[u8]) -> (BlockList, &[u8]) {
    (BlockList::read(&mut flac).unwrap(), flac)
}

fn edit_metadata(flac: &[u8], edit: impl FnOnce(&mut BlockList)) -> Vec<u8> {
    let ((mut blocks, frames), mut bytes) = (split_metadata(flac), Vec::new());
    edit(&mut blocks);
    metadata::write_blocks(&mut bytes, blocks.blocks()).unwrap();
    [&bytes, frames].concat()
}

/// Clears the length and the MD5, as in a stream that was encoded to a pipe.
fn clear_length(flac: &[u8]) -> Vec<u8> {
    edit_metadata(flac, |blocks| {
        let info = blocks.streaminfo_mut();
        (info.total_samples, info.md5) = (None, None);
    })
}

#[test]
fn leading_and_trailing_tags_do_not_affect_the_audio() {
    let directory = TestDirectory::new();
    let original = encode_flac(&directory, &Wav::integer(16, &[create_noisy_speech()]));
    let id3v2 = b"ID3\x04\0\0\0\0\0\x02ab";
    for flac in [
        clear_length(&original),
        [id3v2, &original[..]].concat(),
        original,
    ] {
        for trailer in create_trailers() {
            directory.write("in.flac", [&flac[..], &trailer].concat());
            directory.run_quell("denoise in.flac -o out.wav --bypass on --force");
            assert!(directory.read_mono("out.wav") == directory.read_mono("in.wav"));
        }
    }
}

#[test]
fn format_change_or_concatenated_stream_is_rejected() {
    let (directory, mono) = (
        TestDirectory::new(),
        Wav::integer(16, &[create_noisy_speech()]),
    );
    let first = encode_flac(&directory, &mono);
    let higher_rate = encode_flac(
        &directory,
        &Wav {
            rate: 48_000,
            ..mono
        },
    );
    let stereo = encode_flac(
        &directory,
        &Wav::integer(16, &[create_noisy_speech(), create_noisy_speech()]),
    );
    for (head, rest, cause) in [
        (
            clear_length(&first),
            split_metadata(&higher_rate).1,
            "sample rate changes",
        ),
        (
            clear_length(&first),
            split_metadata(&stereo).1,
            "channel count changes",
        ),
        (
            first.clone(),
            split_metadata(&higher_rate).1,
            "past the length",
        ),
        (first.clone(), &first[..], "several streams"),
    ] {
        directory.write("in.flac", [&head, rest].concat());
        directory.assert_exit("denoise in.flac -o out.wav", 1, &[cause, "ffmpeg -i"]);
        assert!(!directory.path("out.wav").exists());
    }
}

#[test]
fn md5_mismatch_is_rejected() {
    let directory = TestDirectory::new();
    let flac = encode_flac(&directory, &Wav::integer(16, &[create_noisy_speech()]));
    directory.write(
        "in.flac",
        edit_metadata(&flac, |blocks| blocks.streaminfo_mut().md5 = Some([1; 16])),
    );
    directory.assert_exit("denoise in.flac -o out.wav", 1, &["checksum"]);
}

#[test]
fn pictures_are_preserved() {
    let directory = TestDirectory::new();
    let png = std::fs::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../assets/render.png"
    ))
    .unwrap();
    let pictures = [PictureType::FrontCover, PictureType::BackCover]
        .map(|kind| Picture::new(kind, "Omslag", png.clone()).unwrap());
    let flac = encode_flac(&directory, &Wav::integer(16, &[create_noisy_speech()]));
    let add_pictures = |blocks: &mut BlockList| {
        pictures
            .iter()
            .for_each(|picture| drop(blocks.insert(picture.clone())))
    };
    directory.write("in.flac", edit_metadata(&flac, add_pictures));
    directory.run_quell("denoise in.flac -o out.flac");
    assert!(
        split_metadata(&directory.read("out.flac"))
            .0
            .get_all::<Picture>()
            .eq(&pictures)
    );
}

/// Interleaved stereo in three frames: correlated noise, opposite full-scale square waves, whose
/// side channel needs `bits + 1` bits, and five samples of silence. The left channel is exact in `f32`.
fn create_stereo_samples(bits: u32) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(1);
    let create_frame = |index: usize| {
        let (left, offset) = match index {
            ..4_096 => (rng.i32(..) / 2, rng.i32(..) / 64),
            4_096..8_192 => {
                let left = [i32::MIN, i32::MAX][index / 50 % 2];
                return [left & !0xff, !left];
            }
            _ => (0, 0),
        };
        [left & !0xff, left + offset]
    };
    (0..8_197)
        .flat_map(create_frame)
        .map(|sample| sample >> (32 - bits))
        .collect()
}

#[test]
fn stereo_is_lossless_with_a_valid_md5_at_every_bit_depth() {
    let directory = TestDirectory::new();
    for bits in [8, 12, 16, 18, 20, 24, 32] {
        let (expected, mut input) = (create_stereo_samples(bits), Cursor::new(Vec::new()));
        let mut encoder =
            FlacSampleWriter::new(&mut input, Options::default(), 44_100, bits, 2, None).unwrap();
        encoder.write(&expected).unwrap();
        encoder.finalize().unwrap();
        directory.write("in.flac", input.into_inner());
        directory.run_quell("denoise in.flac -o out.flac --force --bypass on --channels 1");

        let (output, mut actual) = (directory.read("out.flac"), Vec::new());
        FlacSampleReader::new(&output[..])
            .unwrap()
            .read_to_end(&mut actual)
            .unwrap();
        assert!(actual == expected, "{bits} bits");
        assert!(
            matches!(verify_reader(&output[..]), Ok(Verified::MD5Match)),
            "{bits} bits"
        );
    }
}

#[test]
fn frame_numbers_and_seek_points_locate_the_frames() {
    let directory = TestDirectory::new();
    let wav = Wav {
        rate: 8_000,
        ..Wav::integer(16, &[create_noisy_speech().repeat(3)])
    };
    let flac = encode_flac(&directory, &wav);
    let (blocks, audio) = split_metadata(&flac);
    let mut frame_points = Vec::new();
    for (index, result) in (0..).zip(FrameIterator::new(&flac[..]).unwrap()) {
        let (frame, file_offset) = result.unwrap();
        assert_eq!(frame.header.frame_number.0, index);
        frame_points.push(SeekPoint::Defined {
            sample_offset: index * u64::from(blocks.streaminfo().maximum_block_size),
            byte_offset: file_offset - (flac.len() - audio.len()) as u64,
            frame_samples: frame.header.block_size.into(),
        });
    }
    // One point for each 10 s of the 30 s.
    let points = &blocks.get::<SeekTable>().unwrap().points;
    assert_eq!(points.len(), 3);
    assert!(points.iter().all(|point| frame_points.contains(point)));
}
