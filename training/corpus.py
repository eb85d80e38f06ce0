"""Directories of recordings, decoded once and split into training and validation sets."""

import pickle
import zlib
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy import fft, io, ndimage, signal

SAMPLE_RATE = 48_000
Audio = NDArray[np.float32]

SUFFIXES = {".wav", ".flac", ".ogg", ".mp3", ".mat"}
MAX_FILE_SECONDS = 120
# Speech with a lower SNR would teach the networks to keep noise. MP3 files are mostly
# crowd-sourced, and their noise is seldom stationary enough to remove, so they need more.
MIN_SPEECH_SNR_DB, MIN_MP3_SPEECH_SNR_DB = 33, 40
# One source in this many is held out.
VALIDATION_INTERVAL = 12
# Few sources reach above 8 kHz, so those that do are drawn this much more often.
FULL_BAND_WEIGHT = 1.5


class Source(NamedTuple):
    """The 16-bit samples of one speaker, one recording or one impulse response."""

    samples: NDArray[np.int16]
    rate: int

    @property
    def duration_seconds(self) -> float:
        return len(self.samples) / self.rate

    def read_segment(self, rng: np.random.Generator, length: int, octaves: float = 0) -> Audio:
        """`length` samples from a random offset, pitch-shifted by `octaves`, looped if needed."""
        rate = self.rate * 2**octaves
        source_length, samples = int(length * rate / SAMPLE_RATE) + 64, self.samples
        if len(samples) <= source_length:
            samples = np.resize(np.r_[samples, samples[::-1]], source_length + len(samples))
        start = rng.integers(len(samples) - source_length)
        return resample_pcm(samples[start : start + source_length], rate)[:length]

    def read_all(self, octaves: float = 0) -> Audio:
        return resample_pcm(self.samples, self.rate * 2**octaves)


def resample_pcm(samples: NDArray[np.int16], rate: float) -> Audio:
    audio = np.divide(samples, 32768, dtype=np.float32)
    return audio if rate == SAMPLE_RATE else soxr.resample(audio, rate, SAMPLE_RATE, "MQ")


class SourceSampler:
    def __init__(self, sources: list[Source], duration_exponent: float = 0.5) -> None:
        """A source is drawn in proportion to its duration raised to `duration_exponent`."""
        self.sources = sources
        weights = [
            min(source.duration_seconds, 3600) ** duration_exponent
            * (FULL_BAND_WEIGHT if source.rate > 16_000 else 1)
            for source in sources
        ]
        self.cumulative_probabilities = np.cumsum(weights) / np.sum(weights)

    def choose_source(self, rng: np.random.Generator) -> Source:
        return self.sources[np.searchsorted(self.cumulative_probabilities[:-1], rng.random())]


class Corpus(NamedTuple):
    """Each field comes from the directory of its name."""

    speech: SourceSampler
    singing: SourceSampler
    vocalisations: SourceSampler
    music: SourceSampler
    noise: SourceSampler
    events: SourceSampler
    rooms: SourceSampler
    animals: SourceSampler


def measure_frame_levels_db(audio: Audio, frame_size: int) -> Audio:
    frames = audio[: len(audio) // frame_size * frame_size].reshape(-1, frame_size)
    levels: Audio = 10 * np.log10(np.einsum("ij,ij->i", frames, frames) / frame_size + 1e-12)
    return levels


def clean_speech(audio: Audio, rate: int, min_snr_db: float) -> Audio | None:
    """Trims to the voiced span and removes the noise floor. None if noisy or narrowband."""
    frame_size = rate * 32 // 1000
    if len(audio) < 8 * frame_size:
        return None
    # A cheap first screen, by the range of the frame levels.
    levels = measure_frame_levels_db(audio - audio.mean(), frame_size)
    if np.ptp(np.percentile(levels, [8, 95])) < min_snr_db - 9:
        return None
    audio = signal.sosfilt(signal.butter(4, 55, "high", fs=rate, output="sos"), audio).astype("f4")
    hop = frame_size // 2
    window = np.sin(np.pi * (np.arange(frame_size, dtype="f4") + 0.5) / frame_size)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, (hop, frame_size)), frame_size)[
        ::hop
    ]
    spectra = fft.rfft(frames * window)
    power = ndimage.uniform_filter(spectra.real**2 + spectra.imag**2, 3).clip(1e-14)
    voiced_power = ndimage.minimum_filter1d(power[:, 3:32].sum(1), 7)
    voiced = np.flatnonzero(voiced_power > voiced_power.max() / 300)
    voiced_span = slice(max(voiced[0] - 14, 0), voiced[-1] + 22)
    spectra, power = spectra[voiced_span], power[voiced_span]
    # In stationary noise the 8th percentile of the smoothed power is about 0.4 of its mean.
    rank = len(power) * 8 // 100
    noise_power = 2.5 * np.partition(power, rank, 0)[rank]
    is_narrowband = power[:, 180:220].sum() < 1e-6 * power.sum()
    snr_db = 10 * np.log10(np.percentile(power.sum(1), 95) / noise_power.sum())
    if is_narrowband or snr_db < min_snr_db:
        return None
    frames = fft.irfft(spectra / (1 + (2 * noise_power / power).clip(0, 1e6) ** 2)) * window
    cleaned = (frames[:-1, hop:] + frames[1:, :hop]).ravel()
    ramp = np.arange(len(cleaned), dtype="f4") / frame_size
    faded: Audio = cleaned * np.minimum(np.minimum(ramp, ramp[::-1]), 1)
    return faded


