"""Benchmarks Quell's speed and memory use against its peers."""
