//! Input and output formats.

use crate::fixture::TestDirectory;
use crate::signals::{WORD_RANGES, create_noisy_speech, measure_error_db, synthesise_speech};
use crate::wav::{Wav, create_chunk, create_trailers, find_chunk, split_chunks};

/// Three distinct channels with an odd number of frames.
fn create_three_channels() -> Vec<Vec<f32>> {
    (1..=3)
        .map(|seed| synthesise_speech(seed, &WORD_RANGES)[23_000..26_001].to_vec())
        .collect()
}

#[test]
fn bypass_is_bit_exact_in_every_sample_format() {
    let (directory, planes) = (TestDirectory::new(), create_three_channels());
    let double = Wav::with_encoding(3, 64, &planes, |sample| {
        f64::from(sample).to_le_bytes().to_vec()
    });
    let integers = [8, 16, 24, 32].map(|bits| Wav::integer(bits, &planes));
    for wav in integers.into_iter().chain([Wav::float(&planes), double]) {
        let input = Wav {
            rate: 44_100,
            ..wav
        }
        .to_bytes();
        directory.write("in.wav", &input);
        directory.run_quell("denoise in.wav -o out.wav --force --bypass on");
        let output = directory.read("out.wav");
        assert_eq!(find_chunk(&output, b"fmt "), find_chunk(&input, b"fmt "));
        assert!(find_chunk(&output, b"data") == find_chunk(&input, b"data"));
    }
}

#[test]
fn flac_preserves_bit_depth_channels_and_samples() {
    let directory = TestDirectory::new();
    for bits in [8, 16, 24, 32] {
        directory.write(
            "in.wav",
            Wav::integer(bits, &create_three_channels()).to_bytes(),
        );
        directory.run_quell("denoise in.wav -o middle.FLAC --force --bypass on");
        assert!(directory.read("middle.FLAC").starts_with(b"fLaC"));
        directory.run_quell("denoise middle.FLAC -o out.wav --force --bypass on");
        assert!(
            directory.read_wav("out.wav") == directory.read_wav("in.wav"),
            "{bits} bits"
        );
    }
}

#[test]
fn mu_law_decodes_to_16_bit() {
    let directory = TestDirectory::new();
    let audio = vec![0xff, 0x80, 0x00, 0xef];
    directory.write(
        "in.wav",
        Wav {
            tag: 7,
            audio,
            ..Wav::integer(8, &[vec![]])
        }
        .to_bytes(),
    );
    // From the table in ITU-T G.711.
    assert_eq!(
        directory.denoise("--bypass on"),
        [0.0, 32_124.0, -32_124.0, 132.0].map(|x| x / 32_768.0)
    );
}

#[test]
fn rf64_length_is_read_from_ds64() {
    let directory = TestDirectory::new();
    let expected = directory.denoise("");
    let mut wav = Wav::integer(16, &[create_noisy_speech()]);
    let sizes = [0, wav.audio.len() as u64, 0, 0]
        .map(u64::to_le_bytes)
        .concat();
    wav.leading = create_chunk(b"ds64", &sizes[..28]);
    wav.trailing = create_chunk(b"iXML", b"<BWFXML/>");
    wav.declared_size = Some(u32::MAX);
    directory.write(
        "in.wav",
        [b"RF64\xff\xff\xff\xff", &wav.to_bytes()[8..]].concat(),
    );
    assert!(directory.denoise("") == expected);
}

fn append_history(bext: &[u8], format: &str) -> Vec<u8> {
    let line = format!(
        "A=PCM,F=16000,{format},T=Quell {} noise reduction\r\n",
        env!("CARGO_PKG_VERSION")
    );
    let mut body = [bext, line.as_bytes()].concat();
    body.resize(body.len().next_multiple_of(2), 0);
    body
}

