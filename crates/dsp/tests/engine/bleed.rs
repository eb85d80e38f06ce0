//! The bleed canceller, against a sidechain and between channels.

use quell_dsp::{BleedStatus, BufferError, Engine, Param};

use crate::signals::*;

/// Only the bleed canceller acts, by up to 60 dB.
const BLEED_ONLY: &str = "bleed=200 reduction=30 hum=0 low=0 low-mid=0 high-mid=0 high=0";

/// White noise. `seed` is hashed, because the generator's streams for adjacent seeds are correlated.
fn generate_noise(seed: u64, sample_count: usize, rms: f32) -> Vec<f32> {
    generate_white_noise(fastrand::Rng::with_seed(seed).u64(..), sample_count, rms)
}

/// Noise in syllable-length bursts, during each `(start, end)` interval in seconds.
fn generate_talker(seed: u64, seconds: f32, intervals: &[(f32, f32)]) -> Vec<f32> {
    let mut samples = generate_noise(seed, seconds_to_samples(seconds), 0.1);
    for (index, sample) in samples.iter_mut().enumerate() {
        let time = index as f32 / SAMPLE_RATE;
        let is_active = intervals
            .iter()
            .any(|&(start, end)| (start..end).contains(&time));
        *sample *= f32::from(is_active) * (time * (9.0 + seed as f32 % 5.0)).sin().powi(2);
    }
    samples
}

/// The direct sound at -14 dB after `delay_ms`, and 20 reflections in the next 60 ms.
fn apply_room(source: &[f32], delay_ms: f32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let direct = mix_at(
        vec![0.0; source.len()],
        delay_ms / 1000.0,
        &apply_gain(source, 0.2),
    );
    (0..20).fold(direct, |sum, _| {
        let seconds = (delay_ms + 2.0 + 58.0 * random.f32()) / 1000.0;
        mix_at(
            sum,
            seconds,
            &apply_gain(source, 0.06 * (random.f32() - 0.5)),
        )
    })
}

/// The sum of `signals` and a noise floor at -80 dBFS.
fn mix_signals(seed: u64, signals: &[&[f32]]) -> Vec<f32> {
    let floor = generate_noise(100 + seed, signals[0].len(), 1e-4);
    signals
        .iter()
        .fold(floor, |sum, signal| mix_at(sum, 0.0, signal))
}

/// The output aligned with the input, and the status at the input's end.
fn render_with_reference(
    overrides: &str,
    track: &[&[f32]],
    reference: &[&[f32]],
) -> (Vec<Vec<f32>>, BleedStatus) {
    let mut engine = Engine::new(SAMPLE_RATE, track.len(), &parse_settings(overrides)).unwrap();
    let mut output: Vec<Vec<f32>> = track.iter().map(|samples| samples.to_vec()).collect();
    let mut status = BleedStatus::Off;
    engine
        .process_with_reference(&mut output, reference, &mut |frame| status = frame.bleed)
        .unwrap();
    let mut tail = vec![vec![0.0; engine.latency()]; track.len()];
    engine.process(&mut tail).unwrap();
    for (samples, tail) in output.iter_mut().zip(tail) {
        samples.extend(&tail);
        samples.drain(..tail.len());
    }
    (output, status)
}

fn render_mono(overrides: &str, track: &[f32], reference: &[f32]) -> Vec<f32> {
    render_with_reference(overrides, &[track], &[reference])
        .0
        .remove(0)
}

/// Six seconds of a backing track's bleed, with a voice from 4 s on: `[track, reference, voice]`.
fn generate_playback(delay_ms: f32) -> [Vec<f32>; 3] {
    let reference = generate_noise(2, seconds_to_samples(6.0), 0.1);
    let voice = mix_at(generate_silence(6.0), 4.0, &generate_speech(2.0));
    let track = mix_signals(3, &[&voice, &apply_room(&reference, delay_ms, 1)]);
    [track, reference, voice]
}

/// The decrease of the error relative to `target`, from `input` to `output`, between `start` and
/// `end` seconds.
fn measure_snr_improvement_db([target, input, output]: [&[f32]; 3], start: f32, end: f32) -> f32 {
    let [target, input, output] =
        [target, input, output].map(|signal| &signal[sample_range(start, end)]);
    measure_error_db(target, input) - measure_error_db(target, output)
}

