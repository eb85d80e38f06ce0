"""Trains the voice network from directories of audio. Rerun the same command to resume."""

import argparse
from pathlib import Path

import torch

from .. import corpus
from .export import load_weights
from .network import VoiceNetwork
from .replicas import connect_replicas, run_rank_zero_first
from .trainer import RunConfig, Trainer


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m training.voice",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("audio", type=Path, help=f"holds the directories {', '.join(corpus.Corpus._fields)}")
    add("--work", type=Path, default=Path("target/training"), help="for caches and checkpoints")
    add("--export", type=Path, help="the directory for the weights, if not the work directory")
    add("--start-from", type=Path, metavar="WEIGHTS", help="exported weights to train further")
    add("--minutes", type=float, default=22, help="the run's length; core time on a CPU")
    add("--validations", type=int, default=16, help="validations and checkpoints in the run")
    add("--width", type=int, choices=[64, 96], default=96, help="channels in each token")
    add("--blocks", type=int, default=4, help="dual-path blocks")
    add("--batch", type=int, default=64, help="mixtures per step in each process")
    add("--learning-rate", type=float, default=3e-3, help="the peak of the schedule")
    add("--pool", type=int, default=8192, help="clips kept on the device, at 1.8 MB each")
    add("--workers", type=int, default=14, help="processes that generate clips")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    connect_replicas()
    with run_rank_zero_first():
        corpora = corpus.load_corpora(args.audio, args.work)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_float32_matmul_precision("high" if device.type == "cuda" else "highest")
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    network = VoiceNetwork(args.width, args.blocks)
    if args.start_from:
        try:
            load_weights(network, args.start_from.read_bytes())
        except (OSError, ValueError) as error:
            raise SystemExit(f"{args.start_from}: {error}") from error
    config = RunConfig(
        checkpoint=args.work / "voice.pt",
        export_directory=args.export or args.work,
        duration_s=60 * args.minutes,
        validation_count=args.validations,
        learning_rate=args.learning_rate,
        pool_size=args.pool,
        worker_count=args.workers,
    )
    Trainer(network, args.batch, device).run(*corpora, config)


if __name__ == "__main__":
    main()
