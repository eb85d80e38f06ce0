"""Trains the noise or click network on directories of audio. Rerun the same command to resume."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch

from . import corpus, model_file
from .clicks.task import ClickTask
from .noise.task import NoiseTask
from .task import Task
from .trainer import RunConfig, train

TASKS: dict[str, Callable[[torch.device, bool], Task]] = {
    "clicks": ClickTask,
    "noise": NoiseTask,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    add = parser.add_argument
    add("network", choices=TASKS)
    add("audio", type=Path, help=f"holds the directories {', '.join(corpus.Corpus._fields)}")
    add(
        "--work",
        type=Path,
        default=Path("target/training"),
        help="directory for decoded audio and checkpoints",
    )
    add("--export", type=Path, help="directory for the weights (default: --work)")
    add("--start-from", type=Path, metavar="WEIGHTS", help="exported weights to fine-tune")
    add("--steps", type=int, default=12_000)
    add("--batch", type=int, help="batch size")
    add("--fresh", type=float, help="new mixtures generated per step")
    add("--workers", type=int, default=0, help="data loader processes (default: none)")
    add("--pool", type=int, default=2000, help="size of the replay pool, in mixtures")
    add("--validate-every", type=int, default=1000, metavar="STEPS")
    add("--learning-rate", type=float, default=3e-3)
    add("--seed", type=int, default=1)
    add("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    add("--bfloat16", action="store_true", help="autocast; slow without hardware support")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high" if args.device.type == "cuda" else "highest")
    training, validation = corpus.load_corpora(args.audio, args.work)
    task, data_task = (
        TASKS[args.network](device, args.bfloat16) for device in (args.device, torch.device("cpu"))
    )
    if args.start_from:
        try:
            model_file.load_weights(task.network, args.start_from.read_bytes())
        except (OSError, ValueError) as error:
            raise SystemExit(f"{args.start_from}: {error}") from error
    config = RunConfig(
        checkpoint_path=args.work / f"{args.network}.pt",
        weights_path=(args.export or args.work) / f"{args.network}.weights",
        device=args.device,
        step_count=args.steps,
        validation_interval=args.validate_every,
        learning_rate=args.learning_rate,
        batch_size=args.batch or task.batch_size,
        pool_size=args.pool,
        seed=args.seed,
        mixtures_per_step=args.fresh or task.mixtures_per_step,
        worker_count=args.workers,
    )
    train(task, data_task, training, validation, config)


if __name__ == "__main__":
    main()
