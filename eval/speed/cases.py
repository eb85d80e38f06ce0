"""The benchmark cases, and the table rows that report their speed."""

from dataclasses import replace

from ..peers import PEERS
from .runner import Case

NON_DEFAULT_RULES = ["log", "power", "cube-root", "wiener", "subtraction"]
MODES = {
    "Studio, `auto`": "",
    "Studio, `voice`": "noise=voice",
    "Live, `auto`": "mode=live",
    "Live, `voice`": "mode=live noise=voice",
}

WEBRTC = Case("webrtc")
NNNOISELESS = Case("nnnoiseless", block_size=480)
# 10 s covers the whole demo clip, and takes these peers far longer than the timer's resolution.
RNNOISE = Case("rnnoise", seconds=10)
DEEP_FILTER_NET = Case("deepfilternet", seconds=10)

ENGINE = Case()
VOICE = Case(settings="noise=voice")
LIVE = Case(settings="mode=live")
PROFILE = Case(settings="noise=profile")
RULE_CASES = {rule: Case(settings=f"rule={rule}") for rule in NON_DEFAULT_RULES}
STEREO = Case(channel_count=2)
HUM = Case(signal="buzz")
CRACKLE = Case(settings="clicks=50", signal="crackle")
PLAYBACK = Case(settings="bleed=100", signal="playback", channel_count=2, reference_count=1)
CROSSTALK = replace(PLAYBACK, signal="crosstalk")
MICROPHONES = Case(settings="bleed=100 bleed-source=channels", signal="crosstalk", channel_count=2)
LONG_INPUT = Case(seconds=200)

CLAP = Case("clap")
AUTOMATED_CLAP = Case("clap", block_size=32, automate=True)
HUNDRED_INSTANCES = Case("clap", seconds=10, instance_count=100)
PACED = Case("clap", channel_count=2, seconds=2, clock="paced")

WAV_COMMAND = Case("command", seconds=200)
FLAC_COMMAND = replace(WAV_COMMAND, file_format="PCM_16.flac")

ROWS = {
    **{PEERS[name].title: Case(name) for name in ("webrtc", "speex")},
    "RNNoise, `nnnoiseless`": NNNOISELESS,
    "RNNoise, C library": RNNOISE,
    "DeepFilterNet3": DEEP_FILTER_NET,
    **{f"Engine, {mode}": Case(settings=settings) for mode, settings in MODES.items()},
    "Engine, Studio, `profile`": PROFILE,
    "Engine, Live, `profile`": Case(settings="mode=live noise=profile"),
    **{f"Engine, rule `{rule}`": case for rule, case in RULE_CASES.items()},
    "Engine, cancelling 80 harmonics": HUM,
    "Engine, Clicks at 50 on crackle": CRACKLE,
    "Engine, Bleed from a backing track": PLAYBACK,
    "Engine, Bleed from another microphone": CROSSTALK,
    "Engine, Bleed between two channels": MICROPHONES,
    "Engine, Bleed between four channels": replace(MICROPHONES, channel_count=4),
    **{f"Engine, AVX2 alone, {mode}": Case("avx2", settings) for mode, settings in MODES.items()},
    "Engine, without AVX2 outside the FFT": Case("baseline"),
    "Engine, stereo": STEREO,
    "Engine, stereo, unlinked": replace(STEREO, settings="link=off"),
    "Engine, 5.1": Case(channel_count=6),
    **{f"Engine, {hz / 1000:g} kHz": Case(sample_rate=hz) for hz in (44_100, 96_000, 192_000)},
    **{f"Engine, blocks of {size:,}": Case(block_size=size) for size in (1, 32, 4_096)},
    "Engine, blocks of 32, automated": Case(block_size=32, automate=True),
    **{f"Engine, {signal}": Case(signal=signal) for signal in ("silence", "fade")},
    "Engine, ten times the audio": LONG_INPUT,
    "CLAP": CLAP,
    **{f"CLAP, blocks of {size:,}": replace(CLAP, block_size=size) for size in (1, 32, 4_096)},
    "CLAP, blocks of 32, automated": AUTOMATED_CLAP,
    "CLAP, stereo": replace(CLAP, channel_count=2),
    "CLAP, 5.1": replace(CLAP, channel_count=6),
    "CLAP, each of 100 instances": HUNDRED_INSTANCES,
    "CLAP, stereo, paced, editor closed": PACED,
    "CLAP, stereo, paced, editor open": replace(PACED, editor=True),
    "VST3": Case("vst3"),
    "VST3, blocks of 32": Case("vst3", block_size=32),
    "LADSPA": Case("ladspa"),
    "LADSPA, blocks of 32": Case("ladspa", block_size=32),
    "LADSPA, stereo": Case("ladspa", channel_count=2),
    "LADSPA, Studio, `voice`": replace(VOICE, subject="ladspa"),
    "Command, 16-bit WAV": WAV_COMMAND,
    "Command, 24-bit WAV": replace(WAV_COMMAND, file_format="PCM_24.wav"),
    "Command, float WAV": replace(WAV_COMMAND, file_format="FLOAT.wav"),
    "Command, 16-bit FLAC": FLAC_COMMAND,
}
