//! Overwrite protection, atomic output, and reporting of damaged input.

use std::fs::File;

use crate::fixture::{TestDirectory, read_stderr};
use crate::signals::create_noisy_speech;
use crate::wav::Wav;

#[test]
fn input_is_never_overwritten() {
    let directory = TestDirectory::new();
    let original = directory.read("in.wav");
    directory.write("sub/in.wav", &original);
    for line in [
        "in.wav -o in.wav",
        "in.wav -o sub/../in.wav",
        "in.wav -o missing/../in.wav",
        "in.wav --out-dir .",
        "in.wav --out-dir missing/deeper/../..",
        "sub/in.wav -o missing/../in.wav --learn-from in.wav",
        "sub/in.wav -o in.wav --learn-from in.wav",
    ] {
        directory.assert_exit(&format!("denoise {line} --force"), 1, &["is an input"]);
    }
    directory.write("in.aiff", &original);
    directory.assert_exit("denoise in.aiff in.wav --out-dir . --force", 1, &["2 of 2"]);

    let redirected = File::open(directory.path("in.wav")).unwrap();
    let output = directory
        .create_command("denoise - -o in.wav --force")
        .stdin(redirected)
        .output()
        .unwrap();
    assert!(read_stderr(&output).contains("is an input"));
    assert!(directory.read("in.wav") == original);
}

#[cfg(unix)]
#[test]
fn input_is_recognised_through_a_symlink() {
    let directory = TestDirectory::new();
    std::os::unix::fs::symlink("in.wav", directory.path("link.wav")).unwrap();
    directory.assert_exit("denoise link.wav -o in.wav --force", 1, &["is an input"]);
    directory.assert_exit("denoise in.wav -o link.wav --force", 1, &["is an input"]);
}

#[cfg(unix)]
#[test]
fn output_path_that_resolves_to_an_input_at_commit_is_rejected() {
    let directory = TestDirectory::new();
    let original = directory.read("in.wav");
    let (child, stdin) =
        spawn_with_open_pipe(&directory, "-o out/in.wav --force --learn-from in.wav");
    std::fs::rename(directory.path("out"), directory.path("moved")).unwrap();
    std::os::unix::fs::symlink(".", directory.path("out")).unwrap();
    let part = directory.list_directory("moved").remove(0);
    std::fs::rename(directory.path("moved").join(&part), directory.path(&part)).unwrap();
    drop(stdin);
    assert!(read_stderr(&child.wait_with_output().unwrap()).contains("is an input"));
    assert!(directory.read("in.wav") == original);
    assert_eq!(directory.list_directory("."), ["in.wav", "moved", "out"]);
}

#[test]
fn existing_output_requires_force() {
    let directory = TestDirectory::new();
    directory.write("out.wav", "existing");
    directory.assert_exit("denoise in.wav -o out.wav", 1, &["out.wav", "--force"]);
    directory.write("bad.wav", "not audio");
    directory.assert_exit("denoise bad.wav -o out.wav --force", 1, &["bad.wav"]);
    assert_eq!(directory.read("out.wav"), b"existing");
    directory.run_quell("denoise in.wav -o out.wav --force");
    assert_eq!(
        directory.read_mono("out.wav").len(),
        create_noisy_speech().len()
    );
}

#[test]
fn inputs_with_the_same_output_path_are_rejected() {
    let directory = TestDirectory::new();
    directory.write("a/take.wav", directory.read("in.wav"));
    directory.write("b/take.aiff", directory.read("in.wav"));
    let line = "denoise a/take.wav in.wav b/take.aiff --out-dir out --force";
    directory.assert_exit(line, 1, &["a/take.wav", "b/take.aiff", "share"]);
    assert_eq!(directory.list_directory("out"), ["in.wav"]);
}

#[test]
fn batch_reports_invalid_files_and_processes_the_rest() {
    let directory = TestDirectory::new();
    directory.write("empty.wav", "");
    directory.write("notes.wav", "Scene 4, take 2");
    directory.write("header.wav", &directory.read("in.wav")[..30]);
    directory.write("subdirectory/x.txt", "");
    directory.write("last.wav", directory.read("in.wav"));
    directory.assert_exit(
        "denoise empty.wav in.wav notes.wav gone.wav header.wav subdirectory last.wav --out-dir out -j 3",
        1,
        &[
            "empty.wav: the file is empty",
            "notes.wav: the file is not in a format that Quell recognises",
            "gone.wav: ",
            "header.wav: the format chunk is damaged",
            "subdirectory: the directory contains no audio or video files",
            "5 of 7",
        ],
    );
    assert_eq!(directory.list_directory("out"), ["in.wav", "last.wav"]);
    assert!(directory.read_mono("out/last.wav") == directory.denoise(""));
}

