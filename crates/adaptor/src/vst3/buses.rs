//! The audio buses: nice-plug's main input and output, and the sidechain that the adaptor adds.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use vst3::Steinberg::Vst::*;
use vst3::Steinberg::int32;

use crate::buffer_adapter::Bus;
use crate::sidechain::{BUS_NAME, MAX_SIDECHAIN_CHANNELS};

pub const AUDIO: MediaType = MediaTypes_::kAudio as MediaType;
pub const INPUT: BusDirection = BusDirections_::kInput as BusDirection;
const OUTPUT: BusDirection = BusDirections_::kOutput as BusDirection;
/// The media type, direction and index of the sidechain.
pub const SIDECHAIN: (MediaType, BusDirection, int32) = (AUDIO, INPUT, 1);

/// The speaker arrangements that the host selected. Processing ignores speaker positions.
pub struct Buses {
    input: AtomicU64,
    sidechain: AtomicU64,
    output: AtomicU64,
    /// True until the host deactivates the bus, since some hosts feed it without activating it.
    pub is_sidechain_active: AtomicBool,
}

impl Default for Buses {
    fn default() -> Self {
        Self {
            input: AtomicU64::new(SpeakerArr::kStereo),
            sidechain: AtomicU64::new(SpeakerArr::kStereo),
            output: AtomicU64::new(SpeakerArr::kStereo),
            is_sidechain_active: AtomicBool::new(true),
        }
    }
}

impl Buses {
    pub fn get_arrangement(&self, direction: BusDirection, index: int32) -> Option<u64> {
        match (direction, index) {
            (INPUT, 0) => Some(self.input.load(Relaxed)),
            (INPUT, 1) => Some(self.sidechain.load(Relaxed)),
            (OUTPUT, 0) => Some(self.output.load(Relaxed)),
            _ => None,
        }
    }

    /// Returns true if every arrangement was accepted. A host may omit the sidechain's.
    /// `select_layout` gets the main input and output, and returns whether they are supported.
    pub fn set_arrangements(
        &self,
        inputs: &[SpeakerArrangement],
        outputs: &[SpeakerArrangement],
        select_layout: impl FnOnce(SpeakerArrangement, SpeakerArrangement) -> bool,
    ) -> bool {
        let (&[input] | &[input, _], &[output]) = (inputs, outputs) else {
            return false;
        };
        // Ardour requests one side when the other's pins are disconnected, and still passes both.
        // As mono, a right side would be lost and a left side duplicated.
        let is_one_side = |speakers| speakers == kSpeakerL || speakers == kSpeakerR;
        if is_one_side(input) || is_one_side(output) || !select_layout(input, output) {
            return false;
        }
        self.input.store(input, Relaxed);
        self.output.store(output, Relaxed);
        let Some(&sidechain) = inputs.get(1) else {
            return true;
        };
        let is_supported = sidechain.count_ones() as usize <= MAX_SIDECHAIN_CHANNELS;
        if is_supported {
            self.sidechain.store(sidechain, Relaxed);
        }
        is_supported
    }

    pub fn get_sidechain_info(&self) -> BusInfo {
        let mut name = [0; 128];
        for (character, unit) in name.iter_mut().zip(BUS_NAME.encode_utf16()) {
            *character = unit as TChar;
        }
        BusInfo {
            mediaType: AUDIO,
            direction: INPUT,
            channelCount: self.sidechain.load(Relaxed).count_ones() as int32,
            name,
            busType: BusTypes_::kAux as BusType,
            flags: 0,
        }
    }
}

/// # Safety
/// `buses` is null or holds `bus_count` buses of 32-bit samples.
pub unsafe fn get_bus(buses: *const AudioBusBuffers, bus_count: int32, index: int32) -> Bus {
    if index >= bus_count || buses.is_null() {
        return Bus::NONE;
    }
    let buffers = unsafe { *buses.add(index as usize) };
    Bus {
        channels: unsafe { buffers.__field0.channelBuffers32 },
        channel_count: buffers.numChannels.try_into().unwrap_or(0),
    }
}

pub fn create_bus_buffers(bus: Bus) -> AudioBusBuffers {
    AudioBusBuffers {
        numChannels: bus.channel_count as int32,
        silenceFlags: 0,
        __field0: AudioBusBuffers__type0 {
            channelBuffers32: bus.channels,
        },
    }
}
