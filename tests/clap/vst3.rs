//! VST3-specific behaviour of the adaptor. `eval/hosts` tests it in third-party hosts.

use std::thread;
use std::time::Duration;

use quell_host::Notification::{self, LatencyChanged};
use quell_host::{Port, Vst3Plugin};
use vst3::Steinberg::Vst::SpeakerArr::*;
use vst3::Steinberg::Vst::{kSpeakerL, kSpeakerR};

use crate::harness::*;
use crate::latency::LATENCY_CHANGES;

#[test]
fn an_accepted_arrangement_is_reported_and_kept_after_a_rejected_one() {
    let vst3 = load_vst3();
    for speakers in [kMono, k40Music, k40Cine, k51, k71Music, k71Cine, kStereo] {
        assert_eq!(
            vst3.set_main_arrangement([speakers; 2]).unwrap(),
            [speakers; 2]
        );
        for unsupported in [
            [k30Cine; 2],
            [kStereo, kMono],
            [kSpeakerL; 2],
            [kSpeakerR, kStereo],
            [kEmpty; 2],
        ] {
            assert_eq!(
                vst3.set_main_arrangement(unsupported).unwrap(),
                [speakers; 2]
            );
        }
    }
}

/// Activates `vst3` in mono, and consumes its initial latency notification.
fn activate_mono(vst3: Vst3Plugin) -> Vst3Plugin {
    vst3.set_main_arrangement([kMono; 2]).unwrap();
    vst3.activate(SAMPLE_RATE as f64, SAMPLE_RATE).unwrap();
    assert_eq!(
        (vst3.latency(), vst3.tail()),
        (
            DEFAULT_LATENCY_SAMPLES,
            DEFAULT_LATENCY_SAMPLES + DECAY_SAMPLES
        )
    );
    assert_notified(&vst3, &[LatencyChanged]);
    vst3
}

/// Asserts that exactly the `expected` notifications arrived since the last call, on this thread.
fn assert_notified(vst3: &Vst3Plugin, expected: &[Notification]) {
    let this_thread = thread::current().id();
    let expected: Vec<_> = expected
        .iter()
        .map(|&notification| (notification, this_thread))
        .collect();
    assert_eq!(vst3.take_notifications(), expected);
}

fn process_mono(vst3: &Vst3Plugin, input: &[f32]) -> Vec<f32> {
    let mut buffers = vec![input.to_vec()];
    vst3.process(&mut buffers).unwrap();
    buffers.remove(0)
}

#[test]
fn a_loaded_state_updates_the_latency_before_any_block_and_notifies_once() {
    for values in LATENCY_CHANGES {
        let state = load_clap("Mono", &[values, ("Bypass", "on")])
            .save_state()
            .unwrap();
        let vst3 = activate_mono(load_vst3());
        vst3.load_state(strip_length_prefix(&state)).unwrap();
        let latency = vst3.latency();
        assert_eq!(vst3.tail(), latency + DECAY_SAMPLES);
        assert_ne!(latency, DEFAULT_LATENCY_SAMPLES, "{values:?}");
        // Other systems deliver the notification through their event loop,
        // which this host does not run.
        if cfg!(target_os = "linux") {
            let is_notified = (0..6000).any(|_| {
                thread::sleep(Duration::from_millis(10));
                matches!(vst3.take_notifications()[..], [(LatencyChanged, _)])
            });
            assert!(is_notified, "{values:?}");
            assert_eq!(vst3.latency(), latency);
        }

        let mut impulse = vec![0.0; SAMPLE_RATE];
        impulse[0] = 0.5;
        assert_eq!(process_mono(&vst3, &impulse)[latency], 0.5, "{values:?}");
        if !cfg!(target_os = "linux") {
            assert_notified(&vst3, &[LatencyChanged]);
        }

        vst3.deactivate().unwrap();
        vst3.activate(SAMPLE_RATE as f64, BLOCK_SIZE).unwrap();
        vst3.load_state(strip_length_prefix(&state)).unwrap();
        assert_eq!(vst3.latency(), latency);
        assert_notified(&vst3, &[]);
    }
}

#[test]
fn a_latency_change_through_the_controller_is_reported_without_a_block() {
    for (name, text) in LATENCY_CHANGES {
        let vst3 = activate_mono(load_vst3());
        vst3.set_parameter(name, text).unwrap();
        assert_notified(&vst3, &[LatencyChanged]);
        assert_ne!(vst3.latency(), DEFAULT_LATENCY_SAMPLES, "{name}");
    }
}

