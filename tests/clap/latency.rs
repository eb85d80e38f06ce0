//! The reported latency equals the measured delay, and each change is reported to the host.

use quell_host::{Plugin, Processor};

use crate::harness::*;

/// A non-default value for each parameter that the latency depends on.
pub const LATENCY_CHANGES: [(&str, &str); 3] =
    [("Mode", "live"), ("Lookahead", "80"), ("Clicks", "50")];

fn assert_no_restart_request(plugin: &mut Plugin) {
    plugin.idle();
    assert_eq!(plugin.take_restart_request_count(), 0);
}

/// Asserts exactly one restart request, then reactivates the plugin and expects a latency change.
fn restart_on_request(plugin: &mut Plugin, processor: Processor) -> Processor {
    plugin.idle();
    assert_eq!(plugin.take_restart_request_count(), 1);
    assert!(
        !plugin.take_latency_change(),
        "CLAP forbids a latency change while the plugin is active"
    );
    plugin.deactivate(processor);
    activate_expecting_latency_change(plugin)
}

fn activate_expecting_latency_change(plugin: &mut Plugin) -> Processor {
    let processor = activate_plugin(plugin);
    assert!(plugin.take_latency_change());
    assert_no_restart_request(plugin);
    processor
}

#[test]
fn activation_reports_latency_and_tail_without_a_restart_request() {
    let mut plugin = load_clap("Mono", &[]);
    let mut processor = activate_expecting_latency_change(&mut plugin);
    assert_eq!(
        (plugin.latency().unwrap(), processor.tail().unwrap()),
        (
            DEFAULT_LATENCY_SAMPLES,
            DEFAULT_LATENCY_SAMPLES + DECAY_SAMPLES
        )
    );
    processor
        .render(&[vec![0.0; BLOCK_SIZE]], BLOCK_SIZE, &[])
        .unwrap();
    plugin.deactivate(processor);
    let _processor = activate_plugin(&mut plugin);
    assert!(!plugin.take_latency_change());
    assert_no_restart_request(&mut plugin);
}

#[test]
fn measured_delay_equals_reported_latency_and_is_within_the_tail() {
    for sample_rate in [8_000, 44_100, 48_000, 192_000] {
        for (mode, lookahead, max_latency_ms) in [
            ("studio", "0", 32),
            ("studio", "100", 140),
            ("live", "100", 0),
        ] {
            let mut plugin = load_clap(
                "Mono",
                &[("Reduction", "0"), ("Mode", mode), ("Lookahead", lookahead)],
            );
            let mut processor = plugin.activate(sample_rate as f64, BLOCK_SIZE).unwrap();
            let latency = plugin.latency().unwrap();
            assert!(latency * 1000 <= max_latency_ms * sample_rate);

            // The impulse is the last sample of a region, and only the reported tail follows it.
            let mut input = vec![0.0; sample_rate / 10];
            input.push(0.5);
            let mut output = processor
                .render(&[input], BLOCK_SIZE, &[])
                .unwrap()
                .remove(0);
            let tail = vec![0.0; processor.tail().unwrap()];
            output.extend(&processor.render(&[tail], BLOCK_SIZE, &[]).unwrap()[0]);
            let impulse_index = output.iter().position(|sample| sample.abs() > 0.49);
            assert_eq!(
                impulse_index,
                Some(sample_rate / 10 + latency),
                "{mode} at {sample_rate} Hz"
            );
        }
    }
}

#[test]
fn a_latency_change_during_processing_is_reported_and_keeps_the_noise_estimate() {
    for (name, text) in LATENCY_CHANGES {
        let mut reference = load_clap("Mono", &[(name, text)]);
        let _reference_processor = activate_plugin(&mut reference);
        let expected = reference.latency().unwrap();

        let mut plugin = load_clap("Mono", &[]);
        let mut processor = activate_expecting_latency_change(&mut plugin);
        let automation = create_automation(&mut plugin, &[(0.99, name, text)]);
        processor
            .render(
                &[generate_noise(1, SAMPLE_RATE, 0.01)],
                BLOCK_SIZE,
                &automation,
            )
            .unwrap();
        assert_eq!(
            plugin.latency().unwrap(),
            DEFAULT_LATENCY_SAMPLES,
            "CLAP forbids a latency change while the plugin is active"
        );

        let mut processor = restart_on_request(&mut plugin, processor);
        assert_eq!(plugin.latency().unwrap(), expected);
        // From a reset, the attenuation takes longer than this to converge.
        let input = generate_noise(2, to_samples(0.3), 0.01);
        let output = processor
            .render(std::slice::from_ref(&input), BLOCK_SIZE, &[])
            .unwrap();
        let attenuation_db =
            measure_attenuation_db(&input, &output[0][expected..], to_sample_range(0.01, 0.06));
        assert!(attenuation_db > 15.0, "{name}: {attenuation_db} dB");
        assert_no_restart_request(&mut plugin);
    }
}

