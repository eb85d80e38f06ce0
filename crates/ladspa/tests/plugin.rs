//! The plugins, called through the C interface as a host calls them.

use std::ffi::{CStr, c_ulong};
use std::slice;

use quell_dsp::{Engine, Kind, Mode, NoiseSource, Param, Settings};
use quell_ladspa::abi::{Descriptor, Handle, PortRangeHint};
use quell_ladspa::ladspa_descriptor;

const SAMPLE_RATE: c_ulong = 16_000;
const FRAME_COUNT: usize = 16_000;

fn get_descriptor(channel_count: usize) -> &'static Descriptor {
    unsafe { ladspa_descriptor(channel_count as c_ulong - 1).as_ref() }.unwrap()
}

fn read_ports(descriptor: &Descriptor) -> Vec<(&'static str, PortRangeHint)> {
    let port_count = descriptor.port_count as usize;
    let names = unsafe { slice::from_raw_parts(descriptor.port_names, port_count) };
    let hints = unsafe { slice::from_raw_parts(descriptor.port_range_hints, port_count) };
    let read_name = |&name| unsafe { CStr::from_ptr(name) }.to_str().unwrap();
    names
        .iter()
        .map(read_name)
        .zip(hints.iter().copied())
        .collect()
}

/// The formulas and constants of `ladspa.h`.
fn decode_default(hint: &PortRangeHint) -> f32 {
    let interpolate =
        |fraction: f32| hint.lower_bound * (1.0 - fraction) + hint.upper_bound * fraction;
    match hint.flags & 0x3c0 {
        0x40 => hint.lower_bound,
        0x80 => interpolate(0.25),
        0xc0 => interpolate(0.5),
        0x100 => interpolate(0.75),
        0x140 => hint.upper_bound,
        0x240 => 1.0,
        0x280 => 100.0,
        0x2c0 => 440.0,
        _ => 0.0,
    }
}

struct Host {
    descriptor: &'static Descriptor,
    handle: Handle,
    /// One value for each port. Those of the audio ports are unused.
    values: Vec<f32>,
}

impl Host {
    /// Initialises each control port to the default in its range hint.
    fn new(channel_count: usize) -> Self {
        let descriptor = get_descriptor(channel_count);
        let handle = unsafe { (descriptor.instantiate)(descriptor, SAMPLE_RATE) };
        unsafe { (descriptor.activate)(handle) };
        let values = read_ports(descriptor)
            .iter()
            .map(|(_, hint)| decode_default(hint))
            .collect();
        Self {
            descriptor,
            handle,
            values,
        }
    }

    fn get_port_value(&mut self, name: &str) -> &mut f32 {
        let index = read_ports(self.descriptor)
            .iter()
            .position(|port| port.0 == name);
        &mut self.values[index.unwrap()]
    }

    /// `buffers` holds the inputs, then the outputs.
    fn run(&mut self, buffers: &[*mut f32], frame_count: usize) {
        let values = self.values.as_mut_ptr();
        for index in 0..self.values.len() {
            let buffer = buffers
                .get(index)
                .copied()
                .unwrap_or(values.wrapping_add(index));
            unsafe { (self.descriptor.connect_port)(self.handle, index as c_ulong, buffer) };
        }
        let allocations = allocation_counter::measure(|| unsafe {
            (self.descriptor.run)(self.handle, frame_count as c_ulong);
        });
        assert_eq!(allocations.count_total, 0);
    }

    fn process(&mut self, mut input: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
        let mut output = vec![vec![f32::NAN; FRAME_COUNT]; input.len()];
        let buffers: Vec<_> = input
            .iter_mut()
            .chain(&mut output)
            .map(|plane| plane.as_mut_ptr())
            .collect();
        self.run(&buffers, FRAME_COUNT);
        output
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        unsafe { (self.descriptor.cleanup)(self.handle) };
    }
}

/// Noise, with a tone in its second half.
fn generate_input(channel_count: usize) -> Vec<Vec<f32>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut generate_sample = |index: usize| {
        0.02 * (rng.f32() - 0.5)
            + 0.1 * f32::from(index > FRAME_COUNT / 2) * (0.2 * index as f32).sin()
    };
    (0..channel_count)
        .map(|_| (0..FRAME_COUNT).map(&mut generate_sample).collect())
        .collect()
}

