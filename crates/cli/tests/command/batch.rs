//! Directory inputs, resumed batches and the summary.

use serde_json::{Value, json};

use crate::fixture::TestDirectory;
use crate::signals::{
    add_hum, create_noisy_speech, generate_noise, measure_level_db, seconds_to_samples,
};
use crate::wav::Wav;

fn create_batch_fixture() -> TestDirectory {
    let directory = TestDirectory::new();
    for (name, seconds) in [
        ("day1/T001.WAV", 0.5),
        ("day2/T001.WAV", 0.6),
        ("day2/wild/T002.bwf", 0.7),
    ] {
        directory.write(
            &format!("shoot/{name}"),
            Wav::integer(
                16,
                &[create_noisy_speech()[..seconds_to_samples(seconds)].to_vec()],
            )
            .to_bytes(),
        );
    }
    for other in ["notes.txt", "day1/._T001.WAV", ".Trashes/old.wav"] {
        directory.write(&format!("shoot/{other}"), "not audio");
    }
    directory
}

#[track_caller]
fn run_and_get_totals(directory: &TestDirectory, line: &str) -> String {
    directory.run_quell(line).lines().last().unwrap().to_owned()
}

#[test]
fn output_directory_mirrors_the_input_tree() {
    let directory = create_batch_fixture();
    assert_eq!(
        run_and_get_totals(&directory, "denoise shoot --out-dir clean"),
        "3 cleaned, 3 passed over"
    );
    assert_eq!(directory.list_directory("clean"), ["day1", "day2"]);
    for (name, seconds) in [
        ("day1/T001.WAV", 0.5),
        ("day2/T001.WAV", 0.6),
        ("day2/wild/T002.wav", 0.7),
    ] {
        assert_eq!(
            directory.read_mono(&format!("clean/{name}")).len(),
            seconds_to_samples(seconds)
        );
    }
    directory.assert_exit("denoise shoot -o out.wav", 1, &["--out-dir"]);
}

#[test]
fn several_input_directories_keep_their_names() {
    let directory = create_batch_fixture();
    directory.run_quell("denoise shoot/day1 shoot/day2/wild/.. in.wav --out-dir clean");
    assert_eq!(
        directory.list_directory("clean"),
        ["day1", "day2", "in.wav"]
    );
    assert_eq!(directory.list_directory("clean/day2"), ["T001.WAV", "wild"]);
}

#[test]
fn output_directory_inside_the_input_is_not_scanned() {
    let directory = create_batch_fixture();
    for _ in 0..2 {
        let line = "denoise shoot --out-dir shoot/day1/../clean --force";
        assert_eq!(
            run_and_get_totals(&directory, line),
            "3 cleaned, 3 passed over"
        );
    }
    assert_eq!(directory.list_directory("shoot/clean"), ["day1", "day2"]);
    directory.assert_exit(
        "denoise shoot/day1 --out-dir shoot/day1 --force",
        1,
        &["is an input"],
    );
}

#[test]
fn suffix_writes_beside_the_inputs_and_ignores_previous_outputs() {
    let directory = create_batch_fixture();
    assert_eq!(
        run_and_get_totals(&directory, "denoise shoot --suffix -clean"),
        "3 cleaned, 3 passed over"
    );
    assert_eq!(
        run_and_get_totals(&directory, "denoise shoot --suffix -clean -f"),
        "3 cleaned, 6 passed over"
    );
    let arguments = "denoise shoot/day2/T001.WAV shoot/day2/T001-clean.WAV --suffix -clean";
    assert_eq!(
        run_and_get_totals(&directory, &format!("{arguments} --skip-existing")),
        "0 cleaned, 1 skipped, 1 passed over"
    );
    directory.assert_exit(&format!("{arguments} --force"), 1, &["is an input"]);
    assert_eq!(
        directory.list_directory("shoot/day2"),
        ["T001-clean.WAV", "T001.WAV", "wild"]
    );
    assert_eq!(
        directory.list_directory("shoot/day2/wild"),
        ["T002-clean.wav", "T002.bwf"]
    );

    directory.run_quell("denoise in.wav --suffix .nr --out-dir out");
    assert_eq!(directory.list_directory("out"), ["in.nr.wav"]);
    for invalid in ["--force", "a/b", "x -o out.wav"] {
        directory.assert_exit(
            &format!("denoise in.wav --suffix {invalid}"),
            2,
            &["--suffix"],
        );
    }
}

#[test]
fn skip_existing_processes_only_missing_outputs() {
    let directory = create_batch_fixture();
    directory.write("clean/day1/T001.WAV", "done before");
    let line = "denoise shoot --out-dir clean --skip-existing";
    assert_eq!(
        run_and_get_totals(&directory, line),
        "2 cleaned, 1 skipped, 3 passed over"
    );
    assert_eq!(directory.read("clean/day1/T001.WAV"), b"done before");
    directory.assert_exit(
        "denoise in.wav --out-dir . --skip-existing",
        1,
        &["is an input"],
    );
}

