"""Noise attenuation and target distortion metrics, on scenes mixed from stems."""
