//! Help text, usage errors and shell completions.

use quell_dsp::Param;

use crate::fixture::TestDirectory;

#[test]
fn help_lists_examples_and_the_range_and_default_of_each_parameter() {
    for line in ["--help", "denoise --help", "vad -h"] {
        let help = TestDirectory::new()
            .run_quell(line)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(help.contains("quell denoise take.wav -o clean.wav"));
        for param in Param::ALL
            .into_iter()
            .filter(|&param| param != Param::Learn)
        {
            let has_entry = help
                .split(&format!(" --{} ", param.spec().id))
                .skip(1)
                .any(|rest| {
                    let entry = rest.split(" --").next().unwrap();
                    entry.contains(&param.describe_valid_values())
                        && entry.contains(&param.format(param.spec().default))
                });
            assert!(has_entry, "{line}: {param:?}");
        }
    }
}

#[test]
fn invalid_value_error_names_the_flag_and_its_range() {
    let directory = TestDirectory::new();
    for (flag, value, accepted) in [
        ("--reduction", "61", "60"),
        ("--reduction", "-12", "60"),
        ("--alpha", "NaN", "0.999"),
        ("--rule", "best", "cube-root"),
        ("--link", "maybe", "off"),
        ("--learn", "on", "--learn-from"),
    ] {
        directory.assert_exit(
            &format!("denoise in.wav -o out.wav {flag} {value}"),
            2,
            &[flag, accepted],
        );
    }
    assert_eq!(directory.list_directory("."), ["in.wav"]);
}

#[test]
fn invalid_output_or_preset_error_lists_the_alternatives() {
    let directory = TestDirectory::new();
    directory.write("typo.toml", "version = 1\nreducton = 3");
    directory.assert_exit("denoise in.wav", 2, &["--output", "--out-dir"]);
    directory.assert_exit("denoise in.wav -o out.mp3", 1, &[".wav or .flac"]);
    directory.assert_exit("denoise in.wav b.wav -o out.wav", 1, &["--out-dir"]);
    directory.assert_exit("denoise - --out-dir out", 1, &["--output"]);
    directory.assert_exit(
        "denoise in.wav -o out.wav --preset dialog",
        1,
        &["dialogue, podcast"],
    );
    directory.assert_exit(
        "denoise in.wav -o out.wav --preset typo.toml",
        1,
        &["typo.toml", "reducton"],
    );
    assert_eq!(directory.list_directory("."), ["in.wav", "typo.toml"]);
}

#[test]
fn completions_include_the_parameter_flags() {
    for run_shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            TestDirectory::new()
                .run_quell(&format!("completions {run_shell}"))
                .contains("min-silence"),
            "{run_shell}"
        );
    }
    assert!(
        TestDirectory::new()
            .run_quell("completions bash")
            .contains("cube-root")
    );
}
