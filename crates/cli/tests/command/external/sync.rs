//! Audio beside video stays at its timestamps, directly and through the suggested FFmpeg command.

use super::tools::{FFMPEG, decode_with_ffmpeg, run_shell, run_suggested_command};
use crate::fixture::TestDirectory;
use crate::wav::Wav;

const SAMPLE_RATE: usize = 48_000;
const VIDEO_INPUT: &str = "-f lavfi -i testsrc=s=64x48:d=4";
/// Matroska's timestamps are whole milliseconds.
const TOLERANCE_SECONDS: f64 = 0.0015;
/// Delays every frame from 1.5 s on by 0.3 s.
const GAP: &str = r"-af 'asetpts=PTS+gte(T\,1.5)*0.3/TB'";

/// `in.wav` has tone bursts at 1 s and 2 s.
fn create_fixture() -> TestDirectory {
    let directory = TestDirectory::new();
    let samples = (0..3 * SAMPLE_RATE).map(|index| match index % SAMPLE_RATE {
        phase @ ..4_800 if index >= SAMPLE_RATE => 0.5 * (0.3 * phase as f32).sin(),
        _ => 0.0,
    });
    let wav = Wav {
        rate: SAMPLE_RATE as u32,
        ..Wav::integer(16, &[samples.collect()])
    };
    directory.write("in.wav", wav.to_bytes());
    directory
}

#[track_caller]
fn assert_onsets(directory: &TestDirectory, expected_seconds: [f64; 2], case: &str) {
    let samples = decode_with_ffmpeg(directory, "out.wav");
    let find_onset = |start: usize| {
        start
            + samples[start..]
                .iter()
                .position(|sample| sample.abs() > 0.25)
                .unwrap()
    };
    let first = find_onset(0);
    let actual =
        [first, find_onset(first + SAMPLE_RATE / 2)].map(|index| index as f64 / SAMPLE_RATE as f64);
    let mut errors = actual
        .iter()
        .zip(expected_seconds)
        .map(|(actual, expected)| actual - expected);
    assert!(
        errors.all(|error| error.abs() < TOLERANCE_SECONDS),
        "{case}: {actual:?} s"
    );
}

#[test]
fn late_start_and_timestamp_gap_are_filled_with_silence() {
    let directory = create_fixture();
    for (options, name) in [
        ("-c:a pcm_s16le", "a.mkv"),
        ("-c:a flac", "a.mkv"),
        ("-c:a libvorbis", "a.mkv"),
        ("-c:a aac", "a.mkv"),
        ("-c:a aac", "a.mp4"),
        ("-c:a libopus", "a.mp4"),
        ("-c:a alac", "a.mp4"),
        ("-c:a aac", "a.mov"),
        ("-c:a aac -movflags frag_keyframe+delay_moov", "a.mp4"),
    ] {
        run_shell(
            &directory,
            &format!(
                "{FFMPEG} {VIDEO_INPUT} -itsoffset 0.25 -i in.wav -c:v mpeg4 {options} {GAP} {name}"
            ),
        );
        directory.assert_exit(
            &format!("denoise {name} -o out.wav --force --bypass on"),
            0,
            &["gaps", "first is at 1.5"],
        );
        assert_onsets(&directory, [1.25, 2.55], &format!("{options} {name}"));
    }
}

#[test]
fn missing_mp4_fragment_is_filled_with_silence() {
    let directory = create_fixture();
    let options =
        "-c:a alac -movflags empty_moov+default_base_moof+skip_trailer -frag_duration 200000";
    run_shell(&directory, &format!("{FFMPEG} -i in.wav {options} a.mp4"));
    let mut bytes = directory.read("a.mp4");
    let offsets: Vec<_> = (4..bytes.len())
        .filter(|&offset| bytes[offset..].starts_with(b"moof"))
        .collect();
    bytes.drain(offsets[1] - 4..offsets[2] - 4);
    directory.write("a.mp4", bytes);
    directory.assert_exit("denoise a.mp4 -o out.wav --bypass on", 0, &["gaps"]);
    assert_onsets(&directory, [1.0, 2.0], options);
}

#[test]
fn suggested_ffmpeg_command_keeps_sync() {
    let directory = create_fixture();
    for (options, name) in [("-c:a ac3", "a.mkv"), ("-c:a mp2", "a.ts")] {
        run_shell(
            &directory,
            &format!(
                "rm -f out.wav; {FFMPEG} {VIDEO_INPUT} -itsoffset 0.25 -i in.wav {options} {GAP} -c:v mpeg2video {name}"
            ),
        );
        run_suggested_command(&directory, name.as_ref());
        assert_onsets(&directory, [1.25, 2.55], name);
    }
}

#[test]
fn gradual_timestamp_drift_is_reported_and_inserts_no_silence() {
    let directory = create_fixture();
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -ar 48000 source.m4a"),
    );
    for (factor, direction) in [(0.98, "s late"), (1.02, "s early")] {
        run_shell(
            &directory,
            &format!(
                "{FFMPEG} -i source.m4a -c copy -bsf:a setts=ts=TS*{factor} -use_editlist 0 a.mp4"
            ),
        );
        directory.assert_exit(
            "denoise a.mp4 -o out.wav --force --bypass on",
            0,
            &["drift", direction],
        );
        // Without an edit list, the encoder delay remains.
        let delay = 1_024.0 / SAMPLE_RATE as f64;
        assert_onsets(&directory, [1.0 + delay, 2.0 + delay], direction);
    }
}
