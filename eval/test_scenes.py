"""Tests of the scenes and their metrics, on stems derived from the demo clip."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from .audio import DEMO_PATH, REPOSITORY_ROOT, SAMPLE_RATE, Audio, read_mono, resample
from .peers import PEERS
from .scenes.catalogue import SCENES
from .scenes.metrics import SceneMetrics
from .scenes.mixture import HIGH_BANDS
from .scenes.recording import mix_with_noise
from .scenes.signals import (
    apply_butterworth,
    generate_hum,
    generate_noise,
    make_time_axis,
    normalise_and_pad,
)


@pytest.fixture(scope="module")
def voice() -> Audio:
    denoised = PEERS["rnnoise"].process_aligned(read_mono(DEMO_PATH, SAMPLE_RATE))
    return denoised[SAMPLE_RATE : 4 * SAMPLE_RATE]


def run_scenes(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "eval.scenes", *map(str, arguments)]
    return subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, check=False)


def test_metrics_separate_noise_attenuation_from_target_attenuation(voice: Audio) -> None:
    mixture = mix_with_noise(normalise_and_pad(voice), 30, 1, 0)
    ideal = SceneMetrics(mixture, mixture.target + mixture.interference * np.float32(0.25))
    assert ideal.compute_noise_attenuation_db() == pytest.approx(12, abs=0.3)
    assert ideal.compute_snr_improvement_db() == pytest.approx(12.04, abs=0.01)
    assert ideal.compute_target_attenuation_db() < 0.3
    assert ideal.compute_peak_target_attenuation_db() < 0.1

    gain = np.where(np.abs(make_time_axis(len(mixture.target)) - 2.5) < 0.4, 0.5, 1)
    attenuated = SceneMetrics(
        mixture, ((mixture.target + mixture.interference) * gain).astype(np.float32)
    )
    assert attenuated.compute_peak_target_attenuation_db() == pytest.approx(6, abs=0.1)

    broadband = mix_with_noise(normalise_and_pad(generate_noise(SAMPLE_RATE, 2)), 30, 1, 0)
    low_passed = SceneMetrics(broadband, apply_butterworth(broadband.target, "lowpass", 6000))
    assert low_passed.compute_target_attenuation_db(HIGH_BANDS) > 19
    assert low_passed.compute_target_attenuation_db() < 6


@pytest.fixture(scope="module")
def stem_root(voice: Audio, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """One stem per directory, in stereo at 44.1 kHz."""
    decay = generate_noise(SAMPLE_RATE, 3) * np.exp(-12 * make_time_axis(SAMPLE_RATE)) / 10
    impulses = np.resize(np.r_[0.5, np.zeros(9000)], 2 * SAMPLE_RATE)
    time_s = make_time_axis(3 * SAMPLE_RATE)
    stems = {
        "voice": voice,
        "human": voice[:SAMPLE_RATE],
        "music": np.sin(2 * np.pi * np.outer([220, 277, 330], time_s)).sum(0) / 10,
        "steady": generate_noise(SAMPLE_RATE, 1) / 10,
        "hum": generate_hum(4 * SAMPLE_RATE, 1) / 10,
        "clatter": signal.fftconvolve(impulses, decay[:500]),
        "crackle": impulses,
        "room": np.r_[1, decay],
        "field": read_mono(DEMO_PATH, SAMPLE_RATE),
    }
    root = tmp_path_factory.mktemp("stems")
    for directory, audio in stems.items():
        (root / directory).mkdir()
        stereo = np.stack([resample(audio.astype(np.float32), SAMPLE_RATE, 44_100)] * 2, axis=1)
        soundfile.write(root / directory / "a.WAV", stereo, 44_100, "FLOAT")
    return root


def read_scores(*arguments: str | Path) -> dict[str, list[list[float]]]:
    """Runs `eval.scenes`, and returns each scene's rows, with one value per denoiser."""
    result = run_scenes(*arguments)
    assert result.returncode == 0, result.stderr
    scores: dict[str, list[list[float]]] = {}
    for line in result.stdout.splitlines()[2:]:
        title, _, *cells = line.split("|")[1:-1]
        if title.strip():
            rows = scores.setdefault(title.split("`")[1], [])
        rows.append([float(cell.strip() or "nan") for cell in cells])
    return scores


def test_every_scene_gives_finite_metrics_on_user_supplied_stems(stem_root: Path) -> None:
    scores = read_scores(stem_root, "--only", "quell")
    assert list(scores) == list(SCENES)
    # The demo clip has too little speech above 8 kHz for the high-band metric, which stays empty.
    empty = [name for name, rows in scores.items() for row in rows if not np.isfinite(row).all()]
    assert empty == ["hiss", "clatter"]


def test_voice_improves_on_the_unprocessed_input(stem_root: Path) -> None:
    names = ("hiss", "wind", "hum", "clatter", "reverb")
    options = ("--field", stem_root / "field", "--only", "noisy", "quell-voice")
    scores = read_scores(stem_root, "--scenes", *names, *options)
    for name in names:
        unprocessed, processed = scores[name][0]
        assert abs(unprocessed) < 0.1 and processed > 6, name
    unprocessed_ovrl, processed_ovrl = scores["--field"][-1]
    assert processed_ovrl > unprocessed_ovrl + 0.3


def test_live_variants_and_a_peer_attenuate_the_idle_channel_of_a_pair(stem_root: Path) -> None:
    names = ("quell-live", "quell-voice-live", "webrtc")
    attenuations_db, _ = read_scores(stem_root, "--scenes", "pair", "--only", *names)["pair"]
    assert min(attenuations_db) > 6


def test_missing_directory_skips_the_scene_and_invalid_stem_is_reported(
    voice: Audio, tmp_path: Path
) -> None:
    (tmp_path / "voice").mkdir()
    soundfile.write(tmp_path / "voice/a.flac", voice, SAMPLE_RATE)
    arguments = (tmp_path, "--scenes", "clean", "music", "--only", "quell")
    result = run_scenes(*arguments)
    assert "Clean speech" in result.stdout and "Skipping scene music" in result.stderr

    soundfile.write(tmp_path / "voice/b.wav", 0 * voice, SAMPLE_RATE)
    assert "b.wav is silent" in run_scenes(*arguments).stderr
    (tmp_path / "voice/b.wav").write_text("words")
    failure = run_scenes(*arguments)
    assert failure.returncode == 1
    assert failure.stderr.startswith("error:")
    assert "b.wav" in failure.stderr
