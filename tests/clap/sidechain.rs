//! The sidechain input, in both formats.

use quell_host::Port::{self, Absent, Mapped, Null};
use vst3::Steinberg::Vst::SpeakerArr::{k51, kEmpty, kMono, kStereo};

use crate::buffers::{map_buffers, run_in_both_formats};
use crate::harness::*;

/// Parameter values with which only the bleed canceller attenuates.
fn get_bleed_only_values(bleed: &str) -> [(&str, &str); 7] {
    [
        ("Bleed", bleed),
        ("Reduction", "30"),
        ("Hum", "0"),
        ("Low", "0"),
        ("Low Mid", "0"),
        ("High Mid", "0"),
        ("High", "0"),
    ]
}

/// Three seconds of noise, low-pass filtered because the canceller ignores ultrasound.
fn create_source(seed: u64) -> Vec<f32> {
    let white = generate_noise(seed, to_samples(3.0) + 2, 0.1);
    white
        .windows(3)
        .map(|window| window[0] + 2.0 * window[1] + window[2])
        .collect()
}

/// A track that holds only bleed from two independent sources, followed by those sources.
fn create_scene() -> Audio {
    let sources = [1, 2].map(create_source);
    let read_delayed = |source: &[f32], index: usize, delay_samples: usize| {
        index
            .checked_sub(delay_samples)
            .map_or(0.0, |past_index| source[past_index])
    };
    let track = (0..to_samples(3.0)).map(|index| {
        0.2 * read_delayed(&sources[0], index, 240) + 0.1 * read_delayed(&sources[1], index, 500)
    });
    [vec![track.collect()], sources.to_vec()].concat()
}

/// Calls `process` on each block of `audio`, and returns the concatenated buffers after the calls.
fn render_blocks(audio: &Audio, mut process: impl FnMut(&mut [Vec<f32>])) -> Audio {
    let mut output = vec![Vec::new(); audio.len()];
    for start in (0..audio[0].len()).step_by(BLOCK_SIZE) {
        let range = start..audio[0].len().min(start + BLOCK_SIZE);
        let mut buffers: Audio = audio
            .iter()
            .map(|channel| channel[range.clone()].to_vec())
            .collect();
        process(&mut buffers);
        (output.iter_mut().zip(buffers)).for_each(|(channel, block)| channel.extend(block));
    }
    output
}

fn assert_bleed_is_removed(track: &[f32], output: &[f32]) {
    let attenuation_db = measure_attenuation_db(track, output, to_sample_range(2.5, 3.0));
    assert!(attenuation_db > 20.0, "{attenuation_db} dB");
}

#[test]
fn a_stereo_sidechain_is_cancelled_from_a_mono_track_and_left_unchanged() {
    let scene = create_scene();
    let ports = [&map_buffers([0]), &map_buffers([0]), &map_buffers([1, 2])];
    run_in_both_formats(
        "Mono, stereo sidechain",
        &get_bleed_only_values("200"),
        |process| {
            let output = render_blocks(&scene, |buffers| process(ports, buffers));
            assert_bleed_is_removed(&scene[0], &output[0]);
            assert!(output[1..] == scene[1..]);
        },
    );
}

#[test]
fn a_mono_sidechain_that_shares_a_buffer_with_an_output_is_cancelled_from_a_stereo_track() {
    let reference = create_source(1);
    let delayed = reference.iter().map(|sample| 0.2 * sample);
    let track: Vec<_> = [0.0; 240]
        .into_iter()
        .chain(delayed)
        .take(to_samples(3.0))
        .collect();
    let scene = vec![track.clone(), track.clone(), reference];
    let ports = [
        &map_buffers([0, 1]),
        &map_buffers([0, 2]),
        &map_buffers([2]),
    ];
    run_in_both_formats(
        "Stereo, mono sidechain",
        &get_bleed_only_values("200"),
        |process| {
            let output = render_blocks(&scene, |buffers| process(ports, buffers));
            assert_bleed_is_removed(&track, &output[0]);
            assert_bleed_is_removed(&track, &output[2]);
        },
    );
}