#[test]
fn playback_is_cancelled_at_any_delay_and_reference_gain() {
    for (delay_ms, gain) in [
        (0.0, 1.0),
        (1.0, 0.1),
        (13.0, 10.0),
        (77.0, -1.0),
        (200.0, 1e-3),
    ] {
        let [track, reference, voice] = generate_playback(delay_ms);
        let (output, status) =
            render_with_reference(BLEED_ONLY, &[&track], &[&apply_gain(&reference, gain)]);
        let attenuation_db = measure_attenuation_db(&track, &output[0], sample_range(3.0, 3.9));
        let overlap_gain_db = measure_snr_improvement_db([&voice, &track, &output[0]], 4.0, 5.9);
        assert!(attenuation_db >= 27.0, "{delay_ms} ms: {attenuation_db}");
        assert!(overlap_gain_db >= 20.0, "{delay_ms} ms: {overlap_gain_db}");
        let BleedStatus::Cancelling {
            delay_ms: reported_ms,
            ..
        } = status
        else {
            panic!("{delay_ms} ms: {status:?}");
        };
        assert_near(reported_ms, delay_ms, 0.2, "delay_ms");
    }
}

#[test]
fn both_channels_of_a_stereo_sidechain_are_cancelled() {
    let [left, right] = [4, 5].map(|seed| generate_noise(seed, seconds_to_samples(4.0), 0.1));
    let track = mix_signals(
        3,
        &[&apply_room(&left, 4.0, 1), &apply_room(&right, 9.0, 2)],
    );
    let (output, _) = render_with_reference(BLEED_ONLY, &[&track], &[&left, &right]);
    assert!(measure_attenuation_db(&track, &output[0], sample_range(3.0, 3.9)) >= 27.0);
}

#[test]
fn an_absent_silent_copied_or_unrelated_sidechain_gives_the_output_of_bleed_0() {
    let left = mix_at(generate_hiss(3.0), 0.5, &generate_speech(2.0));
    let right = mix_at(
        generate_noise(5, seconds_to_samples(3.0), HISS_RMS),
        0.002,
        &apply_gain(&left, 0.5),
    );
    let (sum, attenuated) = (mix_at(left.clone(), 0.0, &right), apply_gain(&left, 0.3));
    let (silent, invalid) = (generate_silence(3.0), vec![f32::NAN; left.len()]);
    let (unrelated, late) = (
        generate_ensemble(3.0),
        mix_at(generate_silence(3.0), 0.05, &left),
    );
    let cases: [(&[&[f32]], BleedStatus); 8] = [
        (&[], BleedStatus::NoReference),
        (&[&silent], BleedStatus::NoReference),
        (&[&invalid], BleedStatus::NoReference),
        (&[&left, &right], BleedStatus::NoReference),
        (&[&sum], BleedStatus::NoReference),
        (&[&attenuated], BleedStatus::NoReference),
        (&[&unrelated], BleedStatus::NotFound),
        (&[&late], BleedStatus::NotFound),
    ];
    let expected = render_with_reference("clicks=20", &[&left, &right], &[&unrelated]);
    assert_eq!(expected.1, BleedStatus::Off);
    for (index, (reference, expected_status)) in cases.into_iter().enumerate() {
        let (output, status) =
            render_with_reference("clicks=20 bleed=100", &[&left, &right], reference);
        assert_eq!(status, expected_status, "case {index}");
        assert!(output == expected.0, "case {index}");
    }
}

#[test]
fn each_microphone_preserves_its_talker_and_attenuates_the_others() {
    for count in [2, 4] {
        // Each talks alone for 2 s, twice. Then the first two talk at once.
        let overlap_start = 4.0 * count as f32;
        let turn_start = |talker: usize, round: usize| 2.0 * (round * count + talker) as f32;
        let talkers: Vec<Vec<f32>> = (0..count)
            .map(|talker| {
                let [first, second] = [0, 1].map(|round| turn_start(talker, round));
                let overlap = (overlap_start, overlap_start + 2.0 * f32::from(talker < 2));
                let intervals = [(first, first + 2.0), (second, second + 2.0), overlap];
                generate_talker(10 + talker as u64, overlap_start + 2.0, &intervals)
            })
            .collect();
        let record_microphone = |microphone: usize| {
            let others = (0..count).filter(|&other| other != microphone);
            others.fold(
                mix_signals(microphone as u64, &[&talkers[microphone]]),
                |sum, other| {
                    let delay_ms = 1.5 + 2.0 * microphone.abs_diff(other) as f32;
                    mix_at(
                        sum,
                        0.0,
                        &apply_room(&talkers[other], delay_ms, (4 * microphone + other) as u64),
                    )
                },
            )
        };
        let microphones: Vec<Vec<f32>> = (0..count).map(record_microphone).collect();
        let track: Vec<&[f32]> = microphones.iter().map(Vec::as_slice).collect();
        let overrides = format!("{BLEED_ONLY} bleed-source=channels");
        let (output, _) = render_with_reference(&overrides, &track, &[]);
        for (microphone, round, talker) in
            (0..count * count * 2).map(|n| (n % count, n / count % 2, n / count / 2))
        {
            let start = turn_start(talker, round);
            // The paths out of a microphone converge during its talker's first turn.
            let turn = sample_range(start + [1.0, 0.3][round], start + 1.9);
            if talker == microphone {
                let error = measure_error_db(
                    &talkers[microphone][turn.clone()],
                    &output[microphone][turn],
                );
                assert!(
                    error <= -30.0,
                    "{microphone} of {count} at {start} s: {error}"
                );
            } else if round == 1 {
                let attenuation_db =
                    measure_attenuation_db(track[microphone], &output[microphone], turn);
                assert!(
                    attenuation_db >= 26.0,
                    "{talker} in {microphone} of {count}: {attenuation_db}"
                );
            }
        }
        let signals = [&talkers[0], track[0], &output[0]];
        let gain_db = measure_snr_improvement_db(signals, overlap_start, overlap_start + 1.9);
        assert!(gain_db >= 13.0, "overlap with {count}: {gain_db}");
    }
}

