//! Fuzzes the MP4 metadata parser. For any edit list, the trimmed range must lie within the packet.

#![no_main]

use std::io::Cursor;

use quell_cli::audio::mp4::Movie;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(movie) = Movie::read(&mut Cursor::new(bytes)) else {
        return;
    };
    for track in &movie.audio {
        for (sample_rate, ticks) in [
            (8_000, None),
            (44_100, Some(88_200)),
            (384_000, Some(u64::MAX)),
        ] {
            let Ok(trim_range) = track.trim_range(sample_rate, ticks) else {
                continue;
            };
            for timestamp in [i64::MIN, 0, 1_024, i64::MAX] {
                let kept_frames = trim_range.keep(timestamp, 1_024);
                assert!(kept_frames.start <= kept_frames.end && kept_frames.end <= 1_024);
                assert!(kept_frames.is_empty() || !trim_range.is_over_at(timestamp));
            }
        }
    }
});
