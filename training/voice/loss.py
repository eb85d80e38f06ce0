"""The training loss, taken on resynthesised audio."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss, relu

from ..corpus import SAMPLE_RATE
from .features import make_interpolation_matrix
from .loudness import LoudnessDisturbance
from .mixer import Batch
from .network import compute_band_gains
from .stft import BIN_COUNT, HOP_SIZE, WINDOW_SIZE, make_window, overlap_add

COMPRESSION = 0.3
# The playback level of speech, in dB SPL.
LISTENING_DB = 98.0
# Bins above 8 kHz count this much.
HIGH_BAND_WEIGHT = 0.5
# In Live a gain acts on audio this many hops later than in Studio.
LIVE_DELAY_HOPS = 2
POWER_EPSILON = 1e-10
SILENT_MAGNITUDE = POWER_EPSILON ** (COMPRESSION / 2)
# Gradients flow back through this many frames.
CHUNK_FRAMES = 512
# Bands below this power per bin are inaudible beside speech at 0 dB.
MIN_EXPOSED_POWER = 1e-6
# The target does not mask noise with this many times its power.
UNMASKED_NOISE_RATIO = 30
# Residual noise under 45 dB below the speech, or 33 dB below the input's noise, costs nothing more.
MIN_RESIDUAL_POWER, MIN_RESIDUAL_RATIO = 3e-5, 5e-4
# The parts of the spectral term. OVER_ATTENUATION_WEIGHT trades residual noise for lost speech.
MAGNITUDE_WEIGHT, PHASE_WEIGHT, OVER_ATTENUATION_WEIGHT = 0.85, 0.3, 0.25
BAND_WEIGHT, TRANSIENT_WEIGHT = 0.3, 0.15
TERM_WEIGHTS = {
    "spectral": 1.0,
    "loudness": 0.15,
    "dip_db": 0.015,
    "band_loss_db": 0.02,
    "residual_db": 0.005,
    "error_db": 0.012,
    "speech": 0.07,
}


def compress_power(power: Tensor) -> Tensor:
    return torch.exp(COMPRESSION / 2 * torch.log(power + POWER_EPSILON))


def make_bin_weights(bin_count: int) -> Tensor:
    hz = torch.linspace(0, SAMPLE_RATE / 2, bin_count)
    return (
        torch.where(hz < 8000, 1.0, torch.where(hz < 20_000, HIGH_BAND_WEIGHT, 0.05))
        / (hz < 8000).sum()
    )


class Loss(nn.Module):
    """Expects the target's active speech level to be 0 dB."""

    def __init__(self) -> None:
        super().__init__()
        self.loudness = LoudnessDisturbance(LISTENING_DB)
        erb = torch.log(1 + torch.linspace(0, SAMPLE_RATE / 2, BIN_COUNT) / 229)
        filters = relu(1 - (erb[:, None] / erb[640] * 39 - torch.arange(40)).abs())
        self.interpolation = nn.Buffer(make_interpolation_matrix())
        self.window = nn.Buffer(make_window())
        self.analysis_window = nn.Buffer(make_window() * (2 / WINDOW_SIZE))
        self.short_window = nn.Buffer(make_window(size=HOP_SIZE) ** 2 * (1.2 / HOP_SIZE))
        self.bin_weights = nn.Buffer(make_bin_weights(BIN_COUNT))
        self.short_bin_weights = nn.Buffer(make_bin_weights(HOP_SIZE // 2 + 1))
        self.erb_widths = nn.Buffer(filters.sum(0))
        self.erb_filters = nn.Buffer(filters / filters.sum(0))

    @torch.compile(dynamic=False)
    def apply_gains(self, logits: Tensor, noisy: Tensor, reverb: Tensor, is_live: Tensor) -> Tensor:
        gains = compute_band_gains(logits, reverb[:, None])
        delayed = torch.cat([gains[:LIVE_DELAY_HOPS], gains[:-LIVE_DELAY_HOPS]])
        return (
            noisy * (torch.lerp(gains, delayed, is_live[:, None]) @ self.interpolation)[..., None]
        ).contiguous()

    def frame_hops(self, hops: Tensor) -> tuple[Tensor, Tensor]:
        frames = torch.cat([hops[:-3], hops[1:-2], hops[2:-1], hops[3:]], -1) * self.analysis_window
        shifted = torch.cat([hops[:-1, :, HOP_SIZE // 2 :], hops[1:, :, : HOP_SIZE // 2]], -1)
        return frames, torch.cat([hops, shifted]) * self.short_window

    @torch.compile(dynamic=False)
    def resynthesise(self, frames: Tensor, target_hops: Tensor) -> tuple[Tensor, ...]:
        hops = overlap_add(frames, self.window)
        return (
            *self.frame_hops(hops),
            *self.frame_hops(target_hops),
            (hops - target_hops).square().mean((0, 2)),
        )

    @torch.compile(dynamic=False)
    def compare_spectra(self, spectra: list[Tensor], noisy: Tensor) -> dict[str, Tensor]:
        output, short_output, target, short_target = spectra
        output_power, target_power = output.square().sum(-1), target.square().sum(-1)
        output_magnitude, target_magnitude = (
            compress_power(output_power),
            compress_power(target_power),
        )
        error = output_magnitude - target_magnitude
        cosine = (
            (output * target).sum(-1)
            * torch.rsqrt(output_power + POWER_EPSILON)
            * torch.rsqrt(target_power + POWER_EPSILON)
        )
        # Silent bins have no phase.
        phase_error = (
            2
            * relu(output_magnitude - SILENT_MAGNITUDE)
            * relu(target_magnitude - SILENT_MAGNITUDE)
            * (1 - cosine)
        )
        output_bands, target_bands = (
            output_power @ self.erb_filters,
            target_power @ self.erb_filters,
        )
        band_error = compress_power(output_bands) - compress_power(target_bands)
        short_error = compress_power(short_output.square().sum(-1)) - compress_power(
            short_target.square().sum(-1)
        )
        bin_error = (
            MAGNITUDE_WEIGHT * error.square()
            + PHASE_WEIGHT * phase_error
            + OVER_ATTENUATION_WEIGHT * relu(-error).square()
        )
        frame_error = (bin_error * self.bin_weights).sum(
            -1
        ) + BAND_WEIGHT * band_error.square().mean(-1)
        transient_error = TRANSIENT_WEIGHT * (short_error.square() * self.short_bin_weights).sum(-1)

        # The level lost in each 176 ms, in bins where the target is 10 dB above the noise.
        noise_power = (noisy * (2 / WINDOW_SIZE) - target).square().sum(-1)
        is_dominant = noise_power < 0.1 * target_power
        kept, expected = (
            (power * is_dominant).sum(-1).unflatten(0, (-1, 22)).mean(1) + 0.01
            for power in (output_power, target_power)
        )
        dip_db = relu(10 * torch.log10(expected / kept))
        # The same for each band, so that soft consonants and the top octave count.
        noise_bands = noise_power @ self.erb_filters
        is_exposed = (noise_bands < 0.1 * target_bands) & (target_bands > MIN_EXPOSED_POWER)
        band_loss_db = relu(10 * torch.log10((target_bands + 1e-9) / (output_bands + 1e-9)))
        return {
            # The square root per example keeps loud noise from outweighing faint noise.
            "spectral": 10 * (frame_error.mean(0) + transient_error.mean(0) + 1e-5).sqrt().mean(),
            "loudness": self.loudness(output_power, target_power),
            "dip_db": huber_loss(dip_db, torch.zeros_like(dip_db), delta=3.0),
            "band_loss_db": (band_loss_db * is_exposed).sum() / (is_exposed.sum() + 1),
            "residual_db": self.measure_residual_db(output_bands, target_bands, noise_bands),
        }

    def measure_residual_db(self, output: Tensor, target: Tensor, noise: Tensor) -> Tensor:
        """The output's power over the noise's, in the bands and frames where the target is absent.

        The power is not compressed, so one loud burst outweighs a long, faint residual.
        """
        is_unmasked = noise[2:-2] > UNMASKED_NOISE_RATIO * target.unfold(0, 5, 1).amax(-1)
        residual, original = (
            (bands[2:-2] * is_unmasked * self.erb_widths).sum(-1).mean(0) + MIN_RESIDUAL_POWER
            for bands in (output, noise)
        )
        return 10 * torch.log10(residual / original + MIN_RESIDUAL_RATIO).mean()

    def forward(self, logits: Tensor, speech_logit: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The unweighted terms of TERM_WEIGHTS, for a batch of CHUNK_FRAMES frames."""
        noisy = torch.view_as_real(batch.noisy)
        filtered = self.apply_gains(logits, noisy, batch.reverb, batch.is_live)
        frames = torch.fft.irfft(torch.view_as_complex(filtered))
        *framed, error_power = self.resynthesise(frames, batch.target_hops[:-3])
        spectra = [torch.view_as_real(torch.fft.rfft(part)) for part in framed]
        return self.compare_spectra(spectra, noisy[3:-3]) | {
            "error_db": 10 * torch.log10(error_power + 3e-4).mean(),
            "speech": binary_cross_entropy_with_logits(speech_logit, batch.speech),
        }


def sum_terms(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([weight * terms[name] for name, weight in TERM_WEIGHTS.items()]).sum()
