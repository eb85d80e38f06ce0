"""The VST3 on an Ardour track. Every edit and export reopens the saved session in a new process."""

import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ..audio import SAMPLE_RATE, Audio
from . import signals
from .ardour_host import Ardour, format_lua_settings, is_known_exporter_crash, to_plain_value


def estimate_lag_samples(source: Audio, output: Audio) -> int:
    spectrum = np.fft.rfft(output[0]) * np.conj(np.fft.rfft(source[0]))
    # PHAT weighting: unweighted, low frequencies broaden the peak and Live's filter can shift it.
    return int(np.argmax(np.fft.irfft(np.exp(1j * np.angle(spectrum)))))


def parse_latencies(stdout: str) -> list[int]:
    return [int(samples) for samples in re.findall(r"latency=(\d+)", stdout)]


@pytest.mark.parametrize(
    ("settings", "latency"),
    [
        ({}, 1_536),
        ({"mode": "live"}, 0),
        ({"lookahead": "200"}, 1_536 + 9_600),
        ({"clicks": "50"}, 1_536 + 384),
    ],
    ids=str,
)
def test_export_is_denoised_and_sample_aligned(
    settings: dict[str, str], latency: int, tmp_path: Path
) -> None:
    source = signals.generate_speech()
    ardour = Ardour(tmp_path, source)
    ardour.edit_session(ardour.create_preset(settings))
    denoised = ardour.export_audio()
    assert signals.measure_attenuation_db(source, denoised, 0.6, 1.1) > 12
    assert estimate_lag_samples(source, denoised) == 0

    stdout = ardour.edit_session(format_lua_settings({"reduction": "0"}) + "print_latency()")
    assert parse_latencies(stdout) == [latency]
    if "clicks" in settings:
        # The declicker is active even at Reduction 0.
        ardour.edit_session(ardour.create_preset(settings | {"bypass": "on"}))
    assert signals.measure_relative_error_db(source, ardour.export_audio()) < -100


@pytest.mark.parametrize(("name", "initial", "final", "fixed_settings"), signals.AUTOMATION_CASES)
def test_export_applies_automation(
    name: str, initial: str, final: str, fixed_settings: dict[str, str], tmp_path: Path
) -> None:
    # The number of blocks before an export depends on system load, and offsets the STFT frames
    # relative to the audio. Only tracks of the same export are therefore compared.
    ardour, change_seconds = Ardour(tmp_path, signals.generate_speech(), track_count=2), 4
    values = f"{to_plain_value(initial)}, {to_plain_value(final)}"
    automation = f'automate_parameter("{name.title()}", {values}, {change_seconds * SAMPLE_RATE})\n'
    pairs = []
    for first_track, constant in (
        (format_lua_settings(fixed_settings) + automation, initial),
        ("", final),
    ):
        second_track = format_lua_settings(fixed_settings | {name: constant})
        ardour.edit_session(f"{first_track}select_track(2)\n{second_track}")
        exported = ardour.export_audio()
        pairs.append((exported[:1], exported[1:]))
    signals.assert_automation_applied(pairs[0], pairs[1], change_seconds)


@pytest.mark.parametrize("pin", [0, 1])
def test_connected_pin_is_denoised_when_the_other_is_disconnected(pin: int, tmp_path: Path) -> None:
    source = signals.generate_speech()
    ardour = Ardour(tmp_path, source)
    ardour.edit_session(f"connect_only_pin({pin}) play_until(4800) stop_transport()")
    exported = ardour.export_audio()
    channel = slice(pin, pin + 1)
    assert signals.measure_attenuation_db(source[channel], exported[channel], 0.6, 1.1) > 12
    assert abs(signals.measure_attenuation_db(source[channel], exported[channel], 1.5, 3.5)) < 1.5
    assert not exported[1 - pin].any()


def test_sidechain_bleed_is_cancelled_and_speech_is_preserved(tmp_path: Path) -> None:
    voice, backing = signals.generate_speech(), signals.generate_backing_track()
    voice[:, : 6 * SAMPLE_RATE] = 0
    # Each channel of the backing track leaks into both channels, with its own delay.
    leaks = [
        np.pad(channel, (delay, 0))[:-delay]
        for channel, delay in zip(backing, (240, 960), strict=True)
    ]
    bleed = np.tile(0.2 * leaks[0] + 0.1 * leaks[1], (2, 1))
    ardour = Ardour(tmp_path, voice + bleed, sidechain=backing)
    bands = dict.fromkeys(["low", "low-mid", "high-mid", "high"], "0")
    ardour.edit_session(
        ardour.create_preset({"bleed": "200", "reduction": "30", "hum": "0"} | bands)
    )
    exported = ardour.export_audio()
    assert signals.measure_attenuation_db(bleed, exported, 4, 5.9) > 20
    assert signals.measure_attenuation_db(bleed, exported - voice, 6, 8) > 10


def test_session_saved_during_learn_exports_denoised_audio(tmp_path: Path) -> None:
    source = signals.generate_speech()
    ardour = Ardour(tmp_path, source)
    ardour.edit_session(format_lua_settings({"learn": "on"}))
    assert signals.measure_attenuation_db(source, ardour.export_audio(), 0.6, 1.1) > 12


def test_latency_change_is_reported_during_playback(tmp_path: Path) -> None:
    changes = [{}, {"lookahead": "80"}, {"mode": "live"}, {}]
    ardour = Ardour(tmp_path, signals.generate_speech())
    script = "".join(f"{ardour.create_preset(change)}print_latency()\n" for change in changes)
    stdout = ardour.edit_session(f"play_until(4800)\n{script}stop_transport()")
    assert parse_latencies(stdout) == [1_536, 1_536 + 3_840, 0, 1_536]


@pytest.mark.parametrize(
    ("exit_signal", "stderr", "expected"),
    [
        (signal.SIGABRT, "Loading session\ncorrupted double-linked list\n", True),
        (signal.SIGABRT, "thread '<unnamed>' panicked at src/plugin.rs:1:1\n", False),
        (signal.SIGSEGV, "", False),
    ],
)
def test_only_heap_corruption_abort_is_a_known_exporter_crash(
    exit_signal: int, stderr: str, expected: bool
) -> None:
    error = subprocess.CalledProcessError(-exit_signal, "ardour7-export", "", stderr)
    assert is_known_exporter_crash(error) == expected


def test_learned_profile_is_restored_from_saved_session(tmp_path: Path) -> None:
    ardour = Ardour(tmp_path, signals.generate_stepped_noise())
    ardour.edit_session(
        f"{format_lua_settings({'learn': 'on'})} play_until({SAMPLE_RATE}) stop_transport()\n"
        + format_lua_settings({"learn": "off", "noise": "profile"})
    )
    signals.assert_low_level_profile_applied(ardour.export_audio())