#[test]
fn bext_coding_history_is_appended_and_loudness_is_cleared() {
    let directory = TestDirectory::new();
    let mut bext = vec![0; 602];
    bext[346] = 2;
    bext[412..422].fill(0xf7);
    bext.extend(b"A=ANALOGUE,M=mono,T=Nagra\r\n");
    let mut wav = Wav::integer(16, &[create_noisy_speech()]);
    wav.trailing = create_chunk(b"bext", &[&bext[..], &[0; 100]].concat());
    directory.write("in.wav", wav.to_bytes());
    directory.run_quell("denoise in.wav -o out.wav");

    bext[412..422].copy_from_slice(&[0xff, 0x7f].repeat(5));
    assert_eq!(
        find_chunk(&directory.read("out.wav"), b"bext")[8..],
        append_history(&bext, "W=16,M=mono")
    );
}

#[test]
fn timecode_ixml_and_markers_are_preserved_and_peak_chunk_is_dropped() {
    let directory = TestDirectory::new();
    let mut bext = vec![0; 603];
    bext[338..346].copy_from_slice(&1_728_000_000u64.to_le_bytes());
    let mut preserved = [
        create_chunk(b"bext", &bext),
        create_chunk(b"iXML", "<BWFXML><SCENE>12é</SCENE></BWFXML>".as_bytes()),
        create_chunk(b"cue ", &[1; 28]),
        create_chunk(b"LIST", b"adtllabl\x07\0\0\0\x01\0\0\0ok\0\0"),
    ];
    let mut wav = Wav::integer(24, &create_three_channels());
    wav.leading = [preserved[..2].concat(), create_chunk(b"PEAK", &[0; 32])].concat();
    wav.trailing = preserved[2..].concat();
    directory.write("in.wav", wav.to_bytes());

    directory.run_quell("denoise in.wav -o out.wav");
    let output = directory.read("out.wav");
    preserved[0] = create_chunk(b"bext", &append_history(&bext[..602], "W=24,M=multitrack"));
    let is_metadata = |chunk: &&[u8]| ![&b"JUNK"[..], b"fmt ", b"data"].contains(&&chunk[..4]);
    assert_eq!(
        split_chunks(&output)
            .into_iter()
            .filter(is_metadata)
            .collect::<Vec<_>>(),
        preserved
    );
    assert_eq!(
        find_chunk(&output, b"data").len(),
        find_chunk(&wav.to_bytes(), b"data").len()
    );
    directory.assert_exit("denoise in.wav -o out.flac", 0, &["timecode"]);
}

#[test]
fn wav_with_wrong_data_size_is_read_to_end_of_file() {
    let directory = TestDirectory::new();
    let expected = directory.denoise("");
    for size in [0, 4_096, 150_001, 0x7fff_ffff, u32::MAX] {
        let wav = Wav {
            declared_size: Some(size),
            ..Wav::integer(16, &[create_noisy_speech()])
        };
        directory.write("in.wav", wav.to_bytes());
        directory.assert_exit(
            "denoise in.wav -o out.wav --force",
            0,
            &["in.wav", "wrong length"],
        );
        assert!(directory.read_mono("out.wav") == expected, "{size}");
    }
}

#[test]
fn trailing_padding_and_tags_are_not_decoded() {
    let directory = TestDirectory::new();
    let (expected, original) = (directory.denoise(""), directory.read("in.wav"));
    for trailer in create_trailers() {
        directory.write("in.wav", [&original[..], &trailer].concat());
        assert!(
            directory.denoise("") == expected,
            "{:?}",
            &trailer[..trailer.len().min(12)]
        );
    }
    directory.write("in.wav", [&original[..], b"\x01\x02 a signature"].concat());
    directory.assert_exit("denoise in.wav -o out.wav", 0, &["is dropped"]);
    assert!(directory.read_mono("out.wav") == expected);
}

