//! The rules against numerical integration, and the engine against a direct implementation.

use std::f64::consts::PI;

use quell_dsp::Rule;
use realfft::RealFftPlanner;

use crate::signals::*;

#[test]
fn gains_match_the_integrated_posterior() {
    let mut rows = include_str!("gains.csv").lines();
    assert_eq!(
        rows.next().unwrap().split(',').skip(2).collect::<Vec<_>>(),
        Rule::IDS
    );
    for row in rows {
        let values: Vec<f32> = row.split(',').map(|value| value.parse().unwrap()).collect();
        let [prior, posterior] = [0, 1].map(|column| 10f32.powf(values[column] / 10.0));
        for (rule, expected) in Rule::ALL.into_iter().zip(&values[2..]) {
            assert_near(
                20.0 * (rule.gain(prior, posterior) / expected).log10(),
                0.0,
                0.02,
                (rule, row),
            );
        }
    }
}

#[test]
fn gains_are_finite_for_any_input() {
    let snrs = [
        0.0,
        -1.0,
        1e-42,
        1e-9,
        1.0,
        180.0,
        1e30,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    for rule in Rule::ALL {
        for (prior, posterior) in snrs
            .iter()
            .flat_map(|&prior| snrs.map(|posterior| (prior, posterior)))
        {
            let gain = rule.gain(prior, posterior);
            assert!(
                gain.is_finite() && gain > 0.0,
                "{rule:?} at {prior}, {posterior}"
            );
        }
    }
}

/// `₁F₁(−a; 1; −v)`, by Kummer's series or, for large `v`, its asymptote. `gamma` is `Γ(1+a)`.
fn confluent_hypergeometric(a: f64, gamma: f64, v: f64) -> f64 {
    if v > 200.0 {
        return v.powf(a) / gamma * (1.0 + a * a / v);
    }
    let (mut term, mut sum) = (1.0, 1.0);
    for n in (1..40 + 2 * v as u32).map(f64::from) {
        term *= (a + n) * v / (n * n);
        sum += term;
    }
    sum * (-v).exp()
}

fn exponential_integral(v: f64) -> f64 {
    if v > 15.0 {
        return (-v).exp() / (v + 1.0);
    }
    let (mut term, mut sum) = (1.0, 0.0);
    for n in (1..80).map(f64::from) {
        term *= -v / n;
        sum += term / n;
    }
    -0.577_215_664_901_532_9 - v.ln() - sum
}

fn compute_gain(rule: Rule, prior: f64, posterior: f64) -> f64 {
    let wiener_gain = prior / (1.0 + prior);
    let v = wiener_gain * posterior;
    let compute_moment = |a: f64, gamma: f64| {
        v.sqrt() / posterior * (gamma * confluent_hypergeometric(a, gamma, v)).powf(0.5 / a)
    };
    match rule {
        Rule::Stsa => compute_moment(0.5, PI.sqrt() / 2.0),
        Rule::Log => wiener_gain * (exponential_integral(v) / 2.0).exp(),
        Rule::Power => wiener_gain * (1.0 + 1.0 / v).sqrt(),
        Rule::CubeRoot => compute_moment(1.0 / 3.0, 0.892_979_511_569_249),
        Rule::Wiener => wiener_gain,
        Rule::Subtraction => wiener_gain.sqrt(),
    }
}

/// Ephraim and Malah's method at 16 kHz, in white noise of a known level, with a floor of -20 dB.
fn denoise_with_reference_method(rule: Rule, input: &[f32]) -> Vec<f32> {
    const SIZE: usize = 512;
    const HOP: usize = 128;
    let mut planner = RealFftPlanner::<f64>::new();
    let (forward, inverse) = (
        planner.plan_fft_forward(SIZE),
        planner.plan_fft_inverse(SIZE),
    );
    let window: Vec<f64> = (0..SIZE)
        .map(|n| (PI * (n as f64 + 0.5) / SIZE as f64).sin())
        .collect();
    let noise = f64::from(HISS_RMS).powi(2) * SIZE as f64 / 2.0;
    let padded = [&[0.0; SIZE - HOP][..], input, &[0.0; SIZE]].concat();
    let mut output = vec![0.0; padded.len()];
    let (mut previous, mut spectrum) = ([0.0; SIZE / 2 + 1], forward.make_output_vec());
    for start in (0..=padded.len() - SIZE).step_by(HOP) {
        let mut frame: Vec<f64> = padded[start..]
            .iter()
            .zip(&window)
            .map(|(&x, w)| f64::from(x) * w)
            .collect();
        forward.process(&mut frame, &mut spectrum).unwrap();
        for (bin, previous) in spectrum.iter_mut().zip(&mut previous) {
            let posterior = (bin.norm_sqr() / noise).max(1e-20);
            let prior =
                (0.98 * *previous + 0.02 * (posterior - 1.0).max(0.0)).max(10f64.powf(-2.5));
            let gain = compute_gain(rule, prior, posterior);
            *previous = gain * gain * posterior;
            *bin *= gain.clamp(0.1, 1.0);
        }
        inverse.process(&mut spectrum, &mut frame).unwrap();
        for ((sum, sample), weight) in output[start..].iter_mut().zip(frame).zip(&window) {
            *sum += (sample * weight / (2 * SIZE) as f64) as f32;
        }
    }
    output[SIZE - HOP..][..input.len()].to_vec()
}

#[test]
fn without_polish_the_engine_matches_the_reference_implementation() {
    let input = mix_at(
        generate_hiss(1.5),
        0.5,
        &apply_gain(&generate_speech(0.6), 0.3),
    );
    for (rule, id) in Rule::ALL.into_iter().zip(Rule::IDS) {
        let mut engine = create_engine(&format!("rule={id} polish=0 noise=profile"));
        engine.set_profile(Some(&create_white_profile(SAMPLE_RATE, &[HISS_RMS])));
        let error = measure_error_db(
            &denoise_with_reference_method(rule, &input),
            &render(&mut engine, &input),
        );
        assert!(error < -60.0, "{id}: {error} dB");
    }
}
