//! Container formats: each is decoded as FFmpeg decodes it, or rejected with a working FFmpeg
//! command.

use std::fs::OpenOptions;
use std::io::{Seek, SeekFrom, Write};

use super::tools::{
    FFMPEG, create_stereo_fixture, decode_with_ffmpeg, run_ffprobe, run_shell,
    run_suggested_command,
};
use crate::fixture::TestDirectory;
use crate::signals::measure_error_db;
use crate::wav::{Wav, create_chunk, create_trailers};

const VIDEO_INPUT: &str = "-f lavfi -i testsrc=s=64x48:d=6 -c:v mpeg4";

/// FFmpeg does not end a lossy stream on the exact sample.
#[track_caller]
fn assert_matches_ffmpeg(directory: &TestDirectory, name: &str, case: &str) {
    directory.run_quell(&format!("denoise {name} -o out.wav --force --bypass on"));
    let (expected, actual) = (
        decode_with_ffmpeg(directory, name),
        decode_with_ffmpeg(directory, "out.wav"),
    );
    assert!(
        expected.len().abs_diff(actual.len()) <= 4_096,
        "{case}: {} for {}",
        actual.len(),
        expected.len()
    );
    let common_length = expected.len().min(actual.len());
    assert!(
        measure_error_db(&expected[..common_length], &actual[..common_length]) < -40.0,
        "{case}"
    );
}

#[test]
fn video_files_and_lossy_streams_match_ffmpeg_in_length_and_alignment() {
    let directory = create_stereo_fixture();
    directory.write(
        "chapters",
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=9\ntitle=One\n",
    );
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav {VIDEO_INPUT} -aac_pns 0 -ar 44100 film.mp4"),
    );
    for (options, name) in [
        ("-i in.wav -ar 88200", "a.m4a"),
        ("-i in.wav -ar 96000", "a.m4a"),
        ("-i in.wav -ar 48000", "a.aac"),
        ("-i in.wav -c:a libvorbis", "a.webm"),
        ("-i in.wav -c:a libvorbis -live 1", "a.webm"),
        ("-i in.wav -c:a libmp3lame", "a.mka"),
        ("-i film.mp4 -c copy", "a.mov"),
        ("-i film.mp4 -c copy", "a.mkv"),
        ("-i film.mp4 -i chapters -map_chapters 1 -c copy", "a.mp4"),
        ("-ss 1.7 -i film.mp4 -t 2 -c copy", "a.mp4"),
        ("-itsoffset 0.5 -i film.mp4 -c copy", "a.mp4"),
        ("-i film.mp4 -c copy -movflags frag_keyframe", "a.mp4"),
        (
            "-i film.mp4 -c copy -movflags frag_keyframe+empty_moov",
            "a.mp4",
        ),
        (
            "-i film.mp4 -c copy -movflags dash+global_sidx+frag_keyframe",
            "a.mp4",
        ),
        (
            "-i film.mp4 -c:v copy -c:a pcm_s16be -timecode 10:00:00:00",
            "a.mov",
        ),
    ] {
        run_shell(&directory, &format!("{FFMPEG} {options} -aac_pns 0 {name}"));
        assert_matches_ffmpeg(&directory, name, &format!("{options} {name}"));
    }
}

#[test]
fn formats_that_require_seeking_are_read_from_a_pipe() {
    let directory = create_stereo_fixture();
    for name in ["a.m4a", "a.caf", "a.mka", "a.aiff"] {
        run_shell(&directory, &format!("{FFMPEG} -i in.wav {name}"));
        directory.run_quell(&format!("denoise {name} -o named.wav --force --bypass on"));
        run_shell(
            &directory,
            &format!("cat {name} | \"$QUELL\" denoise - -o piped.wav --force --bypass on"),
        );
        assert!(
            directory.read("named.wav") == directory.read("piped.wav"),
            "{name}"
        );
    }
}

#[test]
fn trailing_tags_are_neither_decoded_nor_reported_as_damage() {
    let directory = create_stereo_fixture();
    for name in ["a.mp3", "a.ogg", "a.m4a", "a.aiff"] {
        run_shell(&directory, &format!("{FFMPEG} -i in.wav -t 1 {name}"));
        directory.run_quell(&format!("denoise {name} -o plain.wav --force --bypass on"));
        let original = directory.read(name);
        // An Ogg file is rejected if over one page of data follows its last page.
        let is_supported = |trailer: &&Vec<u8>| name != "a.ogg" || trailer.len() < 60_000;
        for (index, trailer) in create_trailers().iter().filter(is_supported).enumerate() {
            directory.write(name, [&original[..], trailer].concat());
            directory.run_quell(&format!("denoise {name} -o tagged.wav --force --bypass on"));
            assert!(
                directory.read("plain.wav") == directory.read("tagged.wav"),
                "{name} {index}"
            );
        }
    }
}