#[test]
fn chunks_between_padding_and_a_tag_are_preserved() {
    let directory = TestDirectory::new();
    let mut wav = Wav::integer(16, &[create_noisy_speech()]);
    wav.trailing = [vec![0; 5_000], create_chunk(b"iXML", b"<BWFXML/>")].concat();
    for trailer in create_trailers() {
        directory.write("in.wav", [wav.to_bytes(), trailer].concat());
        directory.run_quell("denoise in.wav -o out.wav --force");
        let output = directory.read("out.wav");
        assert_eq!(
            find_chunk(&output, b"iXML"),
            create_chunk(b"iXML", b"<BWFXML/>")
        );
        assert_eq!(find_chunk(&output, b"data").len(), 8 + wav.audio.len());
    }
}

#[test]
fn wav_with_zero_data_size_preserves_leading_silence() {
    let directory = TestDirectory::new();
    for samples in [
        vec![0.0; 9_000],
        [vec![0.0; 9_000], create_noisy_speech()].concat(),
    ] {
        let wav = Wav {
            declared_size: Some(0),
            ..Wav::integer(16, std::slice::from_ref(&samples))
        };
        directory.write("in.wav", wav.to_bytes());
        directory.assert_exit("denoise in.wav -o out.wav --force", 0, &["wrong length"]);
        assert_eq!(directory.read_mono("out.wav").len(), samples.len());
    }
}

#[test]
fn samples_with_undeclared_alignment_are_rejected() {
    let directory = TestDirectory::new();
    let mut bytes = Wav::integer(32, &[create_noisy_speech()]).to_bytes();
    assert_eq!(std::mem::replace(&mut bytes[34], 24), 32);
    directory.write("in.wav", bytes);
    directory.assert_exit(
        "denoise in.wav -o out.wav",
        1,
        &["24-bit samples in 4 bytes", "ffmpeg -i in.wav"],
    );
    assert_eq!(directory.list_directory("."), ["in.wav"]);
}

#[test]
fn float_samples_are_accepted_up_to_60_dbfs_and_rejected_above() {
    let directory = TestDirectory::new();
    let loud = vec![0.5, 1_000.0, -1_000.0];
    directory.write("in.wav", Wav::float(std::slice::from_ref(&loud)).to_bytes());
    assert_eq!(directory.denoise("--bypass on"), loud);
    for (peak, filter) in [(32_767.0, ",volume=-91dB "), (1e30, ",asoftclip")] {
        directory.write(
            "in.wav",
            Wav::float(&[[vec![1_001.0], create_noisy_speech(), vec![peak]].concat()]).to_bytes(),
        );
        directory.assert_exit("denoise in.wav -o out.wav", 1, &["+60 dBFS", filter]);
        assert!(!directory.path("out.wav").exists());
    }
}

#[test]
fn unsupported_format_error_suggests_an_equivalent_ffmpeg_pipeline() {
    let directory = TestDirectory::new();
    directory.write("a.w64", b"riff\x2e\x91\xcf\x11\xa5\xd6\x28\xdb\x04\xc1\0\0");
    for (arguments, piped) in [
        (
            "denoise a.w64 --suffix 2 --bias -3 --preset vocal --learn-from 1:00.. --prime -f",
            "denoise - -o a2.wav --force --preset vocal --bias -3 --learn-from 60.. --prime",
        ),
        (
            "denoise in.wav -o b.wav --learn-from a.w64",
            "learn - -o room.toml",
        ),
        (
            "learn a.w64 -o a.toml --from ..2",
            "learn - -o a.toml --from 0..2",
        ),
        ("vad a.w64 --channels 2", "vad - --channels 2"),
        ("render a.w64 -o a.png", "render - -o a.png"),
    ] {
        let filter = "aresample=async=1:min_hard_comp=0.01:first_pts=0";
        let line =
            format!("\n  ffmpeg -i a.w64 -af {filter} -c:a pcm_f32le -f wav - | quell {piped}\n");
        directory.assert_exit(arguments, 1, &["Wave64", &line]);
    }
}

