//! Creates Symphonia's decoders, and rejects the streams that they decode incorrectly.

use anyhow::{Result, anyhow, bail, ensure};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::opus::OpusDecoder;
use super::spec::{SampleFormat, Spec};

/// HE-AAC contains an AAC-LC core at half its sample rate, and may signal SBR only in its packets.
const HE_AAC_MAX_CORE_RATE: u32 = 24_000;

pub fn create_decoder(params: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    if params.codec == CODEC_ID_OPUS {
        return Ok(Box::new(OpusDecoder::new(params)?));
    }
    let options = AudioDecoderOptions::default().verify(true);
    let decoder = symphonia::default::get_codecs().make_audio_decoder(params, &options);
    decoder.map_err(|error| {
        let name = match params.codec {
            CODEC_ID_AC3 | CODEC_ID_EAC3 | CODEC_ID_TRUEHD => "Dolby audio",
            CODEC_ID_DCA => "DTS",
            CODEC_ID_MP1 | CODEC_ID_MP2 => "MPEG layer I or II",
            CODEC_ID_AAC => "this kind of AAC, only mono and stereo AAC-LC",
            _ => return anyhow!("Quell does not read this audio encoding ({error})"),
        };
        anyhow!("Quell does not read {name}")
    })
}

/// The format of `decoder`'s output. `declared` holds the container's parameters for the stream.
pub fn read_spec(decoder: &dyn AudioDecoder, declared: &AudioCodecParameters) -> Result<Spec> {
    let params = decoder.codec_params();
    let (Some(sample_rate), Some(channels)) = (params.sample_rate, &params.channels) else {
        bail!("Quell does not read this audio encoding in this container");
    };
    let is_surround = channels.count() > 2;
    ensure!(
        params.codec != CODEC_ID_VORBIS || !is_surround,
        "Quell does not read Vorbis of more than two channels"
    );
    if params.codec == CODEC_ID_AAC {
        let sbr_flag = read_sbr_flag(params.extra_data.as_deref().unwrap_or_default());
        ensure!(
            sbr_flag != Some(true) && declared.sample_rate != sample_rate.checked_mul(2),
            "Quell does not read HE-AAC"
        );
        ensure!(
            sbr_flag == Some(false) || sample_rate > HE_AAC_MAX_CORE_RATE,
            "AAC at {sample_rate} Hz may be HE-AAC, which Quell does not read, and the header does not rule that out"
        );
    }
    // For other codecs, Symphonia infers the positions from the channel count.
    let channel_mask = match (params.codec, channels) {
        (CODEC_ID_FLAC | CODEC_ID_ALAC, Channels::Positioned(positions)) if is_surround => {
            positions.bits() as u32
        }
        _ => 0,
    };
    Spec {
        sample_rate,
        channels: channels.count(),
        sample_format: get_sample_format(params),
        channel_mask,
    }
    .check_limits()
}

/// Returns `sbrPresentFlag` if an AAC-LC AudioSpecificConfig has one (ISO/IEC 14496-3, 1.6.2.1).
fn read_sbr_flag(config: &[u8]) -> Option<bool> {
    match config {
        // The 11-bit sync extension 0x2b7, then the 5-bit object type of SBR.
        [_, _, 0x56, 0xe5, flags, ..] => Some(flags & 0x80 != 0),
        _ => None,
    }
}

/// FAAC writes its signature in the first packet, which is entirely encoder delay, and declares no
/// delay in the container.
pub fn is_faac_delay(first_packet: &Packet) -> bool {
    first_packet
        .data
        .windows(8)
        .take(8)
        .any(|window| window == b"libfaac ")
}

fn get_sample_format(params: &AudioCodecParameters) -> SampleFormat {
    match (params.codec, params.bits_per_sample) {
        (CODEC_ID_PCM_F64BE | CODEC_ID_PCM_F64LE, _) => SampleFormat::Float64,
        (CODEC_ID_PCM_F32BE | CODEC_ID_PCM_F32LE, _) => SampleFormat::Float32,
        // Lossy formats have no bit depth, and may decode to peaks above full scale.
        (CODEC_ID_AAC | CODEC_ID_MP3 | CODEC_ID_OPUS | CODEC_ID_VORBIS, _) => SampleFormat::Float32,
        (CODEC_ID_PCM_ALAW | CODEC_ID_PCM_MULAW | CODEC_ID_ADPCM_IMA_QT, _) => {
            SampleFormat::integer(16)
        }
        // Byte 5 of the ALAC magic cookie, which CAF may wrap in two boxes, is the bit depth. The
        // container's field is unreliable.
        (CODEC_ID_ALAC, _) => {
            let cookie = params.extra_data.as_deref().unwrap_or_default();
            let config_offset = if cookie.get(4..8) == Some(b"frma") {
                24
            } else {
                0
            };
            let bits = cookie.get(config_offset + 5);
            SampleFormat::integer(bits.map_or(24, |&bits| u32::from(bits).clamp(8, 32)))
        }
        (_, Some(bits @ 1..=32)) => SampleFormat::integer(bits.max(8)),
        _ => SampleFormat::Float32,
    }
}

pub fn describe_error(error: Error) -> anyhow::Error {
    match error {
        Error::DecodeError(cause) => anyhow!("the file is damaged ({cause})"),
        Error::Unsupported(cause) => {
            anyhow!("Quell does not read this variant of the format ({cause})")
        }
        Error::IoError(error) if error.raw_os_error().is_some() => error.into(),
        Error::IoError(error) => anyhow!("the file is damaged ({error})"),
        other => anyhow!("{other}"),
    }
}
