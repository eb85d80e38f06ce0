//! Runs FFmpeg, SoX and the shell.

use crate::fixture::{TestDirectory, read_stderr};
use crate::signals::{WORD_RANGES, create_noisy_speech, synthesise_speech};
use crate::wav::Wav;

pub const FFMPEG: &str = "ffmpeg -v error -y";

#[track_caller]
pub fn run_shell(directory: &TestDirectory, script: &str) -> Vec<u8> {
    let output = directory
        .create_process("bash")
        .args(["-e", "-o", "pipefail", "-c", script])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{script}: {}",
        read_stderr(&output)
    );
    output.stdout
}

/// Interleaved samples, as FFmpeg decodes them.
pub fn decode_with_ffmpeg(directory: &TestDirectory, name: &str) -> Vec<f32> {
    let bytes = run_shell(directory, &format!("{FFMPEG} -i {name} -f f32le -"));
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&sample| f32::from_le_bytes(sample))
        .collect()
}

pub fn run_ffprobe(directory: &TestDirectory, name: &str, entries: &str) -> String {
    let script = format!("ffprobe -v error -of csv=p=0 -show_entries {entries} {name}");
    String::from_utf8(run_shell(directory, &script))
        .unwrap()
        .trim()
        .to_owned()
}

pub fn create_stereo_fixture() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write(
        "in.wav",
        Wav::float(&[
            create_noisy_speech(),
            synthesise_speech(2, &WORD_RANGES[1..]),
        ])
        .to_bytes(),
    );
    directory
}

/// Runs the FFmpeg command suggested for the rejected `input`, which writes `out.wav`. Returns the error message.
#[track_caller]
pub fn run_suggested_command(directory: &TestDirectory, input: &std::ffi::OsStr) -> String {
    let mut command = directory.create_command("denoise -o out.wav --bypass on --");
    let output = command.arg(input).output().unwrap();
    let stderr = read_stderr(&output);
    assert_eq!(output.status.code(), Some(1), "{input:?}: {stderr}");
    let line = stderr.lines().last().unwrap();
    run_shell(directory, &format!("PATH=\"${{QUELL%/*}}:$PATH\"; {line}"));
    stderr
}
