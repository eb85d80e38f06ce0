"""Tests that each scene contains the condition that it names, and scores a known output."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from .audio import SAMPLE_RATE, Audio, compute_level_db
from .scenes.catalogue import SCENES
from .scenes.metrics import SceneMetrics
from .scenes.mixture import Mixture
from .scenes.signals import TARGET_LEVEL_DB, generate_noise, synthesise_harmonics

TIME_S = np.arange(4 * SAMPLE_RATE) / SAMPLE_RATE
# A stand-in for speech: one syllable per second, with a fundamental of 190 Hz.
SYLLABLES = synthesise_harmonics(190 * TIME_S, 0.1 / np.arange(1, 6)) * np.maximum(
    np.cos(2 * np.pi * TIME_S, dtype=np.float32) + 0.5, 0
)
STEMS = {
    "voice": [SYLLABLES],
    "music": [synthesise_harmonics(330 * TIME_S, 0.1 / np.arange(1, 9))],
    "steady": [generate_noise(len(TIME_S), 1)],
    "hum": [synthesise_harmonics(60 * TIME_S, np.ones(3))],
}


@cache
def list_mixtures(name: str) -> list[Mixture]:
    scene = SCENES[name]
    return list(scene.generate_mixtures(*(STEMS[key] for key in scene.stem_directories)))


def score_output(
    name: str, mixture: Mixture, output: np.ndarray, control_output: Audio | None = None
) -> list[float]:
    metrics = SceneMetrics(mixture, output, control_output)
    return [metric.compute(metrics) for metric in SCENES[name].metrics]


def slice_seconds(audio: Audio, start_s: float, end_s: float) -> Audio:
    return audio[round(start_s * SAMPLE_RATE) : round(end_s * SAMPLE_RATE)]


def measure_level_db(audio: Audio, start_s: float, end_s: float) -> float:
    return compute_level_db(slice_seconds(audio, start_s, end_s))


def find_peak_hz(audio: Audio, minimum_hz: float = 0, maximum_hz: float = np.inf) -> float:
    frequencies_hz, power = signal.periodogram(audio, SAMPLE_RATE, "hann")
    in_range = (frequencies_hz >= minimum_hz) & (frequencies_hz <= maximum_hz)
    return float(frequencies_hz[(power * in_range).argmax()])


@pytest.mark.parametrize(
    "name",
    [
        "rumble",
        "whine",
        "phone",
        "plosives",
        "hum-music",
        "hum-cold",
        "hum-recorded",
        "tape",
        "fades",
        "angles",
        "gated",
    ],
)
def test_interference_scaled_by_a_tenth_scores_20_db(name: str) -> None:
    mixture = list_mixtures(name)[-1]
    scores = score_output(name, mixture, mixture.target + mixture.interference / 10)
    assert scores == pytest.approx([20], abs=0.5)


@pytest.mark.parametrize("name", ["talkers", "starts", "drone", "bass", "tones", "textures"])
def test_gain_of_one_half_in_the_last_two_seconds_scores_6_db(name: str) -> None:
    mixture = list_mixtures(name)[-1]
    output = mixture.noisy.copy()
    output[-2 * SAMPLE_RATE :] /= 2
    assert score_output(name, mixture, output)[-1] == pytest.approx(6, abs=0.1)


def test_transparent_scores_a_one_percent_error_as_40_db() -> None:
    mixture = list_mixtures("transparent")[0]
    assert score_output("transparent", mixture, 1.01 * mixture.noisy) == pytest.approx([40], 1e-3)


def test_pair_measures_idle_attenuation_and_image_shift_on_separate_mixtures() -> None:
    gains = np.array([0.5, 0.1], np.float32)
    scores = [
        score_output("pair", mixture, mixture.noisy * gains) for mixture in list_mixtures("pair")
    ]
    np.testing.assert_allclose(scores, [[20, np.nan], [np.nan, 13.98]], atol=0.01)


@pytest.mark.parametrize("name", ["offset", "boom"])
def test_twice_the_residual_noise_of_the_control_scores_a_6_db_loss(name: str) -> None:
    mixture = list_mixtures(name)[0]
    assert mixture.control is not None
    target = mixture.target if name == "offset" else mixture.target[:, 0]
    control_output = target + (mixture.control - target) / 2
    scores = score_output(name, mixture, mixture.noisy, control_output)
    assert scores == pytest.approx([6.02], abs=0.01)


def test_offset_is_absent_from_the_control() -> None:
    (mixture,) = list_mixtures("offset")
    assert mixture.control is not None
    np.testing.assert_allclose(mixture.noisy - mixture.control, 0.05, atol=1e-6)


def test_splice_measures_the_level_and_duration_of_a_residual() -> None:
    mixture = list_mixtures("splice")[0]
    edit_index = mixture.scored_samples.argmax()
    gain = 0.5 * (np.arange(len(mixture.target)) < edit_index + 0.7 * SAMPLE_RATE)
    output = mixture.target + gain * mixture.interference
    peak_db, recovery_s = score_output("splice", mixture, output, mixture.control)
    assert peak_db == pytest.approx(-6, abs=0.5)
    assert recovery_s == pytest.approx(0.7)


def test_splice_breaks_the_phase_of_the_hum_only_at_the_edit() -> None:
    mixture = list_mixtures("splice")[0]
    hum, edit_index = mixture.interference, mixture.scored_samples.argmax()
    period = round(SAMPLE_RATE / find_peak_hz(hum[:edit_index], 45, 65))
    before, across = (
        compute_level_db(hum[index:][:period] - hum[index - period : index])
        for index in (edit_index - period, edit_index)
    )
    assert across > before + 20


def test_hum_stop_measures_hum_that_is_added_after_the_edit() -> None:
    (mixture,) = list_mixtures("hum-stop")
    assert not mixture.interference[mixture.scored_samples].any()
    output = mixture.target + np.roll(mixture.interference, SAMPLE_RATE) / 10
    scores = score_output("hum-stop", mixture, output, mixture.control)
    assert scores == pytest.approx([-20], abs=0.5)


@pytest.mark.parametrize(
    ("name", "index", "search_range_hz", "expected_hz"),
    [
        ("whine", 0, (2_500, 3_500), 3_000),
        ("phone", 0, (0, 300), 26 / 0.120),
        ("tape", 2, (0, 75), 51.5),
        ("hum-recorded", 0, (0, 90), 60),
    ],
)
def test_interference_has_a_spectral_line_at_the_expected_frequency(
    name: str, index: int, search_range_hz: tuple[float, float], expected_hz: float
) -> None:
    interference = list_mixtures(name)[index].interference
    assert find_peak_hz(interference, *search_range_hz) == pytest.approx(expected_hz, abs=0.3)


@pytest.mark.parametrize(("name", "maximum_hz"), [("rumble", 45), ("plosives", 75)])
def test_interference_peaks_at_a_low_frequency(name: str, maximum_hz: float) -> None:
    assert find_peak_hz(list_mixtures(name)[0].interference) < maximum_hz


def test_tones_and_bass_have_the_specified_pitches() -> None:
    pitches_hz = [find_peak_hz(mixture.target) for mixture in list_mixtures("tones")]
    assert pitches_hz == pytest.approx([100, 120, 150, 49.45, 60.6], abs=0.1)
    # C1 is 32.7 Hz, and D2 is 73.4 Hz.
    assert all(32 < find_peak_hz(mixture.target) < 74 for mixture in list_mixtures("bass")[:9])


@pytest.mark.parametrize(
    ("name", "index", "first_range_s", "second_range_s", "expected_db"),
    [
        ("angles", 0, (4, 8), (8, 12), 12),
        ("whine", 2, (2, 6), (6, 10), 10.4),
        ("gated", 0, (0, 1.4), (1.5, 1.7), 30.5),
    ],
)
def test_interference_level_steps_by_the_specified_amount(
    name: str,
    index: int,
    first_range_s: tuple[float, float],
    second_range_s: tuple[float, float],
    expected_db: float,
) -> None:
    noise = list_mixtures(name)[index].interference
    step_db = measure_level_db(noise, *second_range_s) - measure_level_db(noise, *first_range_s)
    assert step_db == pytest.approx(expected_db, abs=0.5)


def test_fades_has_gaps_of_silence_and_of_dither() -> None:
    silent, dithered = list_mixtures("fades")[:2]
    assert not slice_seconds(silent.noisy, 6, 7).any()
    assert measure_level_db(dithered.noisy, 6, 7) == pytest.approx(-96, abs=0.5)


@pytest.mark.parametrize("name", ["hum-cold", "starts"])
def test_target_is_active_from_the_first_sample(name: str) -> None:
    for mixture in list_mixtures(name):
        assert measure_level_db(mixture.target, 0, 0.1) > TARGET_LEVEL_DB - 3