#[test]
fn truncated_file_is_partially_processed_with_exit_status_3() {
    let directory = TestDirectory::new();
    directory.run_quell("denoise in.wav -o in.flac --bypass on");
    for name in ["in.wav", "in.flac"] {
        let original = directory.read(name);
        directory.write(name, &original[..original.len() / 2 + 1]);
        directory.assert_exit(
            &format!("denoise {name} -o out.wav --force"),
            3,
            &[name, "truncated", "5.000 s"],
        );
        assert!((30_000..45_000).contains(&directory.read_mono("out.wav").len()));
        directory.assert_exit(&format!("vad {name}"), 3, &["truncated"]);
    }
}

#[test]
fn flac_with_a_bit_error_produces_no_output() {
    let directory = TestDirectory::new();
    directory.run_quell("denoise in.wav -o in.flac --bypass on");
    let mut bytes = directory.read("in.flac");
    let middle = bytes.len() / 2;
    bytes[middle] ^= 4;
    directory.write("in.flac", bytes);
    directory.assert_exit("denoise in.flac --out-dir out", 1, &["in.flac", "damaged"]);
    assert_eq!(directory.list_directory("out"), [""; 0]);
}

#[test]
fn non_finite_samples_are_reported_and_absent_from_the_output() {
    let directory = TestDirectory::new();
    let mut samples = create_noisy_speech();
    samples[500..502].copy_from_slice(&[f32::NAN, f32::INFINITY]);
    directory.write("in.wav", Wav::float(&[samples]).to_bytes());
    directory.assert_exit(
        "denoise in.wav -o out.wav",
        0,
        &["2 samples are NaN or infinite"],
    );
    assert!(
        directory
            .read_mono("out.wav")
            .iter()
            .all(|sample| sample.is_finite())
    );
}

#[test]
fn unsupported_sample_rate_or_channel_count_is_rejected() {
    let directory = TestDirectory::new();
    let wav = Wav::integer(16, &[vec![0.0; 990]]);
    for (rate, channels, cause) in [
        (0, 1, "0 Hz"),
        (7_999, 1, "8000 to 384000 Hz"),
        (u32::MAX, 1, "4294967295 Hz"),
        (48_000, 0, "0 channels"),
        (48_000, 33, "1 to 32"),
        (48_000, u16::MAX, "65535 channels"),
    ] {
        directory.write(
            "in.wav",
            Wav {
                rate,
                channels,
                ..wav.clone()
            }
            .to_bytes(),
        );
        directory.assert_exit("denoise in.wav -o out.wav", 1, &[cause]);
    }
    directory.write(
        "in.wav",
        Wav {
            channels: 9,
            ..wav.clone()
        }
        .to_bytes(),
    );
    directory.assert_exit("denoise in.wav -o out.flac", 1, &["8 channels"]);
    assert_eq!(directory.list_directory("."), ["in.wav"]);
    directory.write(
        "in.wav",
        Wav {
            rate: 384_000,
            channels: 32,
            ..wav
        }
        .to_bytes(),
    );
    directory.run_quell("denoise in.wav -o out.wav");
}

#[test]
fn corrupt_wav_headers_cause_no_panic() {
    let directory = TestDirectory::new();
    let original = Wav::integer(16, &[create_noisy_speech()[..600].to_vec()]).to_bytes();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut line = "denoise --out-dir out".to_owned();
    for index in 0..200 {
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..4) {
            bytes[rng.usize(4..44)] = rng.choice([0, 1, 2, 3, 7, 0x11, 0x80, 0xff]).unwrap();
        }
        directory.write(&format!("{index}.wav"), bytes);
        line += &format!(" {index}.wav");
    }
    let output = directory.create_command(&line).output().unwrap();
    let stderr = read_stderr(&output);
    assert!(!stderr.contains("panicked"), "{stderr}");
    assert_eq!(
        stderr.matches("error: ").count() - 1 + directory.list_directory("out").len(),
        200
    );
}

#[cfg(unix)]
#[test]
fn write_error_preserves_the_previous_output_and_removes_the_temporary_file() {
    let directory = TestDirectory::new();
    for name in ["out.wav", "out.flac"] {
        directory.write(name, "existing");
        let script = format!("ulimit -f 40; \"$QUELL\" denoise in.wav -o {name} --force");
        let output = directory
            .create_process("sh")
            .args(["-c", &script])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(read_stderr(&output).contains(&format!("cannot write {name}")));
        assert_eq!(directory.read(name), b"existing");
    }
    assert_eq!(
        directory.list_directory("."),
        ["in.wav", "out.flac", "out.wav"]
    );
}

