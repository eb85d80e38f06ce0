"""Level normalisation, filters and interference generators for the scenes."""

import numpy as np
from numpy.random import default_rng
from scipy import ndimage, signal

from ..audio import SAMPLE_RATE, Audio, compute_level_db

# Active level of every target, in dBFS: the mean power of its frames at or above the median.
TARGET_LEVEL_DB = -26
LEVEL_FRAME_SAMPLES = SAMPLE_RATE // 50
LEAD_IN_SAMPLES = 3 * SAMPLE_RATE // 2
# Linear interpolation error is below -90 dB up to harmonic 128.
WAVETABLE_SAMPLES = 1 << 16


def make_time_axis(length: int) -> Audio:
    """Returns the time of each of `length` samples, in seconds."""
    return (np.arange(length) / SAMPLE_RATE).astype(np.float32)


def normalise_and_pad(
    stem: Audio, lead_samples: int = LEAD_IN_SAMPLES, tail_samples: int = SAMPLE_RATE
) -> Audio:
    """Scales `stem` to `TARGET_LEVEL_DB`, and pads both ends with digital silence."""
    frames = stem[: len(stem) - len(stem) % LEVEL_FRAME_SAMPLES].reshape(-1, LEVEL_FRAME_SAMPLES)
    power = np.square(frames).mean(1)
    active_level_db = 10 * np.log10(power[power >= np.median(power)].mean())
    gain = 10 ** ((TARGET_LEVEL_DB - active_level_db) / 20)
    padded: Audio = np.pad(stem * gain, (lead_samples, tail_samples))
    return padded


def scale_noise_to_snr(noise: Audio, target: Audio, snr_db: float) -> Audio:
    """Loops `noise` to the length of `target`, at `snr_db` below `TARGET_LEVEL_DB`."""
    looped = np.resize(np.r_[noise, noise[::-1]], len(target))
    return looped * 10 ** ((TARGET_LEVEL_DB - snr_db - compute_level_db(looped)) / 20)


def compute_matching_gain(audio: Audio, reference: Audio) -> float:
    """Returns the linear gain that gives `audio` the RMS level of `reference`."""
    return float(10 ** ((compute_level_db(reference) - compute_level_db(audio)) / 20))


def apply_butterworth(
    audio: Audio, filter_type: str, cutoff_hz: float | tuple[float, float]
) -> Audio:
    """Applies a fourth-order filter forwards and backwards, for zero phase."""
    sections = signal.butter(4, cutoff_hz, filter_type, fs=SAMPLE_RATE, output="sos")
    filtered: Audio = signal.sosfiltfilt(sections, audio)
    return filtered


def convolve(impulse_response: Audio, audio: Audio) -> Audio:
    """Returns the convolution, truncated to the length of `audio`."""
    convolved: Audio = signal.fftconvolve(audio, impulse_response)[: len(audio)]
    return convolved


def generate_noise(length: int, seed: int, slope: float = 0) -> Audio:
    """Gaussian noise with magnitude f^-`slope` above 100 Hz: 0 is white, and 0.5 is pink."""
    spectrum = np.fft.rfft(default_rng(seed).normal(size=length))
    frequency_hz = np.maximum(np.fft.rfftfreq(length, 1 / SAMPLE_RATE), 100)
    return np.fft.irfft(spectrum / frequency_hz**slope, length).astype(np.float32)


def generate_noise_at_snr(target: Audio, snr_db: float, seed: int, slope: float = 0) -> Audio:
    return scale_noise_to_snr(generate_noise(len(target), seed, slope), target, snr_db)


def synthesise_harmonics(
    phase_cycles: np.ndarray, amplitudes: np.ndarray, phases_rad: np.ndarray | float = 0
) -> Audio:
    """Sums over k: `amplitudes[k - 1]` sin(2πk `phase_cycles` + `phases_rad[k - 1]`)."""
    spectrum = np.r_[0, -0.5j * amplitudes * np.exp(1j * phases_rad)]
    wavetable = np.fft.irfft(spectrum, WAVETABLE_SAMPLES, norm="forward")
    table_phases = np.arange(WAVETABLE_SAMPLES) / WAVETABLE_SAMPLES
    return np.interp(phase_cycles, table_phases, wavetable, period=1).astype(np.float32)


def generate_modulation(length: int, seed: int, period_s: float) -> Audio:
    """A cubic spline through standard normal knots, one per `period_s`."""
    knots = default_rng(seed).normal(size=int(length / SAMPLE_RATE / period_s) + 4)
    curve: Audio = ndimage.map_coordinates(knots, [make_time_axis(length) / period_s + 1])
    return curve


def generate_wind(length: int, seed: int) -> Audio:
    """Noise below 90 Hz, whose level has a standard deviation of about 8 dB."""
    envelope = np.power(10, generate_modulation(length, seed, 0.6) * 8 / 20, dtype=np.float32)
    return apply_butterworth(generate_noise(length, seed), "lowpass", 90) * envelope


def generate_cutlery(seed: int) -> Audio:
    """24 impacts in 13 s, each of 9 damped partials between 1.5 and 17 kHz."""
    rng, time_s = default_rng(seed), make_time_axis(SAMPLE_RATE // 2)
    track = np.zeros(13 * SAMPLE_RATE, np.float32)
    for start in rng.integers(12 * SAMPLE_RATE, size=24):
        frequency_hz = np.exp(rng.uniform(np.log(1500), np.log(17_000), (9, 1)))
        envelopes = np.exp(-time_s / rng.uniform(0.008, 0.09, (9, 1)))
        partials = np.sin(2 * np.pi * frequency_hz * time_s) * envelopes
        track[start : start + len(time_s)] += rng.uniform(0.3, 1) * partials.sum(0)
    return track


def generate_hum(length: int, seed: int) -> Audio:
    """Mains hum of 6 or 80 harmonics, within 0.3 Hz of 50 or 60 Hz, with slow drift."""
    rng = default_rng(seed)
    drift_hz = 0.02 * generate_modulation(length, seed, 4)
    fundamental_hz = (50, 60)[seed % 2] + rng.uniform(-0.3, 0.3) + drift_hz
    harmonics = np.arange(1, (7, 81)[seed // 2 % 2])
    gains, phases = np.transpose([(rng.lognormal(0, 0.7), rng.uniform(0, 7)) for _ in harmonics])
    phase_cycles = np.cumsum(fundamental_hz, dtype=np.float64) / SAMPLE_RATE
    hum = synthesise_harmonics(phase_cycles, gains / harmonics**0.8, phases)
    return hum * (1 + 0.03 * generate_modulation(length, seed + 99, 3))
