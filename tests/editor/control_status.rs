//! The status lines of the main controls, and which knobs are faded.

use std::f64::consts::TAU;

use egui::Shape;
use egui_kittest::kittest::{NodeT, Queryable};
use quell_dsp::{Engine, Kind, Param, Settings};

use crate::fixture::{EditorFixture, SAMPLE_RATE, generate_with_noise};

/// Sample `index` of 12 harmonics of 50.2 Hz at −40 dBFS each, −29.2 dBFS in total.
pub fn generate_hum_sample(index: usize) -> f32 {
    let phase = TAU * 50.2 * index as f64 / f64::from(SAMPLE_RATE);
    let compute_harmonic =
        |harmonic: u8| 0.01 * (f64::from(harmonic) * (phase + f64::from(harmonic))).sin();
    (1..=12).map(compute_harmonic).sum::<f64>() as f32
}

#[test]
fn hum_status_shows_fundamental_and_harmonic_count_and_input_meter_includes_hum() {
    let mut editor = EditorFixture::open();
    editor.ui.get_by_label("Hum: Waiting for audio");
    editor.play_audio(generate_with_noise(2.0, 0.001, |_| 0.0));
    editor.ui.get_by_label("Hum: No hum found");
    // Digital silence starts a new clip. Hum that starts far above the noise floor mid-clip would
    // be treated as programme material.
    editor.play_audio(generate_with_noise(0.5, 0.0, |_| 0.0));
    editor.play_audio(generate_with_noise(4.0, 0.001, generate_hum_sample));
    editor.ui.get_by_label("Hum: 50.20 Hz, 12 harmonics");
    editor.ui.get_by_label("In: −29 dB");
}

/// The x coordinates of the timeline's click markers, which are the only vertical red lines.
fn find_click_markers(editor: &EditorFixture) -> Vec<f32> {
    let shapes = editor.ui.output().shapes.iter();
    let get_marker_x = |shape: &Shape| match *shape {
        Shape::LineSegment {
            points: [top, bottom],
            stroke,
        } => {
            let is_red = stroke.color.r() > 200 && stroke.color.g() < 150;
            (top.x == bottom.x && is_red).then_some(top.x)
        }
        _ => None,
    };
    shapes
        .filter_map(|clipped| get_marker_x(&clipped.shape))
        .collect()
}

#[test]
fn repaired_clicks_are_counted_and_marked_on_the_timeline() {
    let generate_sample = |index| {
        let tone = 0.1 * (index as f32 * 0.0576).sin();
        tone + 0.25 * f32::from([48_000, 72_000, 120_000].contains(&index))
    };
    let mut editor = EditorFixture::open();
    editor.play_audio(generate_with_noise(3.0, 0.01, generate_sample));
    editor.ui.get_by_label("Clicks: Off");
    assert!(find_click_markers(&editor).is_empty());

    editor.type_value("Clicks", "50");
    editor.play_audio(generate_with_noise(3.0, 0.01, generate_sample));
    editor.ui.get_by_label("Clicks: 3 repairs in 6 s");
    let [first, second, third] = find_click_markers(&editor)[..] else {
        panic!(
            "expected 3 click markers, got {:?}",
            find_click_markers(&editor)
        );
    };
    assert!(((third - second) / (second - first) - 2.0).abs() < 0.1);
}

#[test]
fn inactive_main_control_shows_the_reason() {
    let mut editor = EditorFixture::open();
    editor.host.automate(Param::Reverb, 50.0);
    editor.play_audio(generate_with_noise(0.5, 0.01, |_| 0.0));
    editor.ui.get_by_label("Reverb: Only works in Voice");
    for (label, expected_status) in [
        ("Noise: Voice", "Reverb: Cutting late reverb"),
        ("Mode: Live", "Clicks: Unused in Live mode"),
        ("Bypass", "Hum: Bypassed"),
    ] {
        editor.click(label);
        editor.ui.get_by_label(expected_status);
    }
    editor.type_value("Reduction", "0");
    editor.ui.get_by_label("Hum: Needs some Reduction");
}