#[test]
fn missing_pad_byte_is_accepted() {
    let directory = TestDirectory::new();
    let expected = directory.denoise("");
    let mut wav = Wav::integer(16, &[create_noisy_speech()]);
    wav.leading = create_chunk(b"iXML", b"odd")[..11].to_vec();
    directory.write("in.wav", wav.to_bytes());
    directory.run_quell("denoise in.wav -o out.wav");
    assert_eq!(
        find_chunk(&directory.read("out.wav"), b"iXML"),
        create_chunk(b"iXML", b"odd")
    );
    assert_eq!(
        find_chunk(&directory.read("out.wav"), b"data").len(),
        8 + 2 * expected.len()
    );
}

#[test]
fn input_shorter_than_the_latency_keeps_its_length() {
    let directory = TestDirectory::new();
    for frame_count in [0, 1, 100] {
        directory.write(
            "in.wav",
            Wav::integer(16, &[create_noisy_speech()[..frame_count].to_vec()]).to_bytes(),
        );
        assert_eq!(directory.denoise("--lookahead 250").len(), frame_count);
    }
}

#[test]
fn out_dir_preserves_case_and_unicode_in_file_names() {
    let directory = TestDirectory::new();
    directory.run_quell("denoise in.wav -o Tåke.FLAC");
    for name in ["ZOOM0001.WAV", "録音.v2.wav", "дубль.bwf"] {
        directory.write(name, directory.read("in.wav"));
    }
    directory.run_quell("denoise Tåke.FLAC ZOOM0001.WAV 録音.v2.wav дубль.bwf --out-dir new/clean");
    assert_eq!(
        directory.list_directory("new/clean"),
        ["Tåke.FLAC", "ZOOM0001.WAV", "дубль.wav", "録音.v2.wav"]
    );
    assert!(directory.read("new/clean/Tåke.FLAC").starts_with(b"fLaC"));
}

#[test]
fn dither_is_deterministic_and_preserves_digital_silence() {
    let directory = TestDirectory::new();
    let mut samples = directory.read_mono("in.wav");
    samples[60_000..].fill(0.0);
    directory.write("in.wav", Wav::float(&[samples.clone()]).to_bytes());
    let exact = directory.denoise("");
    directory.write("in.wav", Wav::integer(16, &[samples]).to_bytes());
    let dithered = directory.denoise("");

    assert!(directory.denoise("") == dithered);
    assert!(measure_error_db(&exact, &dithered) < -60.0);
    // Without dither, the error would be at most 0.5 LSB.
    assert!(
        exact
            .iter()
            .zip(&dithered)
            .any(|(a, b)| (a - b).abs() > 1.0 / 32_768.0)
    );
    assert!(dithered[70_000..].iter().all(|&sample| sample == 0.0));
}

#[test]
fn samples_over_full_scale_are_preserved_in_float_and_clipped_in_integer_output() {
    let directory = TestDirectory::new();
    directory.write(
        "in.wav",
        Wav::float(&[vec![0.5, 1.5, -2.0, 0.25]]).to_bytes(),
    );
    assert_eq!(directory.denoise("--bypass on"), [0.5, 1.5, -2.0, 0.25]);
    directory.assert_exit(
        "denoise in.wav -o out.flac --bypass on",
        0,
        &["2 samples were clipped"],
    );
    directory.run_quell("denoise out.flac -o out.wav --bypass on");
    assert_eq!(
        directory.read_mono("out.wav"),
        [0.5, 1.0 - 2f32.powi(-23), -1.0, 0.25]
    );
}

#[test]
fn piped_output_equals_file_output() {
    let directory = TestDirectory::new();
    directory.run_quell("denoise in.wav -o in.flac --bypass on");
    for (input, flags) in [
        ("in.wav", ""),
        ("in.flac", ""),
        ("in.wav", "--prime --learn-from 0..1"),
    ] {
        let expected = directory.denoise(flags);
        let piped = directory.run_piped(&format!("denoise - -o - {flags}"), &directory.read(input));
        directory.run_piped("denoise - -o out.wav --force --bypass on", &piped);
        assert!(
            directory.read_mono("out.wav") == expected,
            "{input} {flags}"
        );
    }
}