def trim_silence(audio: Audio, rate: int) -> Audio:
    """Removes the ends that are more than 45 dB below the peak level."""
    frame_size = rate * 32 // 1000
    levels = measure_frame_levels_db(audio, frame_size)
    active = np.flatnonzero(levels > levels.max() - 45)
    return audio[max(active[0] - 1, 0) * frame_size : (active[-1] + 4) * frame_size]


def decode_file(path: Path, kind: str) -> Source | None:
    if path.suffix == ".mat":
        audio, rate = io.loadmat(path)["h_air"].ravel().astype("f4"), SAMPLE_RATE
    else:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            audio = file.read(MAX_FILE_SECONDS * rate, "float32", always_2d=True)[:, 0]
    if rate > SAMPLE_RATE or (kind == "speech" and rate not in (16_000, SAMPLE_RATE)):
        audio, rate = soxr.resample(audio, rate, SAMPLE_RATE), SAMPLE_RATE
    if len(audio) < rate // 10 or not audio.any():
        return None
    if kind == "speech":
        min_snr_db = MIN_MP3_SPEECH_SNR_DB if path.suffix == ".mp3" else MIN_SPEECH_SNR_DB
        if (audio := clean_speech(audio, rate, min_snr_db)) is None:
            return None
    elif kind == "rooms":
        audio = audio[np.abs(audio).argmax() :][: 2 * rate]
    else:
        audio = trim_silence(audio, rate)
    return Source((audio * (32000 / np.abs(audio).max())).astype(np.int16), rate)


def decode_source(job: tuple[list[Path], str]) -> Source | None:
    """Concatenates the usable files of one source that have the first one's sample rate."""
    paths, kind = job
    if not (parts := [part for path in paths if (part := decode_file(path, kind))]):
        return None
    rate = parts[0].rate
    return Source(np.concatenate([part.samples for part in parts if part.rate == rate]), rate)


def build_cache(directory: Path, names: list[Path], samples_path: Path) -> None:
    """A source is a directory of speech, or a file of any other kind."""
    groups = defaultdict(list)
    for name in names:
        source_name = name.parent if directory.name == "speech" else name
        groups[source_name.as_posix()].append(directory / name)
    order = sorted(groups, key=lambda source_name: zlib.crc32(source_name.encode()))
    spans = []
    with samples_path.open("wb") as file, Pool() as pool:
        for source in pool.imap(decode_source, [(groups[name], directory.name) for name in order]):
            if source:
                start = file.tell() // 2
                file.write(source.samples.tobytes())
                spans.append((start, start + len(source.samples), source.rate))
    if len(spans) < 2:
        raise SystemExit(f"{directory}: expected at least 2 usable sources, found {len(spans)}")
    samples_path.with_suffix(".index").write_bytes(pickle.dumps(spans))


def load_sources(directory: Path, cache: Path) -> list[Source]:
    """In an order that depends only on their names. The samples stay on disk, in `cache`."""
    paths = (path for path in directory.rglob("*") if path.suffix.lower() in SUFFIXES)
    names = sorted(path.relative_to(directory) for path in paths)
    samples_path = cache / f"{directory.name}-{zlib.crc32(str(names).encode()):08x}.samples"
    index_path = samples_path.with_suffix(".index")
    if not index_path.exists():
        build_cache(directory, names, samples_path)
    samples = np.asarray(np.memmap(samples_path, np.int16, "r"))
    spans = pickle.loads(index_path.read_bytes())
    return [Source(samples[start:end], rate) for start, end, rate in spans]


def load_corpora(audio: Path, cache: Path) -> tuple[Corpus, Corpus]:
    """The training and validation sets, which share no source."""
    training, validation = [], []
    for kind in Corpus._fields:
        sources = load_sources(audio / kind, cache)
        validation_count = max(len(sources) // VALIDATION_INTERVAL, 1)
        # Most speakers have only seconds of audio, and would otherwise be repeated too often.
        duration_exponent = 0.7 if kind == "speech" else 0.5
        training.append(SourceSampler(sources[validation_count:], duration_exponent))
        validation.append(SourceSampler(sources[:validation_count], duration_exponent))
    return Corpus(*training), Corpus(*validation)
