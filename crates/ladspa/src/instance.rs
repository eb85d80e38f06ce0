//! One plugin instance: the engine, and the host's buffers.

use std::ptr::NonNull;

use quell_dsp::{ConfigError, Engine, Settings};

use crate::ports::{Port, list_ports, to_plain_value};

const MAX_CHANNEL_COUNT: usize = 2;
/// Length of the copy buffer, in frames. Trades its cache footprint against per-call overhead.
const CHUNK_FRAMES: usize = 256;

pub struct Instance {
    engine: Engine,
    channel_count: usize,
    connections: Vec<(Port, Option<NonNull<f32>>)>,
    /// `activate` may precede `connect_port`, so the reset waits for the settings of the next run.
    needs_reset: bool,
    /// Any input may share its buffer with any output, so audio is copied through this.
    chunk: [[f32; CHUNK_FRAMES]; MAX_CHANNEL_COUNT],
}

impl Instance {
    pub fn new(sample_rate: f32, channel_count: usize) -> Result<Self, ConfigError> {
        Ok(Self {
            engine: Engine::new(sample_rate, channel_count, &Settings::default())?,
            channel_count,
            connections: list_ports(channel_count)
                .into_iter()
                .map(|port| (port, None))
                .collect(),
            needs_reset: true,
            chunk: [[0.0; CHUNK_FRAMES]; MAX_CHANNEL_COUNT],
        })
    }

    pub fn connect_port(&mut self, port_index: usize, buffer: *mut f32) {
        if let Some((_, connection)) = self.connections.get_mut(port_index) {
            *connection = NonNull::new(buffer);
        }
    }

    pub fn request_reset(&mut self) {
        self.needs_reset = true;
    }

    /// An unconnected control has its default value, and an unconnected input is silent.
    ///
    /// # Safety
    ///
    /// Each connected control port points to one value, and each audio port to `frame_count`.
    pub unsafe fn run(&mut self, frame_count: usize) {
        let mut settings = Settings::default();
        for connection in &self.connections {
            if let &(Port::Control(param), Some(value)) = connection {
                // SAFETY: the caller guarantees one readable value.
                settings.set(param, to_plain_value(param, unsafe { value.read() }));
            }
        }
        self.engine.set_settings(&settings);
        if std::mem::take(&mut self.needs_reset) {
            self.engine.reset();
        }
        for connection in &self.connections {
            if let &(Port::Latency, Some(value)) = connection {
                // SAFETY: the caller guarantees one writable value.
                unsafe { value.write(self.engine.latency() as f32) };
            }
        }
        for offset in (0..frame_count).step_by(CHUNK_FRAMES) {
            // SAFETY: the chunk ends within `frame_count`.
            unsafe { self.process_chunk(offset, CHUNK_FRAMES.min(frame_count - offset)) };
        }
    }

    /// # Safety
    ///
    /// Each connected audio port points to at least `offset + length` values.
    unsafe fn process_chunk(&mut self, offset: usize, length: usize) {
        let mut planes = self.chunk.each_mut().map(|plane| &mut plane[..length]);
        for connection in &self.connections {
            match *connection {
                // SAFETY: the range is within the host's buffer, which cannot overlap `self`.
                (Port::Input(index), Some(buffer)) => unsafe {
                    buffer
                        .as_ptr()
                        .add(offset)
                        .copy_to_nonoverlapping(planes[index].as_mut_ptr(), length);
                },
                (Port::Input(index), None) => planes[index].fill(0.0),
                _ => {}
            }
        }
        let result = self.engine.process(&mut planes[..self.channel_count]);
        debug_assert!(
            result.is_ok(),
            "the planes match the engine's channel count"
        );
        for connection in &self.connections {
            if let &(Port::Output(index), Some(buffer)) = connection {
                // SAFETY: as for the inputs.
                unsafe {
                    buffer
                        .as_ptr()
                        .add(offset)
                        .copy_from_nonoverlapping(planes[index].as_ptr(), length)
                };
            }
        }
    }
}
