//! A sound's level in the track, not its spectrum, decides whether the default removes it.

use std::f32::consts::TAU;

use fastrand::Rng;

use crate::signals::*;

const FAINT_HISS_GAIN: f32 = 0.15;
/// 40 dB above [`hiss`] at `FAINT_HISS_GAIN`.
const PROGRAMME_RMS: f32 = 0.045;

/// `sound` after 2 s of a floor that lies 40 dB below it.
fn mix_after_floor(sound: &[f32]) -> Vec<f32> {
    let floor = apply_gain(
        &generate_hiss(2.0 + sound.len() as f32 / SAMPLE_RATE),
        FAINT_HISS_GAIN,
    );
    let gain = PROGRAMME_RMS * 10f32.powf(-measure_level_db(sound) / 20.0);
    mix_at(floor, 2.0, &apply_gain(sound, gain))
}

#[track_caller]
fn assert_preserved(name: &str, input: &[f32], start_seconds: f32, max_attenuation_db: f32) {
    let end_seconds = input.len() as f32 / SAMPLE_RATE - 0.1;
    let (_, attenuation_db) =
        measure_attenuation_range_db(input, &denoise("", input), start_seconds, end_seconds);
    assert!(
        attenuation_db < max_attenuation_db,
        "{name} is attenuated by {attenuation_db} dB"
    );
}

/// A sawtooth with ramps of 8 ms, which decays by `decay_rate` nepers a second.
fn make_note(hz: f32, seconds: f32, decay_rate: f32) -> Vec<f32> {
    generate_voiced(SAMPLE_RATE, seconds, |time| {
        let ramp = (time.min(seconds - time) / 0.008).min(1.0);
        (hz, 0.05 * ramp * (-decay_rate * time).exp())
    })
}

/// Phrases of 2 s with pauses of 1 s, from 1 s on.
fn make_dialogue(phrase_count: usize) -> Vec<f32> {
    let phrase = [generate_silence(1.0), generate_speech(2.0)].concat();
    [phrase.repeat(phrase_count), generate_silence(1.0)].concat()
}

#[test]
fn synthesiser_bass_is_preserved() {
    let line = [36.7, 49.0, 61.7, 41.2, 58.3, 55.0].map(|hz| make_note(hz, 1.0, 0.0));
    assert_preserved("a line", &mix_after_floor(&line.concat()), 2.0, 1.0);
    for hz in [32.7, 49.0, 60.1] {
        let input = mix_after_floor(&make_note(hz, 10.0, 0.0));
        assert_preserved(&format!("a note at {hz} Hz"), &input, 2.0, 1.0);
    }
    // Sixteenths at 125 BPM repeat at a sixth of 50 Hz.
    let sequence = [make_note(49.0, 0.096, 6.0), generate_silence(0.024)].concat();
    assert_preserved(
        "a sequence",
        &mix_after_floor(&sequence.repeat(90)),
        2.0,
        1.0,
    );
}

#[test]
fn a_tone_that_enters_far_above_the_floor_is_preserved() {
    for hz in [100.0, 120.0, 1000.0] {
        let input = mix_after_floor(&generate_tone(hz, 15.0, 1.0));
        assert_preserved(&format!("{hz} Hz"), &input, 2.0, 1.0);
    }
}

#[test]
fn broadband_noise_that_enters_far_above_the_floor_is_preserved() {
    let pad = generate_white_noise(5, seconds_to_samples(30.0), 1.0);
    let modulate_level =
        |(index, sample)| sample * (1.0 + 0.5 * (index as f32 / SAMPLE_RATE).sin());
    let surf: Vec<f32> = pad.iter().enumerate().map(modulate_level).collect();
    assert_preserved("a pad", &mix_after_floor(&pad), 2.0, 3.0);
    assert_preserved("surf", &mix_after_floor(&surf), 2.0, 3.0);
}

#[test]
fn dense_plucked_and_distorted_music_is_preserved_from_any_start() {
    let mut random = Rng::with_seed(1);
    let plucked = (0..50).fold(generate_silence(6.0), |sum, index| {
        let hz = 110.0 * 2f32.powf(f32::from(random.u8(..30)) / 12.0);
        mix_at(sum, 0.12 * index as f32, &make_note(hz, 1.2, 2.5))
    });
    let power_chords =
        [82.4, 110.0, 98.0].map(|hz| generate_chord(&[hz, 1.498 * hz, 2.0 * hz], 2.0, 0.001));
    let distort = |sample: f32| 0.1 * (100.0 * sample).tanh();
    let distorted: Vec<f32> = power_chords.concat().into_iter().map(distort).collect();
    for (name, music) in [("plucked", plucked), ("distorted", distorted)] {
        for start in (0..8).map(|index| 1.0 + 0.27 * index as f32) {
            let clip = &music[sample_range(start, start + 3.0)];
            assert_preserved(&format!("{name} music from {start} s"), clip, 0.0, 2.0);
        }
    }
}

