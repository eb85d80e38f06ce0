"""Defines a benchmark case, and measures one run of it."""

import json
import re
import resource
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile

from ..audio import BUNDLE_DIRECTORY, COMMAND_PATH, REPOSITORY_ROOT, SAMPLE_RATE, Audio
from ..peers import PADDING_SAMPLES, PEERS
from . import signals

WORKER_PATH = REPOSITORY_ROOT / "target/release/quell-bench"
PLUGIN_PATHS = {
    # One library serves as both CLAP and VST3.
    "clap": BUNDLE_DIRECTORY / "Quell.clap",
    "vst3": BUNDLE_DIRECTORY / "Quell.clap",
    "ladspa": BUNDLE_DIRECTORY / "quell-ladspa.so",
}
WORKER_SUBJECTS = {"engine", "avx2", "baseline", "nnnoiseless", *PLUGIN_PATHS}
COMMAND_SUBJECTS = {"command", "flac-size", "stream"}


@dataclass(frozen=True)
class Case:
    subject: str = "engine"
    settings: str = ""
    sample_rate: int = SAMPLE_RATE
    channel_count: int = 1
    reference_count: int = 0
    """Number of trailing channels that feed the sidechain."""
    block_size: int = 512
    signal: str = "speech"
    seconds: int = 20
    instance_count: int = 1
    clock: str = "total"
    automate: bool = False
    editor: bool = False
    file_format: str = "PCM_16.wav"
    """A libsndfile subtype and an extension, for the command's input and output."""
    is_timed: bool = True
    """False if only memory or file size is used, for which one round is sufficient."""


@dataclass(frozen=True)
class Measurement:
    cost: float = 0
    """CPU seconds per second of audio, per instance."""
    wall_cost: float = 0
    """Wall-clock seconds per second of audio."""
    flac_size_ratio: float = 0
    p999_call_seconds: float = 0
    slowest_call_seconds: float = 0
    activation_seconds: float = 0
    bytes: float = 0
    harmonics: float = 0
    """Maximum number of harmonics that the hum canceller tracked simultaneously."""
    clicks: float = 0
    bleed_db: float = 0