/// Starts the command on a pipe, and returns once it is writing its output. It runs until the
/// returned pipe is closed.
#[cfg(unix)]
fn spawn_with_open_pipe(
    directory: &TestDirectory,
    flags: &str,
) -> (std::process::Child, std::process::ChildStdin) {
    use std::io::Write;
    use std::process::Stdio;

    let mut command = directory.create_command(&format!("denoise - {flags}"));
    let mut child = command
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let unbounded_wav = Wav {
        declared_size: Some(0),
        ..Wav::integer(16, &[create_noisy_speech().repeat(10)])
    };
    // The data exceeds the pipe's capacity, so this blocks until the command has read most of it.
    stdin.write_all(&unbounded_wav.to_bytes()).unwrap();
    (child, stdin)
}

#[cfg(unix)]
#[test]
fn termination_signal_removes_the_temporary_file() {
    let directory = TestDirectory::new();
    for (signal, status) in [("HUP", 129), ("INT", 130), ("QUIT", 131), ("TERM", 143)] {
        let (mut child, _stdin) = spawn_with_open_pipe(&directory, "-o out/clean.wav");
        assert!(matches!(&directory.list_directory("out")[..], [name] if name.ends_with(".part")));

        let kill = format!("kill -{signal} {}", child.id());
        assert!(
            directory
                .create_process("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert_eq!(directory.list_directory("out"), [""; 0]);
    }
}

#[cfg(unix)]
#[test]
fn part_file_is_removed_only_after_its_process_is_killed() {
    let directory = TestDirectory::new();
    let (mut child, _stdin) = spawn_with_open_pipe(&directory, "-o out/killed.wav");
    directory.run_quell("denoise in.wav -o out/a.wav");
    assert!(matches!(&directory.list_directory("out")[..], [part, _] if part.ends_with(".part")));

    child.kill().unwrap();
    child.wait().unwrap();
    directory.write("out/.quell-my-notes.part", "not a temporary file");
    directory.run_quell("denoise in.wav -o out/b.wav");
    assert_eq!(
        directory.list_directory("out"),
        [".quell-my-notes.part", "a.wav", "b.wav"]
    );
}

#[cfg(unix)]
#[test]
fn skip_existing_skips_an_output_that_a_concurrent_run_finishes_first() {
    let directory = TestDirectory::new();
    let (child, stdin) = spawn_with_open_pipe(&directory, "-o out/a.wav --skip-existing");
    directory.run_quell("denoise in.wav -o out/a.wav --skip-existing");
    let expected = directory.read("out/a.wav");
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), read_stderr(&output).as_str()),
        (Some(0), "")
    );
    assert!(directory.read("out/a.wav") == expected);
    assert_eq!(directory.list_directory("out"), ["a.wav"]);
}

#[cfg(unix)]
#[test]
fn sighup_is_ignored_under_nohup() {
    let directory = TestDirectory::new();
    // The second `cat` runs once the first has filled the pipe and the command has drained it.
    directory.write(
        "long.wav",
        Wav {
            declared_size: Some(0),
            ..Wav::integer(16, &[create_noisy_speech().repeat(10)])
        }
        .to_bytes(),
    );
    let script = r#"(cat long.wav; kill -HUP "$(cat pid)"; cat long.wav) |
        sh -c 'echo $$ > pid; exec nohup "$QUELL" denoise - -o out.wav'"#;
    let output = directory
        .create_process("sh")
        .args(["-c", script])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", read_stderr(&output));
    assert!(directory.read_mono("out.wav").len() >= 20 * create_noisy_speech().len());
}

#[cfg(unix)]
#[test]
fn output_has_default_file_permissions() {
    let directory = TestDirectory::new();
    directory.denoise("");
    let get_permissions = |name| directory.path(name).metadata().unwrap().permissions();
    assert_eq!(get_permissions("cleaned.wav"), get_permissions("in.wav"));
}

#[test]
fn control_characters_in_file_names_are_escaped() {
    TestDirectory::new().assert_exit("vad \x1b[2J.wav", 1, &["\\u{1b}[2J.wav"]);
}

#[cfg(unix)]
#[test]
fn write_error_ends_the_process_while_the_input_pipe_is_stalled() {
    use std::io::Write;
    use std::process::Stdio;

    let directory = TestDirectory::new();
    let mut child = directory
        .create_command("denoise - -o -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // One block of 16,384 samples and a part of the next. A block exceeds the output pipe's capacity.
    let wav = Wav::with_encoding(3, 64, &[create_noisy_speech()], |sample| {
        f64::from(sample).to_le_bytes().to_vec()
    });
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&wav.to_bytes()[..8 * 30_000]).unwrap();
    drop(child.stdout.take());

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(read_stderr(&output).contains("cannot write standard output"));
}
