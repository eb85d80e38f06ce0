"""Tests of `eval.quality` and of peer alignment, on signals derived from the demo clip."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from .audio import COMMAND_PATH, DEMO_PATH, SAMPLE_RATE, read_mono
from .denoisers import Denoiser
from .peers import PEERS
from .quality import build_table, compute_si_sdr_db, find_pairs


@pytest.mark.parametrize("name", PEERS)
def test_peer_output_has_zero_lag_after_alignment(name: str) -> None:
    source = read_mono(DEMO_PATH, SAMPLE_RATE)[: 4 * SAMPLE_RATE + 1]
    output = PEERS[name].process_aligned(source)
    assert len(output) == len(source)
    # The first difference weights high frequencies, where a peer's high-pass has no phase shift.
    spectra = [np.fft.rfft(np.diff(audio)) for audio in (output, source)]
    lag = int(np.argmax(np.fft.fftshift(np.fft.irfft(spectra[0] * np.conj(spectra[1])))))
    assert abs(lag - 2 * SAMPLE_RATE) <= 2


def test_si_sdr_is_scale_invariant() -> None:
    tone, distortion = (
        np.sin(np.arange(SAMPLE_RATE) * 2 * np.pi * hz / SAMPLE_RATE) for hz in (100, 300)
    )
    output = (3 * (tone + 0.1 * distortion)).astype(np.float32)
    assert compute_si_sdr_db(tone.astype(np.float32), output) == pytest.approx(20, abs=0.01)


def test_table_reports_higher_pesq_after_denoising_white_noise(tmp_path: Path) -> None:
    clean = PEERS["rnnoise"].process_aligned(read_mono(DEMO_PATH, SAMPLE_RATE))
    noisy = clean + np.random.default_rng(1).normal(0, 0.02, len(clean))
    for name, audio in (("clean/a.flac", clean), ("noisy/a.WAV", noisy)):
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, audio, SAMPLE_RATE)
    rows = build_table(
        [tmp_path], [Denoiser(name, COMMAND_PATH) for name in ("noisy", "quell")], job_count=1
    ).splitlines()[2:]
    noisy_pesq, denoised_pesq = (float(row.split("|")[2].split("/")[0]) for row in rows)
    assert denoised_pesq > noisy_pesq + 0.2

    (tmp_path / "noisy/b.wav").touch()
    with pytest.raises(ValueError, match=r"only one of clean/ and noisy/: b$"):
        find_pairs(tmp_path)