#[cfg(unix)]
#[test]
fn symlinks_are_followed_except_for_cycles() {
    let directory = create_batch_fixture();
    for (target, link) in [
        ("../in.wav", "linked.wav"),
        (".", "again"),
        ("gone.wav", "lost.wav"),
    ] {
        std::os::unix::fs::symlink(target, directory.path("shoot").join(link)).unwrap();
    }
    directory.assert_exit("denoise shoot --out-dir clean", 1, &["lost.wav", "1 of 5"]);
    assert_eq!(
        directory.list_directory("clean"),
        ["day1", "day2", "linked.wav"]
    );
}

#[test]
fn summary_noise_levels_match_the_speech_pauses() {
    let directory = TestDirectory::new();
    // Digital silence must be excluded from the noise level.
    let input = [create_noisy_speech(), vec![0.0; seconds_to_samples(3.0)]].concat();
    directory.write(
        "in.wav",
        Wav::float(std::slice::from_ref(&input)).to_bytes(),
    );
    let line = "denoise in.wav -o out.wav --force --learn-from 0..1";
    let summary: Value =
        serde_json::from_str(&directory.run_quell(&format!("{line} --json"))).unwrap();
    let [before, after] =
        ["noise_before_db", "noise_after_db"].map(|key| summary["files"][0][key].as_f64().unwrap());
    let measure_pause_db = |samples: &[f32]| {
        f64::from(measure_level_db(
            &samples[seconds_to_samples(0.1)..seconds_to_samples(1.4)],
        ))
    };
    assert!((before - measure_pause_db(&input)).abs() < 0.5, "{before}");
    assert!(
        (after - measure_pause_db(&directory.read_mono("out.wav"))).abs() < 1.0,
        "{after}"
    );
    assert_eq!(
        directory.run_quell(line),
        format!("in.wav: noise {before:.1} dBFS before, {after:.1} after\n")
    );
}

#[test]
fn summary_reports_hum_and_clicks_only_if_detected() {
    let directory = TestDirectory::new();
    let mut samples = generate_noise(1, 8.0);
    directory.write(
        "all/plain.wav",
        Wav::float(std::slice::from_ref(&samples)).to_bytes(),
    );
    add_hum(&mut samples);
    [3.005, 4.508, 6.211]
        .into_iter()
        .for_each(|seconds| samples[seconds_to_samples(seconds)] += 0.5);
    directory.write("all/with-hum.wav", Wav::float(&[samples]).to_bytes());

    let line = "denoise all --out-dir out --force --clicks 50";
    let summary: Value =
        serde_json::from_str(&directory.run_quell(&format!("{line} --json"))).unwrap();
    let (plain, with_hum) = (&summary["files"][0], &summary["files"][1]);
    assert_eq!(
        (&plain["hum"], &plain["clicks_repaired"]),
        (&Value::Null, &json!(0))
    );
    assert_eq!(
        (&with_hum["hum"]["hz"], &with_hum["clicks_repaired"]),
        (&json!(60.0), &json!(3))
    );
    assert!(
        (with_hum["hum"]["removed_db"].as_f64().unwrap() + 30.0).abs() < 2.0,
        "{with_hum}"
    );
    let text = directory.run_quell(line);
    assert!(
        text.contains("; 60.0 Hz hum of ") && text.contains("; 3 clicks repaired"),
        "{text}"
    );
}

#[test]
fn json_lists_every_file_in_input_order() {
    let directory = TestDirectory::new();
    directory.write("all/a'é.wav", Wav::float(&[vec![0.0; 4_000]]).to_bytes());
    directory.write("all/b.wav", "");
    directory.write("all/c.wav", &directory.read("in.wav")[..9_000]);
    directory.write("all/d.wav", directory.read("in.wav"));
    directory.write("all/e.txt", "");
    directory.write("out/d.wav", "");
    let output = directory
        .create_command("denoise all --out-dir out --skip-existing --json -j 3")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    let files = summary["files"].as_array().unwrap();
    let statuses: Vec<_> = files.iter().map(|file| &file["status"]).collect();
    assert_eq!(statuses, ["cleaned", "failed", "truncated", "skipped"]);
    assert_eq!(
        files[0]["output"],
        json!(std::path::Path::new("out").join("a'é.wav"))
    );
    assert_eq!(files[0]["noise_before_db"], Value::Null);
    assert_eq!(files[1]["error"], "the file is empty");
    assert!(
        files[2]["warnings"][0]
            .as_str()
            .unwrap()
            .contains("truncated")
    );
    assert_eq!(summary["passed_over"], 1);
    directory.assert_exit("denoise in.wav -o - --json", 1, &["--json"]);
}