class CaseRunner:
    def __init__(self, recording: Path, temporary_directory: Path) -> None:
        self.recording, self.temporary_directory = recording, temporary_directory
        self.peer_load_seconds: dict[str, float] = {}

    def measure_case(self, case: Case) -> Measurement:
        if case.subject in PEERS:
            return self.measure_peer(case)
        if case.subject == "command":
            return self.measure_command(case)
        if case.subject == "flac-size":
            return self.measure_flac_size(case)
        if case.subject == "stream":
            return self.measure_stream(case)
        return self.measure_worker(case)

    def prepare_audio_file(self, case: Case) -> Path:
        """Writes the signal as planar 32-bit floats, unless another case already has."""
        shape = case.sample_rate, case.channel_count, case.seconds
        path = self.temporary_directory / "{}-{}-{}-{}.f32".format(case.signal, *shape)
        if not path.exists():
            signals.generate_signal(self.recording, case.signal, *shape).tofile(path)
        return path

    def load_audio(self, case: Case) -> Audio:
        samples = np.fromfile(self.prepare_audio_file(case), dtype="<f4")
        return samples.reshape(case.channel_count, -1)

    def prepare_encoded_file(self, case: Case) -> Path:
        """Writes the signal in `case.file_format`, unless another case already has."""
        path = self.prepare_audio_file(case).with_suffix(f".{case.file_format}")
        if not path.exists():
            subtype = Path(case.file_format).stem
            soundfile.write(path, self.load_audio(case).T, case.sample_rate, subtype)
        return path

    def measure_peer(self, case: Case) -> Measurement:
        """Subtracts the time of a run on `PADDING_SAMPLES`, to exclude model loading."""

        def measure_cpu_seconds(audio: Audio) -> float:
            start = time.thread_time()
            PEERS[case.subject].process(audio)
            return time.thread_time() - start

        audio = self.load_audio(case)[0]
        if case.subject not in self.peer_load_seconds:
            # The first of these runs also loads the library.
            load_times = [measure_cpu_seconds(audio[:PADDING_SAMPLES]) for _ in range(3)]
            self.peer_load_seconds[case.subject] = min(load_times)
        cpu_seconds = measure_cpu_seconds(audio) - self.peer_load_seconds[case.subject]
        return Measurement(cpu_seconds / (case.seconds - PADDING_SAMPLES / case.sample_rate))

    def measure_worker(self, case: Case) -> Measurement:
        options = {
            "rate": case.sample_rate,
            "channels": case.channel_count,
            "references": case.reference_count,
            "block": case.block_size,
            "instances": case.instance_count,
            "clock": case.clock,
            "bundle": PLUGIN_PATHS.get(case.subject, BUNDLE_DIRECTORY),
        }
        arguments: list[str | Path] = [WORKER_PATH, case.subject, self.prepare_audio_file(case)]
        arguments += [f"--{name}={value}" for name, value in options.items()]
        arguments += [f"--set={setting}" for setting in case.settings.split()]
        arguments += [f"--{name}" for name in ("automate", "editor") if getattr(case, name)]
        display = ["xvfb-run", "-a", "-s", "-screen 0 1280x800x24"] if case.editor else []
        measurement = Measurement(**json.loads(subprocess.check_output([*display, *arguments])))
        if case.subject in ("engine", "avx2") and not has_expected_detections(case, measurement):
            detections = (
                f"{measurement.harmonics} harmonics, {measurement.clicks} clicks"
                f" and {measurement.bleed_db} dB of bleed"
            )
            print(f"Warning: the engine detected {detections} in {case}", file=sys.stderr)
        return measurement

    def denoise_file(self, source: Path) -> Path:
        output = self.temporary_directory / f"out{source.suffix}"
        arguments: list[str | Path] = [COMMAND_PATH, "denoise", source, "-o", output]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return output

    def measure_command(self, case: Case) -> Measurement:
        """Measures the whole process, including start-up and system time for file I/O."""
        source = self.prepare_encoded_file(case)
        cpu_start, wall_start = get_children_cpu_seconds(), time.perf_counter()
        output = self.denoise_file(source)
        wall_seconds = time.perf_counter() - wall_start
        cpu_seconds = get_children_cpu_seconds() - cpu_start
        output.unlink()
        return Measurement(cpu_seconds / case.seconds, wall_cost=wall_seconds / case.seconds)

    def measure_flac_size(self, case: Case) -> Measurement:
        """Compares the command's output with the same samples from the reference encoder."""
        output = self.denoise_file(self.prepare_encoded_file(case))
        reference = output.with_stem("reference")
        subprocess.run(["flac", "-5", "--silent", "--force", "-o", reference, output], check=True)
        size_ratio = output.stat().st_size / reference.stat().st_size
        output.unlink()
        return Measurement(flac_size_ratio=size_ratio)

    def measure_stream(self, case: Case) -> Measurement:
        """Pipes WAV through the command, and reads its peak RSS just before closing stdin."""
        minute_path = self.prepare_encoded_file(replace(case, seconds=60))
        header, _, data_chunk = minute_path.read_bytes().partition(b"data")
        arguments: list[str | Path] = [COMMAND_PATH, "denoise", "-", "-o", "-"]
        with subprocess.Popen(
            arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process:
            assert process.stdin
            process.stdin.write(header + b"data\xff\xff\xff\xff")
            for _ in range(case.seconds // 60):
                process.stdin.write(data_chunk[4:])
            status = Path(f"/proc/{process.pid}/status").read_text()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, arguments)
        return Measurement(bytes=1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]))


def has_expected_detections(case: Case, measurement: Measurement) -> bool:
    """Whether the engine detected the hum, clicks or bleed in the signal, and nothing else."""
    if case.signal == "buzz":
        return measurement.harmonics >= signals.HARMONIC_COUNT
    if case.signal in ("playback", "crosstalk"):
        return measurement.bleed_db >= signals.MIN_BLEED_ATTENUATION_DB
    has_clicks = measurement.clicks >= case.seconds * signals.CLICKS_PER_SECOND / 2
    return measurement.harmonics == 0 and has_clicks == (case.signal == "crackle")


def get_children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
