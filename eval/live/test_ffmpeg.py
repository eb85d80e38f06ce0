"""The LADSPA plugin in FFmpeg's `ladspa` filter gives the command's output."""

import subprocess

import numpy as np
import pytest

from ..audio import BUNDLE_DIRECTORY, SAMPLE_RATE
from ..hosts.signals import denoise_with_command, generate_speech


@pytest.mark.parametrize(
    ("label", "channel_count", "controls", "settings"),
    [
        ("quell_mono", 1, "", {}),
        ("quell_stereo", 2, "", {}),
        ("quell_mono", 1, ":c=c0=30|c7=2", {"preset": "stream", "reduction": "30"}),
        ("quell_stereo", 2, ":c=c16=20|c21=100", {"gate": "20", "lookahead": "100"}),
    ],
)
def test_output_equals_the_command_after_the_reported_latency(
    label: str, channel_count: int, controls: str, settings: dict[str, str]
) -> None:
    source = generate_speech(channel_count)[:, : 4 * SAMPLE_RATE]
    # `latency=1` has FFmpeg remove the delay that the `latency` port reports.
    audio_filter = f"ladspa=file=./quell-ladspa.so:plugin={label}:latency=1{controls}"
    input_options = ["-f", "f32le", "-ar", str(SAMPLE_RATE), "-ac", str(channel_count), "-i", "-"]
    result = subprocess.run(
        ["ffmpeg", "-v", "error", *input_options, "-af", audio_filter, "-f", "f32le", "-"],
        input=source.T.tobytes(),
        stdout=subprocess.PIPE,
        cwd=BUNDLE_DIRECTORY,
        check=True,
        timeout=120,
    )
    actual = np.frombuffer(result.stdout, np.float32).reshape(-1, channel_count).T
    np.testing.assert_array_equal(actual, denoise_with_command(source, settings))
