//! A DC offset is attenuated like noise, and does not degrade the rest of the signal.

use crate::generators::subtract_signals;
use crate::signals::{
    assert_near, denoise, generate_hiss, generate_silence, generate_speech, measure_level_db,
    mix_at, sample_range,
};

const OFFSET: f32 = 0.05;

fn add_offset(signal: &[f32]) -> Vec<f32> {
    signal.iter().map(|sample| sample + OFFSET).collect()
}

fn compute_mean(signal: &[f32]) -> f32 {
    signal.iter().sum::<f32>() / signal.len() as f32
}

#[test]
fn an_offset_adds_no_noise_during_speech() {
    let target = mix_at(generate_silence(5.0), 1.5, &generate_speech(3.0));
    let input = mix_at(generate_hiss(5.0), 0.0, &target);
    for mode in ["mode=studio", "mode=live"] {
        let [plain_db, offset_db] = [input.clone(), add_offset(&input)].map(|input| {
            let error = &subtract_signals(&denoise(mode, &input), &target)[sample_range(1.5, 4.5)];
            measure_level_db(&subtract_signals(
                error,
                &vec![compute_mean(error); error.len()],
            ))
        });
        assert_near(offset_db, plain_db, 0.3, mode);
    }
}

#[test]
fn an_offset_is_attenuated_by_reduction_times_low() {
    let input = add_offset(&generate_hiss(2.0));
    for (overrides, expected_db) in [("", 20.0), ("reduction=12 low=50", 6.0), ("low=0", 0.0)] {
        let remaining = compute_mean(&denoise(overrides, &input)[sample_range(1.0, 1.9)]);
        assert_near(
            20.0 * (OFFSET / remaining).log10(),
            expected_db,
            0.3,
            overrides,
        );
    }
}

#[test]
fn silence_after_a_clip_with_an_offset_stays_silent() {
    let input = [add_offset(&generate_hiss(2.0)), generate_silence(1.0)].concat();
    let output = denoise("", &input);
    assert!(
        output[sample_range(2.06, 3.0)]
            .iter()
            .all(|&sample| sample == 0.0)
    );
}
