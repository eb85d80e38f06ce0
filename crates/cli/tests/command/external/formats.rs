//! Files written and read by FFmpeg and SoX, a real terminal, and a file past 4 GB.

use super::tools::{FFMPEG, create_stereo_fixture, decode_with_ffmpeg, run_ffprobe, run_shell};
use crate::fixture::{TestDirectory, read_stderr};
use crate::signals::measure_error_db;

#[test]
fn lossless_formats_match_ffmpeg_exactly() {
    let directory = create_stereo_fixture();
    for (tool, options, name, codec) in [
        ("ffmpeg", "-c:a pcm_u8", "a.wav", "pcm_u8"),
        (
            "ffmpeg",
            "-c:a pcm_s24le -write_bext 1",
            "a.wav",
            "pcm_s24le",
        ),
        (
            "ffmpeg",
            "-c:a pcm_s32le -rf64 always",
            "a.wav",
            "pcm_s32le",
        ),
        ("ffmpeg", "-c:a pcm_f64le", "a.wav", "pcm_f64le"),
        ("ffmpeg", "-c:a pcm_mulaw", "a.wav", "pcm_s16le"),
        ("ffmpeg", "-c:a pcm_alaw", "a.wav", "pcm_s16le"),
        ("ffmpeg", "-c:a pcm_f32le -ac 6", "a.wav", "pcm_f32le"),
        ("ffmpeg", "-c:a pcm_s16be", "a.aiff", "pcm_s16le"),
        ("ffmpeg", "-c:a pcm_s24be -ar 96000", "a.AIF", "pcm_s24le"),
        ("ffmpeg", "-c:a pcm_f32be", "a.aifc", "pcm_f32le"),
        ("ffmpeg", "-sample_fmt s32 -ac 6", "a.flac", "pcm_s24le"),
        ("ffmpeg", "-sample_fmt s16", "a.oga", "pcm_s16le"),
        ("ffmpeg", "-c:a alac -sample_fmt s16p", "a.m4a", "pcm_s16le"),
        ("ffmpeg", "-c:a alac -sample_fmt s32p", "a.m4a", "pcm_s24le"),
        ("ffmpeg", "-c:a pcm_s24be", "a.caf", "pcm_s24le"),
        ("ffmpeg", "-c:a pcm_f32le -ac 4", "a.caf", "pcm_f32le"),
        ("ffmpeg", "-c:a alac -sample_fmt s16p", "a.caf", "pcm_s16le"),
        (
            "ffmpeg",
            "-c:a alac -sample_fmt s32p -ac 6",
            "a.m4a",
            "pcm_s24le",
        ),
        ("ffmpeg", "-c:a alac -ar 96000", "a.m4a", "pcm_s24le"),
        ("ffmpeg", "-c:a flac -sample_fmt s16", "a.mka", "pcm_s16le"),
        (
            "ffmpeg",
            "-c:a flac -sample_fmt s16 -live 1",
            "a.mka",
            "pcm_s16le",
        ),
        ("ffmpeg", "-c:a pcm_s24le -ac 6", "a.mkv", "pcm_s24le"),
        ("ffmpeg", "-c:a pcm_f32le", "a.mkv", "pcm_f32le"),
        ("ffmpeg", "-c:a pcm_s16le", "a.mov", "pcm_s16le"),
        ("ffmpeg", "-c:a pcm_s16be", "a.mov", "pcm_s16le"),
        ("ffmpeg", "-c:a pcm_s24be -ar 96000", "a.mov", "pcm_s24le"),
        ("sox", "-b 24 -c 4", "a.wav", "pcm_s24le"),
        ("sox", "-b 16 -c 32", "a.wav", "pcm_s16le"),
        ("sox", "-e u-law -r 8000", "a.wav", "pcm_s16le"),
        ("sox", "-b 8", "a.aiff", "pcm_u8"),
        ("sox", "-b 16 -r 44100", "a.flac", "pcm_s16le"),
    ] {
        let reader = if tool == "sox" {
            "sox".to_owned()
        } else {
            format!("{FFMPEG} -i")
        };
        run_shell(&directory, &format!("{reader} in.wav {options} {name}"));
        directory.run_quell(&format!("denoise {name} -o out.wav --force --bypass on"));
        let case = format!("{tool} {options} {name}");
        assert!(
            decode_with_ffmpeg(&directory, "out.wav") == decode_with_ffmpeg(&directory, name),
            "{case}"
        );
        assert_eq!(
            run_ffprobe(&directory, "out.wav", "stream=codec_name"),
            codec,
            "{case}"
        );
        let entries = "stream=sample_rate,channels";
        assert_eq!(
            run_ffprobe(&directory, "out.wav", entries),
            run_ffprobe(&directory, name, entries),
            "{case}"
        );
    }
}