/// Returns the engine's own output and latency.
fn render_expected(channel_count: usize, settings: &Settings) -> (Vec<Vec<f32>>, f32) {
    let mut engine = Engine::new(SAMPLE_RATE as f32, channel_count, settings).unwrap();
    let mut audio = generate_input(channel_count);
    engine.process(&mut audio).unwrap();
    (audio, engine.latency() as f32)
}

/// FFmpeg, SoX and PulseAudio address controls by position, so a new one must be appended.
#[test]
fn labels_and_port_order_are_stable() {
    let controls = "latency,Reduction,Hum,Clicks,Reverb,Rule,Alpha,Polish,Noise,Noise Bias,Low,Low Mid,\
        High Mid,High,Threshold,Min Speech,Min Silence,Gate,Link,Mix,Listen,Mode,Lookahead,Bypass";
    for (channel_count, label, audio_ports) in [
        (1, c"quell_mono", "Input,Output"),
        (2, c"quell_stereo", "Input L,Input R,Output L,Output R"),
    ] {
        let descriptor = get_descriptor(channel_count);
        assert_eq!(unsafe { CStr::from_ptr(descriptor.label) }, label);
        let names: Vec<_> = read_ports(descriptor).iter().map(|port| port.0).collect();
        assert_eq!(names.join(","), format!("{audio_ports},{controls}"));
    }
    assert!(ladspa_descriptor(2).is_null());
}

#[test]
fn range_hints_encode_each_default_and_contain_each_range() {
    for (name, hint) in &read_ports(get_descriptor(1))[3..] {
        let spec = Param::ALL
            .map(Param::spec)
            .into_iter()
            .find(|spec| spec.name == *name)
            .unwrap();
        assert_eq!(decode_default(hint), spec.default, "{name}");
        if let Kind::Number { min, max, .. } = spec.kind {
            assert!(
                hint.lower_bound <= min && max <= hint.upper_bound,
                "{name}: {hint:?}"
            );
        }
    }
}

#[test]
fn hinted_defaults_match_the_default_engine_output() {
    for channel_count in [1, 2] {
        let mut host = Host::new(channel_count);
        let output = host.process(generate_input(channel_count));
        let latency = *host.get_port_value("latency");
        assert!((output, latency) == render_expected(channel_count, &Settings::default()));
    }
}

#[test]
fn activate_resets_the_engine_and_applies_the_controls() {
    let mut host = Host::new(1);
    let mut settings = Settings::default();
    for (param, value) in [
        (Param::Lookahead, 50.0),
        (Param::Mode, Mode::Live as u8 as f32),
        (Param::Noise, NoiseSource::Voice as u8 as f32),
        (Param::Reduction, 80.0),
    ] {
        settings.set(param, value);
        *host.get_port_value(param.spec().name) = value;
        unsafe { (host.descriptor.activate)(host.handle) };
        let output = host.process(generate_input(1));
        let latency = *host.get_port_value("latency");
        assert!(
            (output, latency) == render_expected(1, &settings),
            "{param:?}"
        );
    }
}

#[test]
fn in_place_processing_matches_at_any_block_size() {
    let (expected, _) = render_expected(2, &Settings::default());
    for output_indices in [[0, 1], [1, 0]] {
        let (mut host, mut audio, mut offset) = (Host::new(2), generate_input(2), 0);
        for block_size in [0, 1, 7, 256, 257, 5_000].into_iter().cycle().take(18) {
            let frame_count = block_size.min(FRAME_COUNT - offset);
            let inputs = [0, 1].map(|index| audio[index].as_mut_ptr().wrapping_add(offset));
            host.run(
                &[inputs, output_indices.map(|index| inputs[index])].concat(),
                frame_count,
            );
            offset += frame_count;
        }
        assert!(output_indices.map(|index| audio[index].clone()) == *expected);
    }
}

#[test]
fn instantiate_returns_null_for_an_unsupported_sample_rate() {
    let descriptor = get_descriptor(1);
    assert!(unsafe { (descriptor.instantiate)(descriptor, 4_000) }.is_null());
}
