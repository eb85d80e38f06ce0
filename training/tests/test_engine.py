import numpy as np
import pytest
import quell_engine

from training.noise.network import BAND_COUNT, FEATURE_COUNT

NOISE = np.random.default_rng(1).normal(0, 0.01, 48_000).astype(np.float32)


def extract_features(*tracks, sample_rate=48_000):
    return quell_engine.extract_noise_features(sample_rate, tracks, is_live=False)


def test_noise_features_do_not_depend_on_the_level():
    expected = extract_features(NOISE, NOISE, NOISE)["features"]
    assert expected.shape == (30, BAND_COUNT * FEATURE_COUNT)
    assert extract_features(NOISE / 100, NOISE, NOISE)["features"] == pytest.approx(
        expected, abs=2e-3
    )


def test_noise_features_are_band_major():
    tone = np.sin(2 * np.pi * 2750 / 48_000 * np.arange(len(NOISE))).astype(np.float32)
    features = extract_features(tone + NOISE, NOISE, NOISE)["features"]
    relative_levels = features[-1].reshape(BAND_COUNT, FEATURE_COUNT)[:, 0]
    tone_bin = 2750 / 31.25
    expected_band = np.searchsorted(quell_engine.get_noise_band_edges(), tone_bin, "right") - 1
    assert relative_levels.argmax() == expected_band


def test_each_track_has_its_own_power_even_if_strided():
    tracks = np.stack([NOISE, 2 * NOISE, 4 * NOISE], 1)
    first, second, third = extract_features(*tracks.T)["power"]
    np.testing.assert_allclose([second, third], [4 * first, 16 * first], rtol=1e-5)


def test_invalid_arguments_raise_value_errors_that_name_the_value():
    with pytest.raises(ValueError, match="100 Hz"):
        extract_features(NOISE, NOISE, NOISE, sample_rate=100)
    with pytest.raises(ValueError, match="48000, 5, 48000"):
        extract_features(NOISE, NOISE[:5], NOISE)
    with pytest.raises(ValueError, match="5 bytes"):
        quell_engine.ClickModel(bytes(5))
    with pytest.raises(ValueError, match=r"autocorrelation has shape \(2, 3\)"):
        quell_engine.solve_clicks(*np.ones((3, 2, 3), np.float32))
