"""Quell and its peers, each a function from a 48 kHz track and its reference to the output."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from ..audio import SAMPLE_RATE, Audio
from ..denoisers import Denoiser
from ..peers import (
    INT16_SCALE,
    SPEEX_FRAME_SAMPLES,
    convert_to_int16,
    list_frame_addresses,
    load_speexdsp,
)

SPEEX_ECHO_SET_SAMPLING_RATE = 24
SPEEX_TAIL_SAMPLES = 16 * SPEEX_FRAME_SAMPLES
# A filter length of 171 ms, which covers the longest delay in the scenes.
ANLMS_OPTIONS = "order=8192:mu=0.01"


def cancel_with_quell(command: Path, track: Audio, reference: Audio) -> Audio:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "reference.wav"
        soundfile.write(path, reference, SAMPLE_RATE, "FLOAT")
        flags = ["--preset", "bleed", "--reference", str(path)]
        return Denoiser("quell", command).process_signal(track, flags)


def cancel_with_speex(track: Audio, reference: Audio) -> Audio:
    library = load_speexdsp()
    library.speex_echo_state_init.restype = ctypes.c_void_p
    state = ctypes.c_void_p(library.speex_echo_state_init(SPEEX_FRAME_SAMPLES, SPEEX_TAIL_SAMPLES))
    library.speex_echo_ctl(
        state, SPEEX_ECHO_SET_SAMPLING_RATE, ctypes.byref(ctypes.c_int(SAMPLE_RATE))
    )
    buffers = [convert_to_int16(audio) for audio in (track, reference, track)]
    for addresses in zip(
        *(list_frame_addresses(buffer, SPEEX_FRAME_SAMPLES) for buffer in buffers), strict=True
    ):
        library.speex_echo_cancellation(state, *map(ctypes.c_void_p, addresses))
    library.speex_echo_state_destroy(state)
    return np.divide(buffers[2], INT16_SCALE, dtype=np.float32)


def cancel_with_anlms(track: Audio, reference: Audio) -> Audio:
    raw_format = ["-f", "f32le", "-ar", str(SAMPLE_RATE)]
    graph = f"channelsplit[reference][track];[reference][track]anlms={ANLMS_OPTIONS}:out_mode=n"
    command = ["ffmpeg", "-v", "error", *raw_format, "-ac", "2", "-i", "-"]
    command += ["-filter_complex", graph, *raw_format, "-"]
    interleaved = np.stack([reference, track], axis=1).astype("<f4").tobytes()
    result = subprocess.run(command, input=interleaved, stdout=subprocess.PIPE, check=True)
    return np.frombuffer(result.stdout, dtype=np.float32)