#[test]
fn an_omitted_null_silent_or_looped_back_sidechain_is_equivalent_to_bleed_0() {
    let track = generate_noisy_speech(1, 1.5);
    let expected = activate_plugin(&mut load_clap("Mono", &[]))
        .render(std::slice::from_ref(&track), BLOCK_SIZE, &[])
        .unwrap();
    let scene = vec![track.clone(), vec![0.0; track.len()]];
    let sidechains: [Port; 7] = [
        Absent,
        Null(2),
        map_buffers([]),
        Mapped(vec![None, None]),
        Mapped(vec![None, Some(1)]),
        map_buffers([0]),
        map_buffers([0, 0, 0]),
    ];
    for sidechain in &sidechains {
        run_in_both_formats("Mono", &[("Bleed", "200")], |process| {
            let ports = [&map_buffers([0]), &map_buffers([0]), sidechain];
            let output = render_blocks(&scene, |buffers| process(ports, buffers));
            assert!(output[0] == expected[0], "{sidechain:?}");
        });
    }
}

#[test]
fn automation_that_splits_each_block_keeps_the_sidechain_aligned() {
    let scene = create_scene();
    let ports = [&map_buffers([0]), &map_buffers([0]), &map_buffers([1, 2])];
    let [unsplit, split] = [&[][..], &[1, 37, 100]].map(|offsets| {
        let mut plugin = load_clap("Mono, stereo sidechain", &get_bleed_only_values("200"));
        let create_change = |&offset: &usize| plugin.create_change(offset, "Mix", "100").unwrap();
        let automation: Vec<_> = offsets.iter().map(create_change).collect();
        let mut processor = activate_plugin(&mut plugin);
        render_blocks(&scene, |buffers| {
            processor
                .process_ports(ports, buffers, &automation)
                .unwrap();
        })
    });
    assert_bleed_is_removed(&scene[0], &split[0]);
    assert!(unsplit == split);
}

#[test]
fn the_output_is_silent_after_the_reported_tail() {
    let ports = [&map_buffers([0]), &map_buffers([0]), &map_buffers([1, 2])];
    for values in [("Bleed", "200"), ("Mode", "live"), ("Noise", "voice")] {
        let mut plugin = load_clap("Mono, stereo sidechain", &[values]);
        let mut processor = activate_plugin(&mut plugin);
        let mut scene = create_scene();
        let tail_end = scene[0].len() + processor.tail().unwrap();
        (scene.iter_mut()).for_each(|channel| channel.resize(tail_end + to_samples(0.2), 0.0));
        let output = render_blocks(&scene, |buffers| {
            processor.process_ports(ports, buffers, &[]).unwrap();
        });
        assert_eq!(measure_peak(&output[0][tail_end..]), 0.0, "{values:?}");
    }
}

#[test]
fn a_deactivated_vst3_sidechain_is_not_read() {
    let scene = create_scene();
    let [deactivated, without_bleed] = ["200", "0"].map(|bleed| {
        let vst3 = load_vst3();
        vst3.set_main_arrangement([kMono; 2]).unwrap();
        for (name, text) in get_bleed_only_values(bleed) {
            vst3.set_parameter(name, text).unwrap();
        }
        vst3.set_sidechain_active(false).unwrap();
        vst3.activate(SAMPLE_RATE as f64, BLOCK_SIZE).unwrap();
        let ports = [&map_buffers([0]), &map_buffers([0]), &map_buffers([1, 2])];
        render_blocks(&scene, |buffers| {
            vst3.process_ports(ports, buffers).unwrap()
        })
    });
    assert!(deactivated == without_bleed);
}

#[test]
fn the_vst3_sidechain_arrangement_is_independent_of_the_main_bus() {
    let vst3 = load_vst3();
    for main in [kMono, kStereo, k51] {
        for sidechain in [kEmpty, kStereo, kMono] {
            let inputs = vec![main, sidechain];
            assert_eq!(
                vst3.set_bus_arrangements(&inputs, main).unwrap(),
                (inputs, main)
            );
            let expected = ("Sidechain".into(), sidechain.count_ones() as usize, true);
            assert_eq!(vst3.list_input_buses().unwrap()[1..], [expected]);
        }
        let reported = vst3.set_bus_arrangements(&[main, k51], main).unwrap();
        assert_eq!(reported, (vec![main, kMono], main));
    }
}

#[test]
fn each_clap_layout_has_a_sidechain_port() {
    for (layout, main_count, sidechain_count) in [
        ("Stereo", 2, 2),
        ("Stereo, mono sidechain", 2, 1),
        ("Mono", 1, 1),
        ("Mono, stereo sidechain", 1, 2),
        ("5.1", 6, 2),
    ] {
        let expected = [
            ("Input".into(), main_count, false),
            ("Sidechain".into(), sidechain_count, true),
        ];
        assert_eq!(load_clap(layout, &[]).list_input_ports().unwrap(), expected);
    }
}
