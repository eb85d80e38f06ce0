//! The audio-thread interface of an active CLAP plugin.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use clack_extensions::params::PluginParams;
use clack_extensions::tail::PluginTail;
use clack_host::events::event_types::ParamValueEvent;
use clack_host::prelude::*;
use clap_sys::audio_buffer::clap_audio_buffer;

use crate::callbacks::Host;
use crate::layout::{Layout, MAX_CHANNELS, Port, RawPort, get_channel_pointers};

/// One automation point.
#[derive(Clone, Copy, Debug)]
pub struct ParameterChange {
    pub sample_index: usize,
    pub(crate) id: ClapId,
    pub(crate) value: f64,
}

impl ParameterChange {
    pub(crate) fn create_event(&self, block_start: usize) -> ParamValueEvent {
        let time = (self.sample_index - block_start) as u32;
        ParamValueEvent::new(time, self.id, Pckn::match_all(), self.value)
    }
}

pub struct Processor {
    started: StartedPluginAudioProcessor<Host>,
    input_count: usize,
    output_count: usize,
    max_block_size: usize,
    events: EventBuffer,
    /// The status of the last process call.
    status: ProcessStatus,
}

fn create_port(data32: *mut *mut f32, channel_count: usize) -> clap_audio_buffer {
    clap_audio_buffer {
        data32,
        data64: std::ptr::null_mut(),
        channel_count: channel_count as u32,
        latency: 0,
        constant_mask: 0,
    }
}

impl Processor {
    pub(crate) fn start(
        stopped: StoppedPluginAudioProcessor<Host>,
        layout: &Layout,
        max_block_size: usize,
    ) -> Result<Self> {
        ensure!(
            layout.input_count <= layout.output_count && layout.output_count <= MAX_CHANNELS,
            "unsupported layout {layout:?}: expected input_count <= output_count <= {MAX_CHANNELS}"
        );
        Ok(Self {
            started: stopped
                .start_processing()
                .map_err(|error| anyhow!("{error}"))?,
            input_count: layout.input_count,
            output_count: layout.output_count,
            max_block_size,
            events: EventBuffer::with_capacity(256),
            status: ProcessStatus::Continue,
        })
    }

    pub(crate) fn stop(self) -> StoppedPluginAudioProcessor<Host> {
        self.started.stop_processing()
    }

    /// Whether the last block allowed the host to stop processing once the tail has passed.
    pub fn may_sleep(&self) -> bool {
        self.status == ProcessStatus::Tail
    }

    /// Calls `stop_processing` and `start_processing`, as a host does around a period of sleep.
    pub fn restart_processing(mut self) -> Result<Self> {
        let restarted = self.started.stop_processing().start_processing();
        self.started = restarted.map_err(|error| anyhow!("{error}"))?;
        Ok(self)
    }

    pub fn reset(&mut self) {
        self.started.reset();
    }

    /// Sets a parameter without a block of audio, as a stopped host does.
    pub fn flush(&mut self, change: ParameterChange) -> Result<()> {
        let mut handle = self.started.plugin_handle();
        let params: PluginParams = handle
            .get_extension()
            .context("the plugin does not implement clap.params")?;
        params.flush_active(
            &mut handle,
            &InputEvents::from_buffer(&[change.create_event(change.sample_index)]),
            &mut OutputEvents::void(),
        );
        Ok(())
    }

    /// The tail length in samples.
    pub fn tail(&mut self) -> Result<usize> {
        let handle = self.started.plugin_handle();
        let tail: PluginTail = handle
            .get_extension()
            .context("the plugin does not implement clap.tail")?;
        Ok(tail.get(&handle).to_raw() as usize)
    }

    /// Processes the range `block` of `channels`, one per output, in place. Passes the `changes`
    /// within that range, which must be sorted by `sample_index`.
    pub fn process(
        &mut self,
        channels: &mut [Vec<f32>],
        block: Range<usize>,
        changes: &[ParameterChange],
    ) -> Result<()> {
        ensure!(
            channels.len() == self.output_count,
            "expected {} output channels, got {}",
            self.output_count,
            channels.len()
        );
        ensure!(
            block.len() <= self.max_block_size,
            "block size {} exceeds max_block_size {}",
            block.len(),
            self.max_block_size
        );

        self.events.clear();
        let first_index = changes.partition_point(|change| change.sample_index < block.start);
        for change in changes[first_index..]
            .iter()
            .take_while(|change| change.sample_index < block.end)
        {
            self.events.push(&change.create_event(block.start));
        }

        let mut pointers = get_channel_pointers(channels, block.clone());
        let data32 = pointers.as_mut_ptr();
        let (input, mut output) = (
            [create_port(data32, self.input_count)],
            [create_port(data32, self.output_count)],
        );
        // SAFETY: each pointer is valid for `block.len()` samples, which are borrowed for the whole
        // call, and CLAP allows an input to alias an output.
        unsafe { self.call_process(&input, &mut output, block.len()) }
    }

    /// Processes all of `buffers` as one block. `ports` are the input, output and sidechain.
    /// Sets the output's `constant_mask`, and returns an error if the plugin does not clear it.
    pub fn process_ports(
        &mut self,
        ports: [&Port; 3],
        buffers: &mut [Vec<f32>],
        changes: &[ParameterChange],
    ) -> Result<()> {
        let (mut raw_ports, sample_count) = RawPort::resolve(ports, buffers);
        let [input, output, sidechain] = raw_ports
            .each_mut()
            .map(|port| create_port(port.as_mut_ptr(), port.channel_count));
        let (inputs, mut output) = ([input, sidechain], [output]);
        output[0].constant_mask = (1 << raw_ports[1].channel_count) - 1;
        self.events.clear();
        for change in changes {
            self.events.push(&change.create_event(0));
        }
        let [input_count, output_count] = RawPort::count_ports(&raw_ports);
        // SAFETY: each non-null pointer is valid for `sample_count` borrowed samples.
        unsafe {
            self.call_process(
                &inputs[..input_count],
                &mut output[..output_count],
                sample_count,
            )
        }?;
        ensure!(
            output[0].constant_mask == 0,
            "the plugin did not clear the output's constant_mask"
        );
        Ok(())
    }

    /// # Safety
    /// Each non-null channel pointer is valid for `sample_count` samples.
    unsafe fn call_process(
        &mut self,
        inputs: &[clap_audio_buffer],
        outputs: &mut [clap_audio_buffer],
        sample_count: usize,
    ) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        let (input, mut output) = unsafe {
            (
                InputAudioBuffers::from_raw_buffers(inputs, sample_count as u32),
                OutputAudioBuffers::from_raw_buffers(outputs, sample_count as u32),
            )
        };
        let events = self.events.as_input();
        self.status = self.started.process(
            &input,
            &mut output,
            &events,
            &mut OutputEvents::void(),
            None,
            None,
        )?;
        Ok(())
    }

    /// Processes `input` in blocks of `block_size` samples, without latency compensation.
    pub fn render(
        &mut self,
        input: &[Vec<f32>],
        block_size: usize,
        changes: &[ParameterChange],
    ) -> Result<Vec<Vec<f32>>> {
        ensure!(
            input.len() == self.input_count,
            "expected {} input channels, got {}",
            self.input_count,
            input.len()
        );
        let sample_count = input.first().map_or(0, Vec::len);
        let mut audio = input.to_vec();
        audio.resize(self.output_count, vec![0.0; sample_count]);
        for start in (0..sample_count).step_by(block_size) {
            self.process(
                &mut audio,
                start..sample_count.min(start + block_size),
                changes,
            )?;
        }
        Ok(audio)
    }
}