#[test]
fn lossy_formats_are_time_aligned_with_their_source() {
    let directory = create_stereo_fixture();
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -ar 44100 -af atrim=end=4.87654 source.wav"),
    );
    let source = decode_with_ffmpeg(&directory, "source.wav");
    for (options, name) in [
        ("-b:a 192k -metadata title=Tåke", "a.mp3"),
        ("-q:a 2", "a.MP3"),
        ("-c:a libvorbis -q:a 7", "a.ogg"),
        ("-c:a aac -b:a 192k", "a.m4a"),
        ("-c:a aac -b:a 192k -movflags +faststart", "a.M4A"),
    ] {
        run_shell(
            &directory,
            &format!("{FFMPEG} -i source.wav {options} {name}; rm -rf out"),
        );
        directory.run_quell(&format!("denoise {name} --out-dir out --bypass on"));
        assert!(
            measure_error_db(&source, &decode_with_ffmpeg(&directory, "out/a.wav")) < -15.0,
            "{options} {name}"
        );
    }
}

#[test]
fn files_without_a_declared_length_are_read_to_the_end() {
    let directory = create_stereo_fixture();
    for (options, name) in [
        // A high bit rate followed by silence, so that a length estimated from the first frames is
        // far too short.
        ("-af apad=pad_dur=20 -q:a 2 -write_xing 0 -f mp3", "a.mp3"),
        ("-f flac", "a.flac"),
        (
            "-c:a aac -movflags empty_moov -frag_duration 1000000 -f mp4",
            "a.m4a",
        ),
    ] {
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav {options} - > {name}"),
        );
        directory.run_quell(&format!("denoise {name} -o out.wav --force --bypass on"));
        assert!(
            measure_error_db(
                &decode_with_ffmpeg(&directory, name),
                &decode_with_ffmpeg(&directory, "out.wav")
            ) < -30.0,
            "{name}"
        );
    }
}

#[test]
fn ima_and_ms_adpcm_are_decoded() {
    let directory = create_stereo_fixture();
    for codec in ["adpcm_ima_wav", "adpcm_ms"] {
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav -c:a {codec} a.wav"),
        );
        directory.run_quell("denoise a.wav -o out.wav --force --bypass on");
        assert!(
            measure_error_db(
                &decode_with_ffmpeg(&directory, "a.wav"),
                &decode_with_ffmpeg(&directory, "out.wav")
            ) < -30.0,
            "{codec}"
        );
        // Reduces the header's frames per block by 8.
        let mut bytes = directory.read("a.wav");
        bytes[38] -= 8;
        directory.write("a.wav", bytes);
        directory.assert_exit("denoise a.wav -o out.wav --force", 1, &["do not fill"]);
    }
}

#[test]
fn truncation_and_corruption_are_reported_in_every_format() {
    let directory = create_stereo_fixture();
    for (options, name, has_structure) in [
        ("", "a.aiff", false),
        ("", "a.flac", true),
        ("", "a.mp3", true),
        ("", "a.ogg", true),
        ("", "a.opus", true),
        ("", "a.m4a", true),
        ("-movflags +faststart", "a.m4a", true),
        ("-movflags empty_moov -frag_duration 500000", "a.m4a", true),
        ("", "a.caf", false),
        ("-c:a flac", "a.mka", true),
        ("-c:a libvorbis", "a.webm", false),
    ] {
        run_shell(&directory, &format!("{FFMPEG} -i in.wav {options} {name}"));
        let original = directory.read(name);
        let mut corrupted = original.clone();
        corrupted[original.len() / 2..][..2_000].fill(0);
        let truncated = original[..original.len() * 3 / 4].to_vec();
        for bytes in std::iter::once(truncated).chain(has_structure.then_some(corrupted)) {
            directory.write(name, &bytes);
            let output = directory
                .create_command(&format!("denoise {name} -o out.wav --force"))
                .output()
                .unwrap();
            let stderr = read_stderr(&output);
            let names_the_cause = stderr.contains("truncated") || stderr.contains("damaged");
            assert!(
                !output.status.success() && names_the_cause,
                "{name}, {} bytes: {stderr}",
                bytes.len()
            );
        }
    }
}

