"""The VST3 in pedalboard."""

from typing import Any

import numpy as np
import pytest

from ..audio import SAMPLE_RATE, Audio
from . import signals
from .pedalboard_host import load_plugin, set_parameters

BLOCK_SIZE = 512


def create_instance(settings: dict[str, str]) -> Any:
    plugin = load_plugin()
    set_parameters(plugin, settings)
    return plugin


def render_audio(plugin: Any, audio: Audio, rate: int = SAMPLE_RATE) -> Audio:
    """Resets the plugin and processes `audio`. The host compensates the reported latency."""
    return np.asarray(plugin.process(audio, rate, BLOCK_SIZE))


def test_noise_is_attenuated_and_speech_level_is_preserved() -> None:
    source = signals.generate_speech()
    output = render_audio(load_plugin(), source)
    assert signals.measure_attenuation_db(source, output, 0.6, 1.1) > 15
    assert abs(signals.measure_attenuation_db(source, output, 1.5, 3.5)) < 1.5


@pytest.mark.parametrize(("channel_count", "rate"), [(1, 44_100), (2, 48_000), (2, 96_000)])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mode": "live"},
        {"noise": "voice"},
        {"clicks": "60", "hum": "50"},
        {"rule": "log", "alpha": "0.9", "reduction": "33", "bias": "-2", "link": "off"},
        {"gate": "30", "lookahead": "120", "mix": "80", "low-mid": "50"},
    ],
    ids=str,
)
def test_output_equals_the_command_output(
    settings: dict[str, str], channel_count: int, rate: int
) -> None:
    source = signals.generate_speech(channel_count)
    output = render_audio(create_instance(settings), source, rate)
    np.testing.assert_array_equal(output, signals.denoise_with_command(source, settings, rate))


@pytest.mark.parametrize("channel_count", [4, 6, 8])
def test_quad_and_surround_output_equals_the_command_output(channel_count: int) -> None:
    source = signals.slice_seconds(signals.generate_speech(channel_count), 0, 2).copy()
    np.testing.assert_array_equal(
        render_audio(load_plugin(), source), signals.denoise_with_command(source, {"link": "on"})
    )


@pytest.mark.parametrize(("name", "initial", "final", "fixed_settings"), signals.AUTOMATION_CASES)
def test_automation_is_applied(
    name: str, initial: str, final: str, fixed_settings: dict[str, str]
) -> None:
    source, change_seconds = signals.generate_speech(), 4

    def render_with_values(*values: str) -> Audio:
        plugin, outputs = create_instance(fixed_settings), []
        for value, segment in zip(
            values, np.hsplit(source, [change_seconds * SAMPLE_RATE]), strict=True
        ):
            set_parameters(plugin, {name: value})
            outputs.append(plugin.process(segment.copy(), SAMPLE_RATE, BLOCK_SIZE, reset=False))
        return np.hstack(outputs)

    automated = render_with_values(initial, final)
    signals.assert_automation_applied(
        (automated, render_with_values(initial, initial)),
        (automated, render_with_values(final, final)),
        change_seconds,
    )


def test_latency_change_is_reported_and_output_stays_aligned() -> None:
    source, plugin = signals.generate_speech(), create_instance({"reduction": "0"})
    latencies = []
    for change in ({}, {"lookahead": "80"}, {"mode": "live"}, {"mode": "studio", "lookahead": "0"}):
        set_parameters(plugin, change)
        plugin.process(source[:, : 4 * BLOCK_SIZE], SAMPLE_RATE, BLOCK_SIZE, reset=False)
        latencies.append(plugin.reported_latency_samples)
        assert signals.measure_relative_error_db(source, render_audio(plugin, source)) < -100
    studio_latency = latencies[0]
    assert 0 < studio_latency <= 0.032 * SAMPLE_RATE
    assert latencies == [studio_latency, studio_latency + 0.080 * SAMPLE_RATE, 0, studio_latency]


def test_learned_profile_is_restored_from_saved_state() -> None:
    source, plugin = signals.generate_stepped_noise(), create_instance({"learn": "on"})
    plugin.process(signals.slice_seconds(source, 0, 2), SAMPLE_RATE, BLOCK_SIZE, reset=False)
    set_parameters(plugin, {"learn": "off", "noise": "profile"})
    plugin.process(source[:, :BLOCK_SIZE], SAMPLE_RATE, BLOCK_SIZE, reset=False)

    restored = load_plugin()
    restored.raw_state = plugin.raw_state
    output = render_audio(restored, source)
    signals.assert_low_level_profile_applied(output)
    np.testing.assert_array_equal(output, render_audio(plugin, source))


def test_state_includes_values_set_after_the_last_process_call() -> None:
    plugin, restored = load_plugin(), load_plugin()
    plugin.reduction = 33
    set_parameters(plugin, {"mode": "live"})
    restored.raw_state = plugin.raw_state
    assert restored.reduction == 33
    assert plugin.reported_latency_samples == 0
    source = signals.generate_speech()
    np.testing.assert_array_equal(render_audio(restored, source), render_audio(plugin, source))


def test_bleed_has_no_effect_with_the_sidechain_disabled() -> None:
    source = signals.generate_speech()
    np.testing.assert_array_equal(
        render_audio(create_instance({"bleed": "200"}), source), render_audio(load_plugin(), source)
    )
