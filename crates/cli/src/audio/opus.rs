//! Mono and stereo Opus, as a Symphonia decoder.

use anyhow::{Context, Result, ensure};
use symphonia::core::audio::{
    AsGenericAudioBufferRef, AudioBuffer, AudioMut, AudioSpec, Channels, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, FinalizeResult};
use symphonia::core::errors::Error;
use symphonia::core::packet::PacketRef;

/// Opus is always decoded at this rate, whatever the rate of the encoder's input.
const SAMPLE_RATE: u32 = 48_000;
/// 120 ms, the longest packet that RFC 6716 allows.
const MAX_PACKET_FRAMES: usize = 5_760;

/// The identification header of RFC 7845, section 5.1.
pub struct OpusHeader {
    channel_count: usize,
    /// Encoder delay in frames.
    pub pre_skip: usize,
    /// Linear output gain.
    gain: f32,
}

impl OpusHeader {
    pub fn parse(params: &AudioCodecParameters) -> Result<Self> {
        let bytes = params.extra_data.as_deref().unwrap_or_default();
        let header: &[u8; 19] = bytes
            .first_chunk()
            .context("its Opus header is missing or truncated")?;
        let (version, channel_count, mapping_family) = (header[8], header[9], header[18]);
        ensure!(
            mapping_family == 0 && matches!(channel_count, 1 | 2),
            "Quell does not read multistream Opus, only mono and stereo"
        );
        // Version 0 is MP4's big-endian `dOps` box.
        let read_u16 = |offset: usize| match version {
            0 => u16::from_be_bytes([header[offset], header[offset + 1]]),
            _ => u16::from_le_bytes([header[offset], header[offset + 1]]),
        };
        let gain_db = f32::from(read_u16(16).cast_signed()) / 256.0;
        Ok(Self {
            channel_count: channel_count.into(),
            pre_skip: read_u16(10).into(),
            gain: 10f32.powf(gain_db / 20.0),
        })
    }
}

/// Applies the header's gain and each packet's end trim. The caller discards the pre-skip.
pub struct OpusDecoder {
    decoder: ruopus::OpusDecoder,
    header: OpusHeader,
    params: AudioCodecParameters,
    buffer: AudioBuffer<f32>,
}

impl OpusDecoder {
    pub fn new(params: &AudioCodecParameters) -> Result<Self> {
        let header = OpusHeader::parse(params)?;
        let channels = Channels::Discrete(header.channel_count as u16);
        let mut params = params.clone();
        params
            .with_sample_rate(SAMPLE_RATE)
            .with_channels(channels.clone());
        Ok(Self {
            decoder: ruopus::OpusDecoder::new(header.channel_count),
            buffer: AudioBuffer::new(AudioSpec::new(SAMPLE_RATE, channels), MAX_PACKET_FRAMES),
            header,
            params,
        })
    }

    fn decode_interleaved(&mut self, data: &[u8]) -> Result<Vec<f32>, ruopus::PacketError> {
        if data.len() > 1 {
            return self.decoder.decode_packet(data);
        }
        // Discontinuous transmission. `decode_packet` would ignore the duration in the TOC byte.
        let packet = ruopus::Packet::parse(data)?;
        let frame_length = packet.toc().frame_size().samples_per_channel_48k();
        Ok(packet
            .frames()
            .iter()
            .flat_map(|_| self.decoder.decode_lost(frame_length))
            .collect())
    }
}

impl AudioDecoder for OpusDecoder {
    fn reset(&mut self) {
        self.decoder = ruopus::OpusDecoder::new(self.header.channel_count);
    }

    fn codec_info(&self) -> &CodecInfo {
        &CodecInfo {
            short_name: "opus",
            long_name: "Opus",
            profiles: &[],
        }
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        &self.params
    }

    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> Result<GenericAudioBufferRef<'_>, Error> {
        self.buffer.clear();
        let interleaved = self
            .decode_interleaved(packet.data)
            .map_err(|_| Error::DecodeError("opus: malformed packet"))?;
        self.buffer
            .render_uninit(Some(interleaved.len() / self.header.channel_count));
        self.buffer.copy_from_slice_interleaved(&interleaved);
        self.buffer.apply(|sample| sample * self.header.gain);
        self.buffer.trim(0, packet.trim_end.get() as usize);
        Ok(self.last_decoded())
    }

    fn finalize(&mut self) -> FinalizeResult {
        FinalizeResult::default()
    }

    fn last_decoded(&self) -> GenericAudioBufferRef<'_> {
        self.buffer.as_generic_audio_buffer_ref()
    }
}

#[cfg(test)]
mod tests {
    use symphonia::core::packet::Packet;

    use super::*;

    #[test]
    fn dtx_packet_has_the_duration_in_its_toc_byte() {
        let mut params = AudioCodecParameters::new();
        params.with_extra_data((*b"OpusHead\x01\x01\0\0\x80\xbb\0\0\0\0\0").into());
        let mut decoder = OpusDecoder::new(&params).unwrap();
        // Wideband SILK: one frame of 20 ms, one of 60 ms, and two of 60 ms.
        for (toc, expected_frame_count) in [(0x48, 960), (0x58, 2_880), (0x59, 5_760)] {
            let packet = Packet::new(0, 0.into(), 0u64.into(), [toc]);
            assert_eq!(
                decoder.decode(&packet).unwrap().frames(),
                expected_frame_count
            );
        }
    }
}