#[test]
fn bleed_reports_no_reference_no_bleed_or_the_delay_and_attenuation() {
    let mut editor = EditorFixture::open();
    editor.ui.get_by_label("Bleed: Off");
    editor.host.automate(Param::Bleed, 100.0);
    let source = generate_with_noise(6.0, 0.5, |_| 0.0);
    let (reference, unrelated) = source.split_at(source.len() / 2);
    editor.play_audio(unrelated.to_vec());
    editor.ui.get_by_label("Bleed: No reference");
    editor.play_with_sidechain(unrelated.to_vec(), &[reference]);
    editor.ui.get_by_label("Bleed: No bleed found");

    let delayed = [&[0.0; 40 * 48][..], reference].concat();
    let track = delayed[..reference.len()].iter().map(|sample| 0.2 * sample);
    editor.play_with_sidechain(track.collect(), &[reference]);
    let status = editor.ui.get_by_label_contains("Bleed: 40 ms delay, cut ");
    let text = status.accesskit_node().value().unwrap();
    let attenuation_db: f32 = text.rsplit(' ').nth(1).unwrap().parse().unwrap();
    assert!(attenuation_db > 15.0, "{text}");
}

fn is_faded(editor: &EditorFixture, param: Param) -> bool {
    let get_alpha = |shape: &Shape| match shape {
        Shape::Text(text) if text.galley.text() == param.spec().name => {
            Some(text.galley.rows[0].visuals.mesh.vertices[0].color.a())
        }
        _ => None,
    };
    let shapes = editor.ui.output().shapes.iter();
    shapes
        .filter_map(|clipped| get_alpha(&clipped.shape))
        .any(|alpha| alpha < u8::MAX)
}

/// Sample `index` of a 200 ms vowel with a falling pitch, which ends every half second.
fn generate_vowel_sample(index: usize) -> f32 {
    let seconds = (index % 24_000).saturating_sub(14_400) as f64 / f64::from(SAMPLE_RATE);
    let phase = TAU * (180.0 - 120.0 * seconds) * seconds;
    let envelope = (TAU * 2.5 * seconds).sin();
    let compute_harmonic = |harmonic: u8| (f64::from(harmonic) * phase).sin() / f64::from(harmonic);
    (0.1 * envelope * (1..=20).map(compute_harmonic).sum::<f64>()) as f32
}

/// Vowels mixed with hum, white noise and clicks.
fn generate_degraded_vowels() -> Vec<f32> {
    generate_with_noise(2.5, 0.01, |index| {
        let click = 0.3 * f32::from(index % 24_000 == 9_000);
        0.2 * generate_hum_sample(index) + generate_vowel_sample(index) + click
    })
}

/// The first two seconds of the output, with the latency removed.
fn render_aligned(input: &[f32], settings: &Settings) -> Vec<f32> {
    let mut audio = input.to_vec();
    let mut engine = Engine::new(SAMPLE_RATE, 1, settings).unwrap();
    engine.process(&mut [&mut audio[..]]).unwrap();
    audio[engine.latency()..][..2 * SAMPLE_RATE as usize].to_vec()
}

#[test]
fn knob_is_faded_if_and_only_if_it_does_not_affect_the_output() {
    use Param::*;
    // Reduction and Mix are never faded, the bands are not knobs, and Bleed needs a reference.
    let knobs = [
        Hum, Clicks, Reverb, Alpha, Polish, Bias, Threshold, MinSpeech, MinSilence, Gate, Lookahead,
    ];
    let input = generate_degraded_vowels();
    for values in [
        &[][..],
        &[(Noise, 1.0)],
        &[(Gate, 30.0), (Noise, 2.0)],
        &[(Reduction, 0.0)],
        &[(Gate, 30.0), (Mode, 1.0)],
    ] {
        let editor = EditorFixture::open_with(|host| {
            (values.iter()).for_each(|&(param, value)| host.automate(param, value));
        });
        let settings = editor.host.params.settings();
        let baseline = render_aligned(&input, &settings);
        for knob in knobs {
            let Kind::Number { max, .. } = knob.spec().kind else {
                panic!("{knob:?} is not a number");
            };
            let mut changed = settings;
            changed.set(knob, max);
            let has_no_effect = render_aligned(&input, &changed) == baseline;
            assert_eq!(
                is_faded(&editor, knob),
                has_no_effect,
                "{knob:?} with {values:?}"
            );
        }
    }
}
