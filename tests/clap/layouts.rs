//! Every channel layout, and every change between them.

use crate::harness::*;

/// Each layout's name, input count and output count.
const LAYOUTS: [(&str, usize, usize); 6] = [
    ("Stereo", 2, 2),
    ("Mono", 1, 1),
    ("Mono to stereo", 1, 2),
    ("Quad", 4, 4),
    ("5.1", 6, 6),
    ("7.1", 8, 8),
];

#[test]
fn the_layouts_are_listed_with_stereo_first() {
    let plugin = load_clap("Stereo", &[]);
    let actual: Vec<_> = plugin
        .layouts()
        .iter()
        .map(|layout| {
            (
                layout.name.as_str(),
                layout.input_count,
                layout.output_count,
            )
        })
        .collect();
    let sidechain_variants = [
        ("Stereo, mono sidechain", 2, 2),
        ("Mono, stereo sidechain", 1, 1),
        ("Mono to stereo, stereo sidechain", 1, 2),
    ];
    assert_eq!(actual, [&LAYOUTS[..], &sidechain_variants].concat());
}

#[test]
fn every_layout_change_preserves_channel_order_at_unity_gain() {
    let mut plugin = load_clap("Stereo", &[("Reduction", "0")]);
    for (from, to) in LAYOUTS
        .iter()
        .flat_map(|from| LAYOUTS.iter().map(move |to| (from, to)))
    {
        for &(name, input_count, output_count) in [from, to] {
            plugin.select_layout(name).unwrap();
            let input: Audio = (0..input_count)
                .map(|channel| generate_noise(channel as u64, 2000, 0.5))
                .collect();
            let output = render_aligned(&mut plugin, &input);
            for channel in 0..output_count {
                let error_db =
                    measure_error_db(&input[channel % input_count], &output[channel], 0..2000);
                assert!(
                    error_db < -100.0,
                    "channel {channel} of {name} has an error of {error_db} dB"
                );
            }
        }
    }
}

#[test]
fn every_output_of_every_layout_is_denoised() {
    for (name, input_count, _) in LAYOUTS {
        let input: Audio = (0..input_count)
            .map(|channel| generate_noise(channel as u64, to_samples(1.2), 0.01))
            .collect();
        for output in render_aligned(&mut load_clap(name, &[]), &input) {
            let attenuation_db =
                measure_attenuation_db(&input[0], &output, to_sample_range(0.8, 1.1));
            assert!(
                (attenuation_db - 20.0).abs() < 3.0,
                "{attenuation_db} dB in {name}"
            );
        }
    }
}

#[test]
fn stereo_balance_is_preserved_and_a_silent_channel_does_not_affect_the_other() {
    let left = generate_noisy_speech(1, 3.0);
    let right = left.iter().map(|sample| 0.25 * sample).collect();
    let panned = render_aligned(&mut load_clap("Stereo", &[]), &[left.clone(), right]);
    assert!(
        (measure_attenuation_db(&panned[0], &panned[1], to_sample_range(1.0, 3.0)) - 12.04).abs()
            < 0.05
    );

    let left_only = render_aligned(
        &mut load_clap("Stereo", &[]),
        &[left.clone(), vec![0.0; left.len()]],
    );
    assert_eq!(measure_peak(&left_only[1]), 0.0);
    let mono = render_mono(&left, &[], &[]);
    for range in [to_sample_range(2.1, 2.3), to_sample_range(2.7, 2.9)] {
        assert!(measure_attenuation_db(&mono, &left_only[0], range).abs() < 0.5);
    }
}
