//! `--channels`: the selected channels are processed, and the others pass through bit for bit.

use crate::fixture::TestDirectory;
use crate::signals::{create_noisy_speech, generate_noise};
use crate::wav::{Wav, find_chunk};

/// Three channels at `bits` bits. The outer two use every bit of their samples.
fn create_wav(format_tag: u16, bits: u16) -> Wav {
    let planes = [
        generate_noise(2, 5.0),
        create_noisy_speech(),
        generate_noise(3, 5.0),
    ];
    Wav::with_encoding(format_tag, bits, &planes, |sample| {
        let sample = f64::from(sample) * std::f64::consts::LN_2;
        match (format_tag, bits) {
            (3, 64) => sample.to_le_bytes().to_vec(),
            (3, _) => (sample as f32).to_le_bytes().to_vec(),
            _ => ((sample * 2f64.powi(31)) as i32).to_le_bytes()[usize::from(4 - bits / 8)..]
                .to_vec(),
        }
    })
}

fn read_channel_bytes(file: &[u8], channel_index: usize, bits: u16) -> Vec<u8> {
    let samples = find_chunk(file, b"data")[8..].chunks(usize::from(bits / 8));
    samples
        .skip(channel_index)
        .step_by(3)
        .flatten()
        .copied()
        .collect()
}

#[test]
fn unselected_channels_are_bit_exact_at_every_depth() {
    let directory = TestDirectory::new();
    for (format_tag, bits) in [(1, 16), (1, 24), (1, 32), (3, 32), (3, 64)] {
        let input = create_wav(format_tag, bits).to_bytes();
        directory.write("in.wav", &input);
        directory.run_quell("denoise in.wav -o out.wav --force --channels 2");
        let output = directory.read("out.wav");
        let is_unchanged = [0, 1, 2].map(|index| {
            read_channel_bytes(&input, index, bits) == read_channel_bytes(&output, index, bits)
        });
        assert_eq!(
            is_unchanged,
            [true, false, true],
            "format {format_tag}, {bits} bits"
        );
    }
}

#[test]
fn unselected_channels_are_bit_exact_through_32_bit_flac() {
    let directory = TestDirectory::new();
    let input = create_wav(1, 32).to_bytes();
    directory.write("in.wav", &input);
    directory.run_quell("denoise in.wav -o out.flac --channels 1,2");
    directory.run_quell("denoise out.flac -o out.wav --channels 2,1");
    assert!(
        read_channel_bytes(&directory.read("out.wav"), 2, 32) == read_channel_bytes(&input, 2, 32)
    );
}

#[test]
fn selected_channels_equal_a_file_of_only_those_channels() {
    let directory = TestDirectory::new();
    let loud_noise: Vec<_> = generate_noise(4, 5.0)
        .iter()
        .map(|sample| 30.0 * sample)
        .collect();
    let planes = [
        loud_noise.clone(),
        create_noisy_speech(),
        loud_noise,
        generate_noise(5, 5.0),
    ];
    directory.write("all.wav", Wav::float(&planes).to_bytes());
    directory.write(
        "pair.wav",
        Wav::float(&[planes[1].clone(), planes[3].clone()]).to_bytes(),
    );
    for flags in ["", "--prime", "--learn-from 0..1"] {
        directory.run_quell(&format!(
            "denoise all.wav -o a.wav -f --channels 4,2 {flags}"
        ));
        directory.run_quell(&format!("denoise pair.wav -o b.wav -f {flags}"));
        let (actual, expected) = (directory.read_wav("a.wav").1, directory.read_wav("b.wav").1);
        assert!(
            actual[1] == expected[0] && actual[3] == expected[1],
            "{flags}"
        );
    }
    assert_eq!(
        directory.run_quell("learn all.wav -o - --from ..1 --channels 2,4"),
        directory.run_quell("learn pair.wav -o - --from ..1")
    );
}

#[test]
fn invalid_channel_numbers_are_rejected() {
    let directory = TestDirectory::new();
    directory.assert_exit(
        "denoise in.wav -o out.wav --channels 1,2",
        1,
        &["channel count is 1"],
    );
    for list in ["0", "33", "1,", "left"] {
        directory.assert_exit(
            &format!("denoise in.wav -o out.wav --channels {list}"),
            2,
            &["1 to 32"],
        );
    }
    assert_eq!(directory.list_directory("."), ["in.wav"]);
}