#[test]
fn link_has_no_effect_between_microphones() {
    let track = [
        generate_noisy_speech(),
        generate_noise(8, seconds_to_samples(3.0), HISS_RMS),
    ];
    let [linked, unlinked] = ["on", "off"].map(|link| {
        let overrides = format!("bleed=100 bleed-source=channels link={link}");
        render_with_reference(&overrides, &[&track[0], &track[1]], &[])
    });
    assert!(linked == unlinked);
}

#[test]
fn identical_channels_are_not_bleed() {
    let overrides = format!("{BLEED_ONLY} bleed-source=channels");
    let (output, status) = render_with_reference(
        &overrides,
        &[&generate_noisy_speech(), &generate_noisy_speech()],
        &[],
    );
    assert_eq!(status, BleedStatus::NotFound);
    assert!(output == [generate_noisy_speech(), generate_noisy_speech()]);
}

#[test]
fn mutual_crosstalk_without_delay_is_removed_from_the_quieter_signal() {
    let target = generate_talker(10, 10.0, &[(0.0, 3.0), (6.0, 8.0)]);
    let other = generate_talker(11, 10.0, &[(3.0, 6.0), (8.0, 10.0)]);
    let first = mix_signals(1, &[&target, &apply_gain(&other, 0.2)]);
    let second = mix_signals(2, &[&other, &apply_gain(&target, 0.2)]);
    let overrides = format!("{BLEED_ONLY} bleed-source=channels");
    for output in [
        render_mono(BLEED_ONLY, &first, &second),
        render_with_reference(&overrides, &[&first, &second], &[])
            .0
            .remove(0),
    ] {
        for turn in [sample_range(0.0, 2.9), sample_range(6.3, 7.9)] {
            let error = measure_error_db(&target[turn.clone()], &output[turn]);
            assert!(error <= -30.0, "{error}");
        }
        assert!(measure_attenuation_db(&first, &output, sample_range(8.1, 9.9)) >= 26.0);
    }
}

#[test]
fn the_filter_converges_within_3_s_of_a_path_change() {
    let reference = generate_noise(2, seconds_to_samples(8.0), 0.1);
    let before = apply_room(&reference, 5.0, 1);
    for after in [
        apply_room(&reference, 5.5, 2),
        apply_room(&reference, 90.0, 3),
        apply_gain(&before, 2.0),
        apply_gain(&before, 0.5),
    ] {
        let track = mix_signals(
            3,
            &[&[
                &before[..seconds_to_samples(4.0)],
                &after[seconds_to_samples(4.0)..],
            ]
            .concat()],
        );
        let output = render_mono(BLEED_ONLY, &track, &reference);
        let attenuation_db = measure_attenuation_db(&track, &output, sample_range(7.0, 7.9));
        assert!(attenuation_db >= 27.0, "{attenuation_db}");
    }
}

#[test]
fn the_track_passes_unchanged_after_the_bleed_ends() {
    let reference = generate_noise(2, seconds_to_samples(7.0), 0.1);
    let bleed = apply_room(&reference[..seconds_to_samples(3.0)], 5.0, 1);
    let track = mix_signals(3, &[&generate_speech(7.0), &bleed]);
    let (output, status) = render_with_reference(BLEED_ONLY, &[&track], &[&reference]);
    assert_eq!(status, BleedStatus::NotFound);
    assert!(output[0][seconds_to_samples(6.0)..] == track[seconds_to_samples(6.0)..]);
}

