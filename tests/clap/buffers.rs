//! Process calls whose buffers do not match the active layout, in both formats.

use quell_host::Port::{self, Absent, Mapped, Null};
use vst3::Steinberg::Vst::SpeakerArr::{k51, kMono, kStereo};

use crate::harness::*;

pub type ProcessFn<'a> = &'a mut dyn FnMut([&Port; 3], &mut [Vec<f32>]);

/// Runs `test` on a new instance in each format.
pub fn run_in_both_formats(layout: &str, values: ParameterValues, test: impl Fn(ProcessFn)) {
    let mut plugin = load_clap(layout, values);
    let state = plugin.save_state().unwrap();
    let mut processor = activate_plugin(&mut plugin);
    test(&mut |ports, buffers| processor.process_ports(ports, buffers, &[]).unwrap());

    let speakers = match layout {
        "Mono" | "Mono, stereo sidechain" => [kMono, kMono],
        "Mono to stereo" => [kMono, kStereo],
        "Stereo" | "Stereo, mono sidechain" => [kStereo, kStereo],
        _ => [k51, k51],
    };
    let vst3 = load_vst3();
    assert_eq!(vst3.set_main_arrangement(speakers).unwrap(), speakers);
    vst3.load_state(strip_length_prefix(&state)).unwrap();
    vst3.activate(SAMPLE_RATE as f64, BLOCK_SIZE).unwrap();
    test(&mut |ports, buffers| vst3.process_ports(ports, buffers).unwrap());
}

/// With these values the output equals the input, with no latency.
const PASSTHROUGH_VALUES: ParameterValues = &[("Mode", "live"), ("Bypass", "on")];

pub fn map_buffers(indices: impl IntoIterator<Item = usize>) -> Port {
    Mapped(indices.into_iter().map(Some).collect())
}

fn generate_noise_buffers(buffer_count: usize, sample_count: usize) -> Audio {
    (0..buffer_count)
        .map(|seed| generate_noise(seed as u64, sample_count, 0.5))
        .collect()
}

#[test]
fn any_channel_count_is_mapped_to_the_layout_and_extra_outputs_are_silent() {
    for (layout, input_count, output_count) in [
        ("Mono", 1, 1),
        ("Mono to stereo", 1, 2),
        ("Stereo", 2, 2),
        ("5.1", 6, 6),
    ] {
        run_in_both_formats(layout, PASSTHROUGH_VALUES, |process| {
            let original = generate_noise_buffers(20, 64);
            for (passed_inputs, passed_outputs) in
                (0..=10).flat_map(|a| (0..=10).map(move |b| (a, b)))
            {
                for first_output in [0, 10] {
                    let (mut buffers, mut expected) = (original.clone(), original.clone());
                    let output = first_output..first_output + passed_outputs;
                    process(
                        [
                            &map_buffers(0..passed_inputs),
                            &map_buffers(output.clone()),
                            &Absent,
                        ],
                        &mut buffers,
                    );
                    for (channel, buffer) in output.enumerate() {
                        expected[buffer] = match channel % input_count {
                            source if channel < output_count && source < passed_inputs => {
                                original[source].clone()
                            }
                            _ => vec![0.0; 64],
                        };
                    }
                    assert!(
                        buffers == expected,
                        "{passed_inputs} in, {passed_outputs} out in {layout}"
                    );
                }
            }
        });
    }
}

#[test]
fn null_aliased_and_swapped_buffers_preserve_the_channel_mapping() {
    const SILENT_INDEX: usize = 4;
    // The input port, the output port, and each buffer's expected source as an index in `original`.
    let cases = [
        (
            Absent,
            map_buffers([2, 3]),
            [0, 1, SILENT_INDEX, SILENT_INDEX],
        ),
        (
            Null(2),
            map_buffers([2, 3]),
            [0, 1, SILENT_INDEX, SILENT_INDEX],
        ),
        (
            Mapped(vec![None, Some(1)]),
            map_buffers([2, 3]),
            [0, 1, SILENT_INDEX, 1],
        ),
        (
            map_buffers([0, 1]),
            Mapped(vec![None, Some(3)]),
            [0, 1, 2, 1],
        ),
        (map_buffers([0, 1]), Mapped(vec![None, None]), [0, 1, 2, 3]),
        (map_buffers([0, 1]), Null(2), [0, 1, 2, 3]),
        (Null(2), Null(2), [0, 1, 2, 3]),
        (map_buffers([0, 1]), map_buffers([1, 0]), [1, 0, 2, 3]),
        (map_buffers([0, 0]), map_buffers([0, 1]), [0, 0, 2, 3]),
        (map_buffers([0, 1]), map_buffers([2, 2]), [0, 1, 0, 3]),
    ];
    run_in_both_formats("Stereo", PASSTHROUGH_VALUES, |process| {
        let original = [generate_noise_buffers(4, 64), vec![vec![0.0; 64]]].concat();
        for (input, output, sources) in &cases {
            let mut buffers = original[..4].to_vec();
            process([input, output, &Absent], &mut buffers);
            let expected = sources.map(|source| original[source].clone());
            assert!(buffers == expected, "{input:?} to {output:?}");
        }
    });
}

#[test]
fn an_oversized_block_is_processed_if_it_matches_the_layout_and_silenced_otherwise() {
    run_in_both_formats("Stereo", PASSTHROUGH_VALUES, |process| {
        let original = generate_noise_buffers(2, 4 * BLOCK_SIZE);
        let mut buffers = original.clone();
        process(
            [&map_buffers([0, 1]), &map_buffers([0, 1]), &Absent],
            &mut buffers,
        );
        assert!(buffers == original);
        process(
            [&map_buffers([0]), &map_buffers([1]), &Absent],
            &mut buffers,
        );
        assert_eq!(measure_peak(&buffers[1]), 0.0);
    });
}

#[test]
fn a_single_channel_of_a_stereo_layout_is_denoised_and_empty_calls_insert_no_gap() {
    let input = generate_noisy_speech(1, 1.5);
    let stereo = [input.clone(), vec![0.0; input.len()]];
    let expected = activate_plugin(&mut load_clap("Stereo", &[]))
        .render(&stereo, BLOCK_SIZE, &[])
        .unwrap();
    run_in_both_formats("Stereo", &[], |process| {
        let mut output = Vec::new();
        for block in input.chunks(BLOCK_SIZE) {
            let mut buffers = [block.to_vec()];
            process([&map_buffers([0]), &Null(2), &Absent], &mut buffers);
            process(
                [&map_buffers([0]), &map_buffers([0]), &Absent],
                &mut [vec![]],
            );
            process(
                [&map_buffers([0]), &map_buffers([0]), &Absent],
                &mut buffers,
            );
            output.extend_from_slice(&buffers[0]);
        }
        assert!(output == expected[0]);
    });
}
