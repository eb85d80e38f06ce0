"""DNSMOS P.835 (Reddy, Gopal and Cutler 2022), a non-intrusive predictor of mean opinion scores."""

from functools import cache
from importlib.resources import files

import numpy as np
from onnxruntime import InferenceSession

from ..audio import SCORING_SAMPLE_RATE, Audio

# The model's input length, and the hop between the segments that are averaged.
SEGMENT_SAMPLES, HOP_SAMPLES = 144_160, 2 * SCORING_SAMPLE_RATE
# The published polynomials that map the model's outputs to mean opinion scores.
CALIBRATION_POLYNOMIALS = {
    "SIG ↑": [-0.08397278, 1.22083953, 0.0052439],
    "BAK ↑": [-0.13166888, 1.60915514, -0.39604546],
    "OVRL ↑": [-0.06766283, 1.11546468, 0.04602535],
}


@cache
def load_model() -> InferenceSession:
    return InferenceSession((files("speechmos") / "dnsmos_models/sig_bak_ovr.onnx").read_bytes())


def compute_dnsmos(audio: Audio) -> list[float]:
    """Returns SIG, BAK and OVRL for 16 kHz audio, which is looped to at least `SEGMENT_SAMPLES`."""
    audio = np.resize(audio, max(len(audio), SEGMENT_SAMPLES))
    starts = range(0, len(audio) - SEGMENT_SAMPLES + 1, HOP_SAMPLES)
    segments = (audio[None, start : start + SEGMENT_SAMPLES] for start in starts)
    outputs = [load_model().run(None, {"input_1": segment})[0][0] for segment in segments]
    pairs = zip(CALIBRATION_POLYNOMIALS.values(), np.transpose(outputs), strict=True)
    return [float(np.polyval(*pair).mean()) for pair in pairs]
