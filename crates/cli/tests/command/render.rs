//! `quell render`.

use std::io::Cursor;

use crate::fixture::TestDirectory;
use crate::signals::{add_hum, generate_noise};

/// The mean brightness of a region in each panel, at a time in the five-second test signal.
fn measure_brightness(png: &[u8], seconds: f32) -> [f32; 3] {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let stride = reader.next_frame(&mut pixels).unwrap().line_size;
    let x = 76 + (seconds / 5.0 * 1214.0) as usize;
    [100..300, 444..644, 734..738].map(|rows| {
        let count = (rows.len() * 60) as f32;
        let region = rows.flat_map(|row| &pixels[row * stride + 3 * x..][..60]);
        region.map(|&value| f32::from(value)).sum::<f32>() / count
    })
}

#[test]
fn image_shows_noise_attenuation_and_speech_segments() {
    let directory = TestDirectory::new();
    directory.run_quell("render in.wav -o out.png");
    let [pause_before, pause_after, pause_vad] =
        measure_brightness(&directory.read("out.png"), 4.7);
    let [word_before, word_after, word_vad] = measure_brightness(&directory.read("out.png"), 1.8);
    assert!(pause_after < pause_before - 20.0);
    assert!(word_before > pause_before + 20.0 && word_after > pause_before);
    assert!(word_vad > pause_vad + 20.0);

    directory.assert_exit("render in.wav -o out.png --mix 0", 1, &["--force"]);
    directory.run_quell("render in.wav -o out.png --mix 0 --force");
    let [before, after, _] = measure_brightness(&directory.read("out.png"), 4.7);
    assert!((before - after).abs() < 1.0);
}

#[test]
fn hum_appears_only_in_the_input_spectrogram() {
    let directory = TestDirectory::new();
    let mut samples = generate_noise(1, 5.0);
    add_hum(&mut samples);
    directory.write("in.wav", crate::wav::Wav::float(&[samples]).to_bytes());
    directory.run_quell("render in.wav -o kept.png --reduction 0");
    directory.run_quell("render in.wav -o out.png --low 0 --low-mid 0 --high-mid 0 --high 0");
    let [input, ..] = measure_brightness(&directory.read("kept.png"), 4.7);
    let [before, after, _] = measure_brightness(&directory.read("out.png"), 4.7);
    assert_eq!(before, input);
    assert!(after < before - 5.0, "{before} {after}");
}

#[test]
fn non_png_output_and_too_short_input_are_rejected() {
    let directory = TestDirectory::new();
    directory.assert_exit("render in.wav -o in.wav --force", 1, &[".png"]);
    directory.write("in.wav", crate::wav::Wav::float(&[vec![0.0; 3]]).to_bytes());
    directory.assert_exit("render in.wav -o out.png", 1, &["too short"]);
    directory.write(
        "in.wav",
        crate::wav::Wav::float(&[vec![0.0; 300]]).to_bytes(),
    );
    directory.run_quell("render in.wav -o out.png");
}
