"""Test signals, measurements and the command's reference output for the host tests."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from ..audio import DEMO_PATH, SAMPLE_RATE, Audio, compute_level_db, read_mono
from .build_paths import COMMAND_PATH

# Parameter id, initial value, final value, and the other settings that the parameter depends on.
AUTOMATION_CASES = [
    ("alpha", "0.98", "0.5", {}),
    ("threshold", "-20", "20", {"gate": "40"}),
    ("rule", "stsa", "wiener", {}),
]


def generate_speech(channel_count: int = 2) -> Audio:
    """The demo clip, one row per channel, each with its own gain and independent white noise."""
    clip = read_mono(DEMO_PATH, SAMPLE_RATE)
    noise = np.random.default_rng(1).normal(0, 1e-3, (channel_count, len(clip)))
    return (np.outer(0.8 ** np.arange(channel_count), clip) + noise).astype(np.float32)


def generate_backing_track() -> Audio:
    """Two independent channels of low-pass filtered noise, as long as the demo clip."""
    white_noise = np.random.default_rng(3).normal(0, 0.03, generate_speech().shape)
    return np.array(
        [np.convolve(channel, [1, 2, 1], "same") for channel in white_noise], np.float32
    )


def generate_stepped_noise() -> Audio:
    """White noise for 3 s, then 20 dB higher for 6 s. `auto` tracks the step; a profile cannot."""
    amplitude = np.repeat([0.003, 0.03, 0.03], 3 * SAMPLE_RATE)
    return np.random.default_rng(2).normal(0, amplitude, (2, len(amplitude))).astype(np.float32)


def slice_seconds(audio: Audio, start_seconds: float, end_seconds: float) -> Audio:
    return audio[:, round(start_seconds * SAMPLE_RATE) : round(end_seconds * SAMPLE_RATE)]


def measure_attenuation_db(
    source: Audio, output: Audio, start_seconds: float, end_seconds: float
) -> float:
    levels = [
        compute_level_db(slice_seconds(audio, start_seconds, end_seconds))
        for audio in (source, output)
    ]
    return levels[0] - levels[1]


def measure_relative_error_db(expected: Audio, actual: Audio) -> float:
    assert expected.shape == actual.shape
    return compute_level_db(expected - actual) - compute_level_db(expected)


def denoise_with_command(audio: Audio, settings: dict[str, str], rate: int = SAMPLE_RATE) -> Audio:
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "in.wav"), Path(directory, "out.wav")
        soundfile.write(source, audio.T, rate, "FLOAT")
        flags = [f"--{name}={value}" for name, value in settings.items()]
        subprocess.run(
            [COMMAND_PATH, "denoise", source, "-o", output, *flags],
            check=True,
            stdout=subprocess.PIPE,
        )
        return read_channels(output)


def read_channels(path: Path) -> Audio:
    return np.asarray(soundfile.read(path, dtype="float32", always_2d=True)[0].T)


def assert_automation_applied(
    initial_pair: tuple[Audio, Audio], final_pair: tuple[Audio, Audio], change_seconds: float
) -> None:
    """Each pair is an automated render and a render at a constant value, initial or final.

    The automated render must equal the initial one until `change_seconds`. From 1 s to 4 s after
    it, its error against the final render must be 10 dB below its error against the initial one.
    """
    automated, initial = initial_pair
    assert (
        measure_relative_error_db(
            *(slice_seconds(audio, 0, change_seconds - 0.1) for audio in (initial, automated))
        )
        < -90
    )
    automated_tail, initial_tail, second_automated_tail, final_tail = (
        slice_seconds(audio, change_seconds + 1, change_seconds + 4)
        for audio in (*initial_pair, *final_pair)
    )
    assert measure_relative_error_db(initial_tail, automated_tail) > -45
    assert (
        compute_level_db(second_automated_tail - final_tail)
        < compute_level_db(automated_tail - initial_tail) - 10
    )


def assert_low_level_profile_applied(output: Audio) -> None:
    """`generate_stepped_noise` must be attenuated from 20 ms on, but not after its level step."""
    source = generate_stepped_noise()
    assert measure_attenuation_db(source, output, 0.02, 0.15) > 15
    assert measure_attenuation_db(source, output, 7.5, 8.5) < 3
