"""Metrics that compare a denoiser's output with its input or with the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pesq import pesq
from scipy import ndimage

from ..audio import SAMPLE_RATE, SCORING_SAMPLE_RATE, Audio, compute_level_db, resample
from .mixture import ALL_BANDS, QUARTER_SECOND_FRAMES, BandPower, Mask, Mixture, compute_band_power
from .signals import apply_butterworth

# Per-cell attenuation is clipped to the default Reduction, so that outliers do not dominate a mean.
MAX_CELL_ATTENUATION_DB = 20
# A mean over this many cells or fewer is reported as NaN.
MIN_CELL_COUNT = 50
# Level ratios are limited to this, so that an error of zero gives a finite result.
MAX_RATIO_DB = 100
RESIDUAL_BLOCK_SECONDS = 0.1
# Hum cancellation has recovered once the residual stays below this level, relative to the hum.
RECOVERY_THRESHOLD_DB = -12


def compute_ratio_db(numerator: Audio, denominator: Audio) -> float:
    return min(compute_level_db(numerator) - compute_level_db(denominator), MAX_RATIO_DB)


def compute_block_levels_db(audio: Audio, block_seconds: float) -> NDArray[np.float64]:
    """The length of `audio` must be a multiple of `block_seconds`."""
    blocks = audio.reshape(-1, round(block_seconds * SAMPLE_RATE))
    return np.array([compute_level_db(block) for block in blocks])


@dataclass(frozen=True)
class SceneMetrics:
    """The metrics of one output. Each is NaN if it does not apply to the mixture."""

    mixture: Mixture
    output: Audio
    control_output: Audio | None = None

    @cached_property
    def output_power(self) -> BandPower:
        return compute_band_power(self.output)

    @cached_property
    def cell_attenuation_db(self) -> NDArray[np.float64]:
        return 10 * np.log10(self.mixture.noisy_power / self.output_power)

    @cached_property
    def channels(self) -> list["SceneMetrics"]:
        pairs = zip(self.mixture.channels, self.output.T, strict=True)
        return [SceneMetrics(mixture, output) for mixture, output in pairs]

    def compute_mean_attenuation_db(self, cells: Mask) -> float:
        if cells.sum() <= MIN_CELL_COUNT:
            return np.nan
        return float(self.cell_attenuation_db[cells].clip(0, MAX_CELL_ATTENUATION_DB).mean())

    def compute_power_attenuation_db(self, cells: Mask) -> float:
        if not cells.any():
            return np.nan
        ratio = self.mixture.noisy_power[cells].sum() / self.output_power[cells].sum()
        return float(10 * np.log10(ratio))

    def compute_noise_attenuation_db(self) -> float:
        return self.compute_mean_attenuation_db(self.mixture.noise_cells)

    def compute_noise_power_attenuation_db(self, bands: Mask = ALL_BANDS) -> float:
        """A ratio of total power, for tonal or impulsive noise, whose peaks set its loudness."""
        return self.compute_power_attenuation_db(self.mixture.noise_cells & bands[:, None])

    def compute_minimum_block_attenuation_db(self) -> float:
        """The minimum over the 500 ms blocks of the region, for a mixture with no target."""
        input_levels_db, output_levels_db = (
            compute_block_levels_db(audio[self.mixture.scored_samples], 0.5)
            for audio in (self.mixture.noisy, self.output)
        )
        return float((input_levels_db - output_levels_db).min())

    def compute_target_attenuation_db(self, bands: Mask = ALL_BANDS) -> float:
        return self.compute_mean_attenuation_db(self.mixture.target_cells & bands[:, None])

    def compute_peak_target_attenuation_db(self) -> float:
        """The maximum over 250 ms windows whose input is within 15 dB of the loudest window."""
        window = np.ones(QUARTER_SECOND_FRAMES)
        input_power, output_power = (
            np.convolve((power * self.mixture.target_cells).sum(0), window, "valid")
            for power in (self.mixture.noisy_power, self.output_power)
        )
        is_loud = input_power > input_power.max() / 30
        if not is_loud.any():
            return np.nan
        return float(10 * np.log10(input_power[is_loud] / output_power[is_loud]).max())

    def compute_sdr_db(self) -> float:
        return compute_ratio_db(self.mixture.target, self.output - self.mixture.target)

    def compute_snr_improvement_db(self) -> float:
        mask = self.mixture.scored_samples
        if not mask.any():
            return np.nan
        error = self.output - self.mixture.target
        return compute_ratio_db(self.mixture.interference[mask], error[mask])

    def compute_click_snr_improvement_db(self) -> float:
        """Above 1 kHz, within 1 ms of the clicks that are within 18 dB of the largest."""
        clicks, error = (
            apply_butterworth(audio, "highpass", 1000)
            for audio in (self.mixture.interference, self.output - self.mixture.target)
        )
        mask = ndimage.maximum_filter1d(np.abs(clicks) > np.abs(clicks).max() / 8, 97)
        return compute_ratio_db(clicks[mask], error[mask])

    def compute_pesq(self) -> float:
        reference, degraded = (
            resample(audio, SAMPLE_RATE, SCORING_SAMPLE_RATE)
            for audio in (self.mixture.target, self.output)
        )
        return float(pesq(SCORING_SAMPLE_RATE, reference, degraded, "wb"))

    def compute_idle_channel_attenuation_db(self) -> float:
        """Attenuation of a right channel that has no target, while the left target is active."""
        left, right = self.channels
        if right.mixture.target.any():
            return np.nan
        return right.compute_power_attenuation_db(ALL_BANDS[:, None] & left.mixture.active_frames)

    def compute_image_shift_db(self) -> float:
        """Mean absolute change of the interchannel level difference, where the right SNR > 0 dB."""
        left, right = self.channels
        cells = right.mixture.target_power > right.mixture.interference_power
        if not cells.any():
            return np.nan
        return float(np.abs(left.cell_attenuation_db - right.cell_attenuation_db)[cells].mean())

    def compute_snr_loss_db(self) -> float:
        """SNR of the control's output minus SNR of the first channel, above 40 Hz."""
        assert self.control_output is not None
        subject = self if self.output.ndim == 1 else self.channels[0]
        target, mask = subject.mixture.target, subject.mixture.scored_samples
        error_db, control_error_db = (
            compute_level_db(apply_butterworth(output - target, "highpass", 40)[mask])
            for output in (subject.output, self.control_output)
        )
        return error_db - control_error_db

    @cached_property
    def residual_levels_db(self) -> NDArray[np.float64]:
        """Output minus the control's output, per block of the region.

        The levels are relative to the interference before the region.
        """
        assert self.control_output is not None
        region = self.mixture.scored_samples
        residual = (self.output - self.control_output)[region]
        reference_db = compute_level_db(self.mixture.interference[: region.argmax()])
        levels_db = compute_block_levels_db(residual, RESIDUAL_BLOCK_SECONDS) - reference_db
        return np.maximum(levels_db, -MAX_RATIO_DB)

    def compute_peak_residual_db(self) -> float:
        return float(self.residual_levels_db.max())

    def compute_recovery_seconds(self) -> float:
        """Time until the residual stays below `RECOVERY_THRESHOLD_DB`, at most the whole region."""
        block_count = len(np.trim_zeros(self.residual_levels_db > RECOVERY_THRESHOLD_DB, "b"))
        return block_count * RESIDUAL_BLOCK_SECONDS
