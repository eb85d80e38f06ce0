//! A temporary working directory, with helpers that run the command in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use crate::signals::create_noisy_speech;
use crate::wav::Wav;

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    /// Starts with [`create_noisy_speech`] as the 16-bit `in.wav`.
    pub fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write(
            "in.wav",
            Wav::integer(16, &[create_noisy_speech()]).to_bytes(),
        );
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list_directory(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// A WAV file's format and planes, decoded by an independent library.
    pub fn read_wav(&self, name: &str) -> (hound::WavSpec, Vec<Vec<f32>>) {
        let mut reader = hound::WavReader::open(self.path(name)).unwrap();
        let spec = reader.spec();
        let full_scale = 2f32.powi(i32::from(spec.bits_per_sample) - 1);
        let samples: Vec<f32> = match spec.sample_format {
            hound::SampleFormat::Float => reader.samples().map(Result::unwrap).collect(),
            hound::SampleFormat::Int => reader
                .samples::<i32>()
                .map(|x| x.unwrap() as f32 / full_scale)
                .collect(),
        };
        let channels = usize::from(spec.channels);
        let extract_plane = |channel| {
            samples
                .iter()
                .skip(channel)
                .step_by(channels)
                .copied()
                .collect()
        };
        (spec, (0..channels).map(extract_plane).collect())
    }

    pub fn read_mono(&self, name: &str) -> Vec<f32> {
        self.read_wav(name).1.remove(0)
    }

    pub fn create_process(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("QUELL", env!("CARGO_BIN_EXE_quell"));
        command
    }

    pub fn create_command(&self, arguments: &str) -> Command {
        let mut command = self.create_process(env!("CARGO_BIN_EXE_quell"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Runs the command, asserts exit status 0 and an empty standard error, and returns standard
    /// output.
    #[track_caller]
    pub fn run_quell(&self, arguments: &str) -> String {
        let output = self.create_command(arguments).output().unwrap();
        assert_eq!(
            (output.status.code(), read_stderr(&output).as_str()),
            (Some(0), ""),
            "{arguments}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the command, and asserts its exit `status` and that standard error contains each of
    /// `phrases`.
    #[track_caller]
    pub fn assert_exit(&self, arguments: &str, status: i32, phrases: &[&str]) {
        let output = self.create_command(arguments).output().unwrap();
        let stderr = read_stderr(&output);
        assert_eq!(output.status.code(), Some(status), "{arguments}: {stderr}");
        for phrase in phrases {
            assert!(
                stderr.contains(phrase),
                "{arguments}: no {phrase:?} in {stderr:?}"
            );
        }
    }

    /// Runs the command with piped input and output, and asserts exit status 0 and an empty
    /// standard error.
    pub fn run_piped(&self, arguments: &str, input: &[u8]) -> Vec<u8> {
        let mut command = self.create_command(arguments);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input).unwrap());
            child.wait_with_output().unwrap()
        });
        assert_eq!(
            (output.status.code(), read_stderr(&output).as_str()),
            (Some(0), ""),
            "{arguments}"
        );
        output.stdout
    }

    /// Denoises `in.wav` with `flags`, and returns the first channel.
    #[track_caller]
    pub fn denoise(&self, flags: &str) -> Vec<f32> {
        self.run_quell(&format!("denoise in.wav -o cleaned.wav --force {flags}"));
        self.read_mono("cleaned.wav")
    }
}

pub fn read_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