#[test]
fn a_host_may_reactivate_within_the_notification_and_the_noise_estimate_survives() {
    let vst3 = activate_mono(Vst3Plugin::load_with_run_loop(get_vst3_path()).unwrap());
    vst3.restart_on_latency_change().unwrap();
    let input = generate_noise(1, SAMPLE_RATE, 0.01);
    process_mono(&vst3, &input);
    // The notification for a loaded state is still queued when the next block arrives.
    let state = load_clap("Mono", &[("Lookahead", "80")])
        .save_state()
        .unwrap();
    vst3.load_state(strip_length_prefix(&state)).unwrap();
    process_mono(&vst3, &[]);
    assert_notified(&vst3, &[LatencyChanged]);

    let output = process_mono(&vst3, &input);
    let attenuation_db = measure_attenuation_db(
        &input,
        &output[vst3.latency()..],
        to_sample_range(0.01, 0.06),
    );
    assert!(attenuation_db > 15.0, "{attenuation_db} dB");
}

#[test]
fn a_reactivation_after_the_host_has_read_the_new_latency_is_a_full_reset() {
    let input = generate_noisy_speech(1, 1.0);
    let [fresh, reused] = [&[][..], &input].map(|earlier_audio| {
        let vst3 = activate_mono(load_vst3());
        process_mono(&vst3, earlier_audio);
        vst3.set_parameter("Mode", "live").unwrap();
        assert_eq!(vst3.latency(), 0);
        vst3.deactivate().unwrap();
        vst3.activate(SAMPLE_RATE as f64, SAMPLE_RATE).unwrap();
        process_mono(&vst3, &input)
    });
    assert!(fresh == reused);
}

#[test]
#[cfg(target_os = "linux")]
fn with_a_run_loop_every_notification_arrives_on_the_ui_thread() {
    let vst3 = activate_mono(Vst3Plugin::load_with_run_loop(get_vst3_path()).unwrap());
    let state = load_clap("Mono", &[("Mode", "live")]).save_state().unwrap();
    vst3.load_state(strip_length_prefix(&state)).unwrap();
    vst3.process_on_audio_thread(&mut [vec![0.0; BLOCK_SIZE]])
        .unwrap();
    // Waits for nice-plug's worker thread to run its task.
    thread::sleep(Duration::from_millis(200));
    assert_notified(&vst3, &[]);
    vst3.idle();
    assert_notified(&vst3, &[LatencyChanged]);
}

#[test]
fn a_pending_controller_value_is_read_back_and_saved() {
    let vst3 = activate_mono(load_vst3());
    vst3.set_parameter("Reduction", "33").unwrap();
    assert_eq!(vst3.get_parameter_text("Reduction").unwrap(), "33.0 dB");
    let reopened = load_vst3();
    reopened.load_state(&vst3.save_state().unwrap()).unwrap();
    assert_eq!(reopened.get_parameter_text("Reduction").unwrap(), "33.0 dB");
}

#[test]
fn a_controller_value_without_a_process_event_does_not_affect_the_output() {
    let input = generate_noise(1, SAMPLE_RATE / 2, 0.01);
    let vst3 = activate_mono(load_vst3());
    vst3.set_parameter("Bypass", "on").unwrap();
    assert!(process_mono(&vst3, &input) == process_mono(&activate_mono(load_vst3()), &input));
    assert_eq!(vst3.get_parameter_text("Bypass").unwrap(), "off");
}

#[test]
fn a_learned_profile_marks_the_project_dirty_and_a_loaded_one_does_not() {
    let vst3 = load_vst3();
    vst3.set_parameter("Learn", "on").unwrap();
    let vst3 = activate_mono(vst3);
    process_mono(&vst3, &generate_noise(1, SAMPLE_RATE, 0.01));
    vst3.deactivate().unwrap();
    assert_notified(&vst3, &[]);
    vst3.set_parameter("Learn", "off").unwrap();
    assert_notified(&vst3, &[Notification::Dirty]);

    let state = vst3.save_state().unwrap();
    vst3.set_parameter("Learn", "on").unwrap();
    vst3.load_state(&state).unwrap();
    vst3.activate(SAMPLE_RATE as f64, SAMPLE_RATE).unwrap();
    assert_notified(&vst3, &[]);
}

#[test]
fn a_block_before_activation_is_rejected() {
    let port = Port::Mapped(vec![Some(0), Some(1)]);
    let result = load_vst3().process_ports(
        [&port, &port, &Port::Absent],
        &mut [vec![0.0; 64], vec![0.0; 64]],
    );
    assert!(result.is_err());
}
