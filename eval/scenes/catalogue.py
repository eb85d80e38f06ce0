"""The scenes: each one's stem directories, mixture generator, metrics and flags for Quell."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from . import dialogue, instruments, recording
from .metrics import SceneMetrics
from .mixture import HIGH_BANDS, LOW_BAND, Mixture

HIGH_REDUCTION_FLAGS = ("--reduction", "40")


class Metric(NamedTuple):
    title: str
    compute: Callable[[SceneMetrics], float]
    aggregate: Callable[[list[float]], float] = np.mean
    decimal_places: int = 1


class Scene(NamedTuple):
    title: str
    stem_directories: tuple[str, ...]
    generate_mixtures: Callable[..., Iterator[Mixture]]
    metrics: tuple[Metric, ...]
    flags: tuple[str, ...] = ()


NOISE_ATTENUATION = Metric("noise attenuation ↑", SceneMetrics.compute_noise_attenuation_db)
POWER_ATTENUATION = Metric(
    "noise power attenuation ↑", SceneMetrics.compute_noise_power_attenuation_db
)
MIN_POWER_ATTENUATION = Metric("minimum noise power attenuation ↑", POWER_ATTENUATION.compute, min)
MIN_BLOCK_ATTENUATION = Metric(
    MIN_POWER_ATTENUATION.title, SceneMetrics.compute_minimum_block_attenuation_db, min
)
LOW_BAND_ATTENUATION = Metric(
    "noise power attenuation below 80 Hz ↑",
    partial(SceneMetrics.compute_noise_power_attenuation_db, bands=LOW_BAND),
)
IDLE_CHANNEL_ATTENUATION = Metric(
    "idle channel attenuation ↑", SceneMetrics.compute_idle_channel_attenuation_db
)
TARGET_ATTENUATION = Metric("target attenuation ↓", SceneMetrics.compute_target_attenuation_db)
HIGH_BAND_TARGET_ATTENUATION = Metric(
    "target attenuation above 8 kHz ↓",
    partial(SceneMetrics.compute_target_attenuation_db, bands=HIGH_BANDS),
)
PEAK_TARGET_ATTENUATION = Metric(
    "peak target attenuation ↓", SceneMetrics.compute_peak_target_attenuation_db, max
)
MIN_SDR = Metric("minimum SDR ↑", SceneMetrics.compute_sdr_db, min)
IMAGE_SHIFT = Metric("image shift ↓", SceneMetrics.compute_image_shift_db)
SNR_IMPROVEMENT = Metric("SNR improvement ↑", SceneMetrics.compute_snr_improvement_db)
CLICK_SNR_IMPROVEMENT = Metric(SNR_IMPROVEMENT.title, SceneMetrics.compute_click_snr_improvement_db)
SNR_LOSS = Metric("SNR loss ↓", SceneMetrics.compute_snr_loss_db, max)
PEAK_RESIDUAL = Metric("peak residual ↓", SceneMetrics.compute_peak_residual_db, max)
RECOVERY_TIME = Metric("recovery time, s ↓", SceneMetrics.compute_recovery_seconds, max)
PESQ = Metric("PESQ ↑", SceneMetrics.compute_pesq, decimal_places=2)

SCENES = {
    # Noise
    "hiss": Scene(
        "Speech in stationary noise",
        ("voice", "steady"),
        recording.mix_stationary_noise,
        (NOISE_ATTENUATION, TARGET_ATTENUATION, HIGH_BAND_TARGET_ATTENUATION),
    ),
    "music": Scene(
        "Music with tape hiss",
        ("music",),
        recording.mix_music_with_hiss,
        (NOISE_ATTENUATION, TARGET_ATTENUATION, PEAK_TARGET_ATTENUATION),
    ),
    "rumble": Scene("Stationary rumble", ("voice",), recording.mix_rumble, (LOW_BAND_ATTENUATION,)),
    "wind": Scene("Wind gusts", ("voice",), recording.mix_wind, (LOW_BAND_ATTENUATION,)),
    "whine": Scene("Tonal interference", ("voice",), dialogue.mix_whine, (MIN_POWER_ATTENUATION,)),
    "phone": Scene("GSM buzz", ("voice",), dialogue.mix_gsm_buzz, (POWER_ATTENUATION,)),
    "plosives": Scene("Plosive pops", ("voice",), dialogue.mix_plosives, (SNR_IMPROVEMENT,)),
    "clatter": Scene(
        "Keyboards and cutlery",
        ("voice", "clatter"),
        recording.mix_clatter,
        (POWER_ATTENUATION, HIGH_BAND_TARGET_ATTENUATION, PESQ),
        HIGH_REDUCTION_FLAGS,
    ),
    "reverb": Scene(
        "Reverberant speech",
        ("voice", "room"),
        recording.mix_reverb,
        (POWER_ATTENUATION, TARGET_ATTENUATION, PESQ),
        (*HIGH_REDUCTION_FLAGS, "--reverb", "100"),
    ),
    # Target preservation
    "clean": Scene(
        "Clean speech",
        ("voice",),
        recording.mix_clean,
        (TARGET_ATTENUATION, PEAK_TARGET_ATTENUATION),
    ),
    "human": Scene(
        "Laughs, screams and whispers",
        ("human", "voice"),
        recording.mix_vocalisations,
        (PEAK_TARGET_ATTENUATION,),
    ),
    "hall": Scene(
        "Distant speech in a hall",
        ("voice",),
        recording.mix_distant_speech,
        (PEAK_TARGET_ATTENUATION,),
    ),
    "talkers": Scene(
        "Three simultaneous talkers",
        ("voice",),
        recording.mix_simultaneous_talkers,
        (PEAK_TARGET_ATTENUATION,),
    ),
    "starts": Scene(
        "Clean music, started mid-piece",
        ("music",),
        instruments.mix_playback_starts,
        (PEAK_TARGET_ATTENUATION,),
    ),
    "drone": Scene(
        "Chords held for 30 s",
        (),
        instruments.mix_drones,
        (NOISE_ATTENUATION, PEAK_TARGET_ATTENUATION),
    ),
    "bass": Scene("Synthesiser bass", (), instruments.mix_synth_bass, (PEAK_TARGET_ATTENUATION,)),
    "tones": Scene(
        "Tones at mains harmonics",
        (),
        instruments.mix_mains_pitched_tones,
        (PEAK_TARGET_ATTENUATION,),
    ),
    "textures": Scene(
        "Surf, pads and risers", (), instruments.mix_noise_textures, (PEAK_TARGET_ATTENUATION,)
    ),
    # Hum and clicks
    "hum": Scene("Hum under speech", ("voice",), recording.mix_hum, (SNR_IMPROVEMENT,)),
    "hum-music": Scene("Hum under music", ("music",), recording.mix_hum, (SNR_IMPROVEMENT,)),
    "hum-cold": Scene(
        "Hum with no lead-in", ("voice",), recording.mix_hum_without_lead_in, (SNR_IMPROVEMENT,)
    ),
    "hum-recorded": Scene(
        "Recorded hum", ("voice", "hum"), recording.mix_recorded_hum, (SNR_IMPROVEMENT,)
    ),
    "tape": Scene(
        "Hum with wow or a speed error", ("voice",), dialogue.mix_tape_hum, (SNR_IMPROVEMENT,)
    ),
    "splice": Scene(
        "Hum with a phase jump",
        ("voice",),
        partial(dialogue.mix_hum_splices, skips_s=(0.003, 0.0073, 0.01)),
        (PEAK_RESIDUAL, RECOVERY_TIME),
    ),
    "hum-stop": Scene(
        "Hum that stops at an edit",
        ("voice",),
        partial(dialogue.mix_hum_splices, skips_s=(None,)),
        (PEAK_RESIDUAL,),
    ),
    "clicks": Scene(
        "Crackle on music",
        ("music", "crackle"),
        recording.mix_crackle,
        (CLICK_SNR_IMPROVEMENT,),
        ("--clicks", "50", "--reduction", "0"),
    ),
    "transparent": Scene(
        "Clean music and speech",
        ("music", "voice"),
        recording.mix_clean_with_lead_in,
        (MIN_SDR,),
        ("--preset", "hum", "--clicks", "50"),
    ),
    # Edits and channels
    "fades": Scene(
        "Room tone after a faded gap", (), dialogue.mix_faded_gaps, (MIN_BLOCK_ATTENUATION,)
    ),
    "angles": Scene(
        "A change of room tone",
        ("voice", "steady", "hum"),
        dialogue.mix_room_tone_changes,
        (MIN_POWER_ATTENUATION,),
    ),
    "gated": Scene("Gated dialogue", ("voice",), dialogue.mix_gated_dialogue, (POWER_ATTENUATION,)),
    "offset": Scene("DC offset", ("voice",), dialogue.mix_dc_offset, (SNR_LOSS,)),
    "pair": Scene(
        "Panned speech in stereo",
        ("voice",),
        recording.mix_panned_speech,
        (IDLE_CHANNEL_ATTENUATION, IMAGE_SHIFT),
    ),
    "boom": Scene(
        "Boom and lavalier in one file",
        ("voice", "steady"),
        dialogue.mix_boom_and_lavalier,
        (SNR_LOSS,),
    ),
}