#[test]
fn ffmpeg_and_sox_read_the_flac_output_and_the_timecode() {
    let directory = create_stereo_fixture();
    let bext = "-write_bext 1 -metadata time_reference=1728000000";
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -c:a pcm_s24le {bext} a.wav"),
    );
    directory.run_quell("denoise a.wav -o out.wav");
    assert_eq!(
        run_ffprobe(&directory, "out.wav", "format_tags=time_reference"),
        "1728000000"
    );
    directory.assert_exit("denoise a.wav -o out.flac", 0, &["timecode"]);
    assert!(
        decode_with_ffmpeg(&directory, "out.flac") == decode_with_ffmpeg(&directory, "out.wav")
    );
    run_shell(
        &directory,
        "cmp <(sox out.flac -t s32 -) <(sox out.wav -t s32 -)",
    );
}

#[test]
fn ffmpeg_and_sox_pipelines_match_file_output() {
    let directory = TestDirectory::new();
    let expected = directory.denoise("");
    for script in [
        format!("{FFMPEG} -i in.wav -f wav - | \"$QUELL\" denoise - -o - | {FFMPEG} -i - out.wav"),
        "sox in.wav -t wav - trim 0 | \"$QUELL\" denoise - -o - | sox -t wav - out.wav".to_owned(),
    ] {
        run_shell(&directory, &script);
        assert!(
            decode_with_ffmpeg(&directory, "out.wav") == expected,
            "{script}"
        );
    }
}

#[test]
fn terminal_shows_a_progress_bar_and_is_rejected_as_audio_output() {
    let directory = TestDirectory::new();
    let run_on_terminal = |line: &str| {
        let script = format!("TERM=xterm script -qc '\"$QUELL\" {line}' /dev/null");
        String::from_utf8(run_shell(&directory, &script)).unwrap()
    };
    assert!(run_on_terminal("denoise in.wav -o out.wav").contains('%'));
    assert!(run_on_terminal("denoise in.wav -o -").contains("standard output is a terminal"));
}

#[test]
fn output_over_4_gb_is_complete() {
    let directory = TestDirectory::new();
    // 1,410 s of 384 kHz in 64 bits is 4.33 GB. The last second is a constant.
    let source = format!(
        "{FFMPEG} -f lavfi -i anullsrc=r=384000:cl=mono:n=48000:d=1409 -f lavfi -i aevalsrc=0.25:s=384000:d=1 \
         -filter_complex concat=v=0:a=1 -c:a pcm_f64le -f wav -"
    );
    run_shell(
        &directory,
        &format!("{source} | \"$QUELL\" denoise - -o big.wav --bypass on"),
    );
    assert_eq!(
        run_ffprobe(&directory, "big.wav", "stream=duration_ts"),
        (1_410 * 384_000).to_string()
    );
    run_shell(
        &directory,
        &format!("{FFMPEG} -ss 1408.5 -i big.wav end.wav"),
    );
    assert!(
        decode_with_ffmpeg(&directory, "end.wav")
            == [vec![0.0; 192_000], vec![0.25; 384_000]].concat()
    );
}

#[test]
fn concatenated_streams_are_rejected() {
    let directory = create_stereo_fixture();
    for (name, cause) in [("a.mp3", "concatenated MP3"), ("a.ogg", "several streams")] {
        run_shell(
            &directory,
            &format!(
                "{FFMPEG} -i in.wav {name}; {FFMPEG} -i in.wav b{name}; cat b{name} >> {name}"
            ),
        );
        directory.assert_exit(&format!("denoise {name} -o out.wav"), 1, &[cause]);
    }
}

#[test]
fn tags_are_preserved_from_flac_to_flac() {
    let directory = create_stereo_fixture();
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -metadata title='Tåke 2=a' -metadata SCENE=12 a.flac"),
    );
    directory.run_quell("denoise a.flac -o out.flac");
    assert_eq!(
        run_ffprobe(&directory, "out.flac", "format_tags=title,SCENE"),
        "Tåke 2=a,12"
    );
}

#[test]
fn flac_output_is_within_2_percent_of_libflac_level_5() {
    let directory = TestDirectory::new();
    let demo_path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../assets/demo.wav");
    directory.write("demo.wav", std::fs::read(demo_path).unwrap());
    directory.run_quell("denoise demo.wav -o out.flac");
    run_shell(&directory, "sox out.flac -C 5 reference.flac");
    let [actual, reference] = ["out.flac", "reference.flac"].map(|name| directory.read(name).len());
    assert!(
        100 * actual <= 102 * reference,
        "{actual} bytes, and libFLAC's has {reference}"
    );
}