#[test]
fn persistent_tones_under_dialogue_are_attenuated_for_any_onset_time() {
    let cases = [
        (&[1000.0, 2000.0, 3000.0, 4000.0, 5000.0][..], 0.0, 17.0),
        (&[430.0, 1870.0, 5230.0], 0.0, 17.0),
        (&[2750.0], 5.0, 14.0),
    ];
    for (frequencies, start, min_attenuation_db) in cases {
        let amplitude = 0.0014 / (frequencies.len() as f32).sqrt();
        let floor = mix_at(
            make_dialogue(5),
            0.0,
            &apply_gain(&generate_hiss(16.0), 0.1),
        );
        let input = (frequencies.iter()).fold(floor, |sum, &hz| {
            mix_at(sum, start, &generate_tone(hz, 16.0, amplitude))
        });
        let output = denoise("", &input);
        for pause in [12.1, 15.1] {
            let attenuation_db =
                measure_attenuation_db(&input, &output, sample_range(pause, pause + 0.8));
            assert!(
                attenuation_db > min_attenuation_db,
                "{frequencies:?}: {attenuation_db} dB at {pause} s"
            );
        }
    }
}

#[test]
fn a_louder_room_tone_under_dialogue_is_removed_from_two_to_eight_seconds_after_the_edit() {
    let machine = mix_at(
        generate_white_noise(3, seconds_to_samples(8.0), 0.002),
        0.0,
        &generate_rumble(8.0, 0.002),
    );
    let room_tones = [apply_gain(&generate_hiss(4.5), 0.2), machine].concat();
    let input = mix_at(make_dialogue(4), 0.0, &room_tones);
    let output = denoise("", &input);
    let [before, after] = [&input, &output].map(|signal| {
        measure_level_db(
            &[
                sample_range(6.5, 7.0),
                sample_range(9.0, 10.0),
                sample_range(12.0, 12.5),
            ]
            .map(|pause| &signal[pause])
            .concat(),
        )
    });
    let attenuation_db = before - after;
    assert!(attenuation_db > 13.0, "{attenuation_db} dB");
}

#[test]
fn room_tone_is_attenuated_again_after_a_clip_with_a_much_lower_floor() {
    for (hz, floor_db) in [(55.0, -35.0), (220.0, -35.0), (220.0, -50.0)] {
        let floor = generate_white_noise(
            2,
            seconds_to_samples(5.0),
            HISS_RMS * 10f32.powf(floor_db / 20.0),
        );
        let clip = mix_at(floor, 1.0, &apply_gain(&make_note(hz, 4.0, 0.0), 0.1));
        let input = [
            generate_hiss(3.0),
            clip,
            generate_white_noise(3, seconds_to_samples(8.0), HISS_RMS),
        ]
        .concat();
        let attenuation_db =
            measure_attenuation_db(&input, &denoise("", &input), sample_range(10.0, 15.9));
        assert!(
            attenuation_db > 13.0,
            "{attenuation_db} dB after {hz} Hz over a floor at {floor_db} dB"
        );
    }
}

#[test]
fn hiss_in_gated_speech_is_removed() {
    let mut input = mix_at(make_dialogue(4), 0.0, &generate_hiss(13.0));
    for (index, sample) in input.iter_mut().enumerate() {
        if (0.12..0.98).contains(&(index as f32 / SAMPLE_RATE % 3.0)) {
            *sample *= 0.03;
        }
    }
    let output = denoise("", &input);
    for phrase in [7.0, 10.0] {
        let attenuation_db = measure_band_attenuation_db(
            &input,
            &output,
            sample_range(phrase, phrase + 2.0),
            HIGH_BAND_HZ,
        );
        assert!(attenuation_db > 14.0, "{attenuation_db} dB at {phrase} s");
    }
}

#[test]
fn hum_hiss_and_dc_offset_are_attenuated_by_no_more_than_the_largest_setting() {
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        // Below about 40 dB, the residual hiss would bias the measurement of a harmonic.
        let (reduction, hum, low) = (random.u8(3..20), random.u8(..=200), random.u8(..=200));
        let mode = ["studio", "live"][random.usize(..2)];
        let setting_overrides = format!("reduction={reduction} hum={hum} low={low} mode={mode}");
        let limit_db = f32::from(reduction) * f32::from(hum.max(low).max(100)) / 100.0;

        let (hz, dc_offset) = ([50.0, 60.0][random.usize(..2)], 0.02 + 0.03 * random.f32());
        let buzz = generate_voiced(SAMPLE_RATE, 4.0, |_| (hz, 0.02));
        let floor = generate_white_noise(seed, buzz.len(), 0.001 * random.f32());
        let input = mix_at(
            mix_at(buzz, 0.0, &floor),
            0.0,
            &vec![dc_offset; floor.len()],
        );
        let output = denoise(&setting_overrides, &input);

        // Each component's amplitude, by correlation over whole cycles.
        for frequency in [0.0, hz, 2.0 * hz, 5.0 * hz, 20.0 * hz] {
            let measure_db = |signal: &[f32]| {
                let sums = sample_range(2.5, 3.5).fold((0.0, 0.0), |sums: (f32, f32), index| {
                    let phase_cycles =
                        (f64::from(frequency) * index as f64 / f64::from(SAMPLE_RATE)).fract();
                    let (sine, cosine) = (TAU * phase_cycles as f32).sin_cos();
                    (
                        sums.0 + signal[index] * cosine,
                        sums.1 + signal[index] * sine,
                    )
                });
                20.0 * sums.0.hypot(sums.1).log10()
            };
            let attenuation_db = measure_db(&input) - measure_db(&output);
            assert!(
                attenuation_db < limit_db + 1.0,
                "{setting_overrides}: {attenuation_db} dB at {frequency} Hz"
            );
        }
        let attenuation_db = measure_attenuation_range_db(&input, &output, 0.0, 3.9).1;
        assert!(
            attenuation_db < limit_db + 1.0,
            "{setting_overrides}: {attenuation_db} dB"
        );
    }
}