#[test]
fn the_delay_is_constant_until_the_host_restarts_the_plugin() {
    for (name, text) in LATENCY_CHANGES {
        let mut plugin = load_clap("Mono", &[("Bypass", "on")]);
        let mut processor = activate_expecting_latency_change(&mut plugin);
        let automation = create_automation(&mut plugin, &[(0.2, name, text)]);
        let input = [generate_noise(1, SAMPLE_RATE, 0.01)];
        let output = processor.render(&input, BLOCK_SIZE, &automation).unwrap();
        assert!(
            output[0][DEFAULT_LATENCY_SAMPLES..]
                == input[0][..SAMPLE_RATE - DEFAULT_LATENCY_SAMPLES],
            "{name}"
        );
        restart_on_request(&mut plugin, processor);
    }
}

#[test]
fn a_flush_requests_the_restart_without_audio() {
    for (name, text) in LATENCY_CHANGES {
        let mut plugin = load_clap("Mono", &[]);
        let mut processor = activate_expecting_latency_change(&mut plugin);
        let change = plugin.create_change(0, name, text).unwrap();
        processor.flush(change).unwrap();
        restart_on_request(&mut plugin, processor);
    }
}

#[test]
fn resuming_from_sleep_does_not_reset_the_engine() {
    let input = [generate_noise(1, to_samples(0.6), 0.01)];
    let [uninterrupted, resumed] = [false, true].map(|should_sleep| {
        let mut plugin = load_clap("Mono", &[]);
        let mut processor = activate_plugin(&mut plugin);
        processor.render(&input, BLOCK_SIZE, &[]).unwrap();
        assert!(processor.may_sleep());
        if should_sleep {
            processor = processor.restart_processing().unwrap();
        }
        processor.render(&input, BLOCK_SIZE, &[]).unwrap()
    });
    assert!(uninterrupted == resumed);
}

#[test]
fn loading_a_state_with_a_different_latency_requests_exactly_one_restart() {
    for (values, block_count) in LATENCY_CHANGES
        .into_iter()
        .flat_map(|it| [(it, 0), (it, 2)])
    {
        let state = load_clap("Mono", &[values, ("Bypass", "on")])
            .save_state()
            .unwrap();
        let mut plugin = load_clap("Mono", &[]);
        let mut processor = activate_expecting_latency_change(&mut plugin);
        plugin.load_state(&state).unwrap();
        processor
            .render(&[vec![0.0; block_count * BLOCK_SIZE]], BLOCK_SIZE, &[])
            .unwrap();
        let mut processor = restart_on_request(&mut plugin, processor);

        let mut input = vec![0.0; SAMPLE_RATE / 2];
        input[0] = 0.5;
        let output = processor.render(&[input], BLOCK_SIZE, &[]).unwrap();
        assert_eq!(output[0][plugin.latency().unwrap()], 0.5, "{values:?}");
        assert_no_restart_request(&mut plugin);
    }
}

#[test]
fn a_reset_after_a_latency_change_clears_all_state() {
    let input = [generate_noisy_speech(1, 1.3)];
    let expected = render_aligned(&mut load_clap("Mono", &[("Mode", "live")]), &input);
    let mut plugin = load_clap("Mono", &[]);
    let mut processor = activate_expecting_latency_change(&mut plugin);
    let automation = create_automation(&mut plugin, &[(1.29, "Mode", "live")]);
    processor.render(&input, BLOCK_SIZE, &automation).unwrap();
    let mut processor = restart_on_request(&mut plugin, processor);
    processor.reset();
    assert!(processor.render(&input, BLOCK_SIZE, &[]).unwrap() == expected);

    // A latency change while the plugin is inactive must not preserve any state either.
    plugin.deactivate(processor);
    plugin.set_parameter("Mode", "studio").unwrap();
    assert!(
        render_aligned(&mut plugin, &input) == render_aligned(&mut load_clap("Mono", &[]), &input)
    );
}
