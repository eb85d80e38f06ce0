"""The shipped filter-chain file, in a real PipeWire daemon."""

import shutil
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from ..audio import REPOSITORY_ROOT, SAMPLE_RATE, compute_level_db
from .pipewire import NULL_SOURCE, TIMEOUT_SECONDS, PipeWire

NOISE_SECONDS = 6
NOISE_LEVEL_DB = -40
DEFAULT_REDUCTION_DB = 20


def test_microphone_source_attenuates_noise_by_reduction() -> None:
    noise = np.random.default_rng(1).normal(
        0, 10 ** (NOISE_LEVEL_DB / 20), NOISE_SECONDS * SAMPLE_RATE
    )
    # pytest's `tmp_path` can exceed the length limit of a socket path.
    with tempfile.TemporaryDirectory() as directory, PipeWire(Path(directory)) as pipewire:
        input_path, output_path = Path(directory, "in.wav"), Path(directory, "out.wav")
        soundfile.write(input_path, noise, SAMPLE_RATE, "FLOAT")
        pipewire.start_daemon()
        shutil.copy(
            REPOSITORY_ROOT / "assets/pipewire/quell-microphone.conf", pipewire.config_directory
        )
        pipewire.start_process("pipewire", "-c", "quell-microphone.conf")
        pipewire.wait_for_port("quell_microphone:capture_MONO")
        assert pipewire.list_source_descriptions() == ["Quell microphone"]

        record_options = ["--target=quell_microphone", "--channels=1", "--format=f32"]
        recorder = pipewire.start_process("pw-record", *record_options, output_path)
        pipewire.wait_for_port("pw-record:input_MONO")
        player = pipewire.start_process("pw-play", "--target=0", input_path)
        pipewire.wait_for_port("pw-play:output_MONO")
        pipewire.run_tool("pw-link", "pw-play:output_MONO", f"{NULL_SOURCE}:input_MONO")
        assert player.wait(TIMEOUT_SECONDS) == 0
        recorder.send_signal(signal.SIGINT)
        recorder.wait(TIMEOUT_SECONDS)
        output = np.trim_zeros(soundfile.read(output_path)[0])

    assert len(output) > NOISE_SECONDS * SAMPLE_RATE / 2
    # The median ignores the start, before the noise estimate converges.
    output_level_db = np.median([compute_level_db(block) for block in np.array_split(output, 50)])
    assert NOISE_LEVEL_DB - output_level_db == pytest.approx(DEFAULT_REDUCTION_DB, abs=1)