#[test]
fn rejected_formats_report_the_cause_and_a_working_ffmpeg_command() {
    let directory = create_stereo_fixture();
    for (options, extension, cause) in [
        ("-c:a libvorbis -ac 6", "ogg", "Vorbis of more than two"),
        ("-c:a libopus -ac 6", "opus", "multistream Opus"),
        ("-c:a ac3 -ar 48000", "mkv", "Dolby"),
        ("-c:a pcm_s24le", "mov", "24-bit"),
        ("-c:a pcm_s24be", "mov", "24-bit"),
        ("-c:a pcm_f32be", "mov", "float PCM"),
        ("-c:a pcm_s16le -ac 4", "mov", "channels"),
        ("-c:a aac -ac 6", "m4a", "AAC"),
        ("-c:a aac", "aac", "HE-AAC"),
        ("-c:a pcm_s24le", "w64", "Wave64"),
        ("-c:a libmp3lame", "avi", "Audio Video Interleave"),
        ("-c:a libmp3lame -ar 48000", "ts", "Transport Stream"),
        ("-c:a libmp3lame", "wav", "WAV encoding"),
        ("-ar 4000", "wav", "4000 Hz"),
        ("-af volume=32768 -c:a pcm_f32le", "wav", "dBFS"),
    ] {
        let name = format!("-it's 1:$x.{extension}");
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav {options} a.{extension}; rm -f out.wav"),
        );
        std::fs::rename(
            directory.path(&format!("a.{extension}")),
            directory.path(&name),
        )
        .unwrap();
        let stderr = run_suggested_command(&directory, name.as_ref());
        assert!(
            stderr.contains(cause) && !stderr.contains("damaged"),
            "{stderr}"
        );
        let seconds: f32 = run_ffprobe(&directory, "out.wav", "format=duration")
            .parse()
            .unwrap();
        assert!((seconds - 5.0).abs() < 0.2, "{stderr}: {seconds} s");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn suggested_command_quotes_control_characters_and_invalid_utf8() {
    use std::os::unix::ffi::OsStrExt;

    let directory = TestDirectory::new();
    for name in [&b"tab\t1's \\n.w64"[..], b"line\nbreak.w64", b"caf\xe9.w64"] {
        let name = std::ffi::OsStr::from_bytes(name);
        run_shell(
            &directory,
            &format!("{FFMPEG} -i in.wav a.w64; rm -f out.wav"),
        );
        std::fs::rename(directory.path("a.w64"), directory.path("").join(name)).unwrap();
        run_suggested_command(&directory, name);
        assert!(
            directory.read_mono("out.wav") == directory.read_mono("in.wav"),
            "{name:?}"
        );
    }
}

#[test]
fn channel_mask_is_preserved_between_wav_and_flac() {
    let directory = create_stereo_fixture();
    for layout in ["2.1", "quad", "4.0", "6.0", "5.1", "5.1(side)", "7.1(wide)"] {
        run_shell(
            &directory,
            &format!(
                "{FFMPEG} -i in.wav -t 0.2 -af 'aformat=cl={layout}' a.wav; {FFMPEG} -i a.wav a.flac"
            ),
        );
        for (input, output) in [
            ("a.wav", "b.flac"),
            ("a.flac", "b.flac"),
            ("a.flac", "b.wav"),
        ] {
            directory.run_quell(&format!("denoise {input} -o {output} --force"));
            let probe_layout = |name| run_ffprobe(&directory, name, "stream=channel_layout");
            assert_eq!(
                probe_layout(output),
                probe_layout(input),
                "{layout}: {input} to {output}"
            );
        }
    }
}

#[test]
fn ogg_flac_channel_mask_is_read_from_its_tag() {
    let directory = create_stereo_fixture();
    let tag = "-metadata WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0xb";
    run_shell(
        &directory,
        &format!("{FFMPEG} -i in.wav -t 0.2 -ac 3 {tag} a.oga"),
    );
    directory.run_quell("denoise a.oga -o out.wav");
    assert_eq!(
        run_ffprobe(&directory, "out.wav", "stream=channel_layout"),
        "2.1"
    );
}

#[test]
fn unread_audio_track_causes_a_warning() {
    let directory = create_stereo_fixture();
    for name in ["a.mov", "a.mkv"] {
        let tracks =
            "-map 0 -map 0 -ac:a:0 1 -disposition:a:0 0 -disposition:a:1 default -c:a pcm_s16le";
        run_shell(&directory, &format!("{FFMPEG} -i in.wav {tracks} {name}"));
        directory.assert_exit(
            &format!("denoise {name} -o out.wav --force --bypass on"),
            0,
            &["track 2 of 2"],
        );
        assert!(
            decode_with_ffmpeg(&directory, "out.wav") == decode_with_ffmpeg(&directory, name),
            "{name}"
        );
    }
}

#[test]
fn video_without_audio_is_ignored_in_a_directory_and_an_error_as_an_argument() {
    let directory = TestDirectory::new();
    run_shell(
        &directory,
        &format!("{FFMPEG} {VIDEO_INPUT} a.mp4; {FFMPEG} {VIDEO_INPUT} a2.mkv"),
    );
    assert!(
        directory
            .run_quell("denoise . --out-dir out")
            .ends_with("1 cleaned, 2 passed over\n")
    );
    directory.assert_exit("denoise a.mp4 -o out.wav", 1, &["the file has no audio"]);
}

#[test]
fn ixml_after_a_2_gib_data_chunk_is_preserved_and_not_decoded() {
    const SIZE: u32 = 0x7fff_f000;
    let directory = TestDirectory::new();
    let wav = Wav {
        rate: 384_000,
        declared_size: Some(SIZE),
        ..Wav::with_encoding(3, 64, &[vec![]], |_| vec![])
    };
    directory.write("a.wav", wav.to_bytes());
    let mut file = OpenOptions::new()
        .write(true)
        .open(directory.path("a.wav"))
        .unwrap();
    file.seek(SeekFrom::End(SIZE.into())).unwrap();
    let ixml = create_chunk(b"iXML", b"<BWFXML/>");
    file.write_all(&ixml).unwrap();

    directory.run_quell("denoise a.wav -o out.wav --bypass on");
    assert_eq!(
        run_ffprobe(&directory, "out.wav", "stream=duration_ts"),
        (SIZE / 8).to_string()
    );
    assert_eq!(
        run_shell(&directory, &format!("tail -c {} out.wav", ixml.len())),
        ixml
    );
}
