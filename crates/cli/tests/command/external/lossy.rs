//! Opus, HE-AAC signalling, and corrupt MP3 and AAC frames.

use super::tools::{FFMPEG, create_stereo_fixture, decode_with_ffmpeg, run_ffprobe, run_shell};
use crate::fixture::{TestDirectory, read_stderr};
use crate::signals::measure_error_db;

#[test]
fn opus_matches_the_reference_decoder() {
    let directory = create_stereo_fixture();
    for (options, name) in [
        // SILK, hybrid and CELT.
        (
            "-ac 1 -b:a 12k -application voip -frame_duration 60",
            "a.opus",
        ),
        ("-ac 1 -ar 48000 -b:a 24k -application voip", "a.ogg"),
        ("-b:a 96k -frame_duration 2.5", "a.opus"),
        ("-b:a 48k -frame_duration 5", "a.opus"),
        // Peaks above full scale.
        ("-af volume=10 -sample_fmt flt -b:a 64k", "a.opus"),
        ("-t 0.3 -b:a 32k", "a.opus"),
        ("-b:a 64k", "a.webm"),
        ("-b:a 64k -live 1", "a.webm"),
        ("-b:a 64k -ar 48000", "a.mp4"),
    ] {
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav -c:a libopus {options} {name}"),
        );
        directory.run_quell(&format!("denoise {name} -o out.wav --force --bypass on"));
        run_shell(
            &directory,
            &format!(
                "{FFMPEG} -request_sample_fmt flt -c:a libopus -i {name} -c:a pcm_f32le expected.wav"
            ),
        );
        let (expected, actual) = (
            decode_with_ffmpeg(&directory, "expected.wav"),
            decode_with_ffmpeg(&directory, "out.wav"),
        );
        // Only Ogg gives both readers the exact end. Elsewhere, up to one packet of padding remains.
        let tolerance = if name.starts_with("a.o") { 0 } else { 2 * 960 };
        assert!(
            expected.len().abs_diff(actual.len()) <= tolerance,
            "{options} {name}: {} samples",
            actual.len()
        );
        let length = expected.len().min(actual.len());
        assert!(
            measure_error_db(&expected[..length], &actual[..length]) < -90.0,
            "{options} {name}"
        );
    }
}

#[test]
fn low_rate_aac_is_read_only_if_its_header_rules_out_sbr() {
    let directory = create_stereo_fixture();
    for name in ["a.m4a", "a.mka"] {
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav -ar 24000 -c:a aac {name}"),
        );
        let line = format!("denoise {name} -o out.wav --force");
        directory.run_quell(&line);
        let original = directory.read(name);
        let offset = original
            .windows(3)
            .position(|bytes| bytes == [0x56, 0xe5, 0])
            .unwrap();
        // No sync extension, and one that signals SBR at 48 kHz.
        for extension in [[0, 0, 0], [0x56, 0xe5, 0x98]] {
            let mut bytes = original.clone();
            bytes[offset..][..3].copy_from_slice(&extension);
            directory.write(name, bytes);
            directory.assert_exit(&line, 1, &["HE-AAC", "ffmpeg -i"]);
        }
    }
}

/// Returns the byte range and the start time of packet 100.
fn locate_packet(directory: &TestDirectory, name: &str) -> (std::ops::Range<usize>, f64) {
    let read_field = |field: &str| -> f64 {
        let text = run_ffprobe(directory, name, &format!("packet={field}"));
        text.split_whitespace()
            .nth(100)
            .unwrap()
            .trim_end_matches(',')
            .parse()
            .unwrap()
    };
    let start = read_field("pos") as usize;
    let start_time: f64 = run_ffprobe(directory, name, "format=start_time")
        .parse()
        .unwrap_or(0.0);
    (
        start..start + read_field("size") as usize,
        read_field("pts_time") - start_time,
    )
}

#[test]
fn corrupt_frame_becomes_silence_of_its_length() {
    let directory = create_stereo_fixture();
    for (options, name, intact_byte_count, fill) in [
        ("", "a.mp3", 4, 0xfe),
        ("", "a.mp3", 0, 0),
        ("-write_xing 0", "a.mp3", 0, 0),
        ("-aac_pns 0", "a.aac", 7, 0),
        ("-aac_pns 0", "a.aac", 0, 0),
        ("-aac_pns 0", "a.m4a", 0, 0),
        ("-aac_pns 0", "a.m4a", 0, 0xff),
    ] {
        let case = format!("{options} {name}, {fill:#x} from byte {intact_byte_count}");
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav -ar 48000 {options} {name}"),
        );
        directory.run_quell(&format!(
            "denoise {name} -o expected.wav --force --bypass on"
        ));
        let (range, seconds) = locate_packet(&directory, name);
        let mut bytes = directory.read(name);
        bytes[range][intact_byte_count..].fill(fill);
        directory.write(name, bytes);

        let line = format!("denoise {name} -o out.wav --force --bypass on --json");
        let output = directory.create_command(&line).output().unwrap();
        let stderr = read_stderr(&output);
        assert_eq!(output.status.code(), Some(3), "{case}: {stderr}");
        assert!(
            stderr.contains(&format!("at {seconds:.3} to")),
            "{case}: {seconds}: {stderr}"
        );
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("\"damaged\""),
            "{case}"
        );

        let (expected, actual) = (
            directory.read_mono("expected.wav"),
            directory.read_mono("out.wav"),
        );
        let start = (seconds * 48_000.0).round() as usize;
        assert!(
            actual[start + 1..][..1_000]
                .iter()
                .all(|&sample| sample == 0.0),
            "{case}"
        );
        // The bit reservoir and the overlap take a few frames to recover.
        let recovered = start + 10 * 1_152;
        assert!(
            measure_error_db(&expected[recovered..], &actual[recovered..]) < -90.0,
            "{case}"
        );
    }
}

#[test]
fn sample_rate_change_in_mp3_is_an_error_and_not_silence() {
    let directory = create_stereo_fixture();
    let encode = |rate: u32| format!("{FFMPEG} -i in.wav -ar {rate} -write_xing 0 -f mp3 -");
    run_shell(
        &directory,
        &format!("({}; {}) > a.mp3", encode(44_100), encode(48_000)),
    );
    directory.assert_exit("denoise a.mp3 -o out.wav", 1, &["sample rate", "ffmpeg -i"]);
}

#[test]
fn corrupt_matroska_element_size_is_reported_as_damage() {
    let directory = create_stereo_fixture();
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -t 4 -b:a 96k a.webm"),
    );
    // The packet's position follows the block's ID and its two-byte size.
    let offset = locate_packet(&directory, "a.webm").0.start - 3;
    let mut bytes = directory.read("a.webm");
    assert_eq!(bytes[offset], 0xa3);
    // An unknown element of 256 MB, in the only cluster.
    bytes[offset..][..5].copy_from_slice(&[0xc5, 0x1f, 0xff, 0xff, 0x00]);
    directory.write("a.webm", bytes);
    let output = directory
        .create_command("denoise a.webm -o out.wav")
        .output()
        .unwrap();
    let stderr = read_stderr(&output);
    assert!(
        !output.status.success() && stderr.contains("damaged"),
        "{stderr}"
    );
}