#[test]
fn bleed_scales_reduction_and_the_status_reports_the_attenuation() {
    let [track, reference, _] =
        generate_playback(5.0).map(|signal| signal[..seconds_to_samples(4.0)].to_vec());
    let overrides = format!("{BLEED_ONLY} reduction=24 bleed=50");
    let (output, status) = render_with_reference(&overrides, &[&track], &[&reference]);
    assert_near(
        measure_attenuation_db(&track, &output[0], sample_range(3.0, 3.9)),
        12.0,
        0.5,
        "attenuation",
    );
    let BleedStatus::Cancelling { attenuation_db, .. } = status else {
        panic!("{status:?}");
    };
    assert_near(attenuation_db, 12.0, 1.0, "reported attenuation");
}

#[test]
fn every_noise_setting_and_the_declicker_receive_the_cancelled_track() {
    let [track, reference, voice] = generate_playback(1.0);
    for overrides in ["noise=auto", "noise=profile", "noise=voice", "clicks=10"] {
        let expected = denoise(overrides, &mix_signals(3, &[&voice]));
        let output = render_mono(&format!("{overrides} bleed=200"), &track, &reference);
        let gain_db = measure_snr_improvement_db([&expected, &track, &output], 4.0, 5.9);
        assert!(gain_db >= 15.0, "{overrides}: {gain_db}");
    }
}

#[test]
fn listen_mix_bypass_and_live_mode_apply_to_the_canceller() {
    let [track, reference, _] = generate_playback(5.0);
    let render =
        |overrides: &str| render_mono(&format!("bleed=100 {overrides}"), &track, &reference);
    let output = render("");
    assert!(measure_error_db(&track, &mix_at(render("listen=removed"), 0.0, &output)) < -120.0);
    assert!(
        measure_error_db(
            &apply_gain(&mix_at(output, 0.0, &track), 0.5),
            &render("mix=50")
        ) < -120.0
    );
    assert!(render("bypass=on") == track);
    assert!(render("mode=live") == denoise("mode=live", &track));
    assert_eq!(
        create_engine("bleed=200").latency(),
        create_engine("").latency()
    );
}

#[test]
fn the_output_is_independent_of_block_size_and_processing_does_not_allocate() {
    let [track, reference, _] = generate_playback(5.0);
    let mut engine = create_engine("bleed=100 clicks=10");
    let [single_block_output, small_block_output] = [track.len(), 37].map(|block_size| {
        let mut output = track.clone();
        let allocations = allocation_counter::measure(|| {
            engine.reset();
            for (block, reference) in output
                .chunks_mut(block_size)
                .zip(reference.chunks(block_size))
            {
                engine
                    .process_with_reference(&mut [block], &[reference], &mut |_| {})
                    .unwrap();
            }
        });
        assert_eq!(allocations.count_total, 0);
        output
    });
    assert!(single_block_output == small_block_output);
}

#[test]
fn cancellation_recovers_from_extreme_levels_and_parameter_changes() {
    let mut random = fastrand::Rng::with_seed(1);
    let [track, reference, _] = generate_playback(5.0);
    let mut engine = create_engine(BLEED_ONLY);
    for start in (0..40).map(|index| seconds_to_samples(index as f32 % 4.0)) {
        let [mut block, reference] = [&track, &reference].map(|signal| {
            let gain = random
                .choice([0.0, 1e-15, 1e-6, 1.0, 1.0, 2e3, f32::INFINITY])
                .unwrap();
            apply_gain(&signal[start..][..seconds_to_samples(1.0)], gain)
        });
        let mut changed = parse_settings(BLEED_ONLY);
        changed.set(Param::Bleed, 50.0 * f32::from(random.u8(..5)));
        engine.set_settings(&changed);
        engine
            .process_with_reference(&mut [&mut block], &[reference], &mut |_| {})
            .unwrap();
        assert!(block.iter().all(|sample| sample.is_finite()));
    }
    engine.set_settings(&parse_settings(BLEED_ONLY));
    let mut output = track.clone();
    engine
        .process_with_reference(&mut [&mut output], &[reference], &mut |_| {})
        .unwrap();
    assert!(measure_attenuation_db(&track, &output, sample_range(3.0, 3.9)) >= 27.0);
}

#[test]
fn a_reference_with_a_wrong_length_or_channel_count_is_rejected() {
    let process = |reference: &[&[f32]]| {
        create_engine("").process_with_reference(&mut [[0.0; 4]], reference, &mut |_| {})
    };
    assert_eq!(
        process(&[&[0.0; 3]]),
        Err(BufferError::LengthMismatch(4, 3))
    );
    assert_eq!(
        process(&[[0.0; 4].as_slice(); 3]),
        Err(BufferError::ReferenceChannelCount(3))
    );
}
