"""`hf-tbcnn train`, and the command line that the example scripts share with it."""

__lazy_modules__ = ["hf_tbcnn.layers.threads", "hf_tbcnn.training.runs"]

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

from ..layers.threads import set_thread_count
from ..training.options import RunOptions
from ..training.runs import train_and_evaluate
from .reporting import print_metrics
from .training_parser import TrainingArgumentParser

PARSER_CLASS = TrainingArgumentParser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """`PARSER_CLASS` has all the arguments."""


def split_arguments(args: argparse.Namespace) -> tuple[RunOptions, dict[str, Any]]:
    """Return the run options and the remaining arguments, and apply `--threads`."""
    arguments = dict(vars(args))
    options = RunOptions(
        **{field.name: arguments.pop(field.name) for field in fields(RunOptions) if field.name in arguments}
    )
    set_thread_count(options.threads)
    return options, arguments


def parse_training_arguments(
    task: str | None = None, default_dataset: str | None = None, argv: Sequence[str] | None = None
) -> tuple[RunOptions, dict[str, Any]]:
    """Parse the command line of `hf-tbcnn train`, for a script.

    Args:
        task: the default of `--task`.
        default_dataset: the `--dataset_name` if no option names the data.
        argv: by default, `sys.argv[1:]`.

    Returns:
        The data and model options, and the `TrainingArguments` fields that were given.

    Example:
        >>> parse_training_arguments("bags", "sample", ["--output_dir", "out", "--seed", "1"])[1]
        {'output_dir': 'out', 'seed': 1}
    """
    parser = TrainingArgumentParser(description="Train or fine-tune a model.")
    options, arguments = split_arguments(parser.parse_args(argv))
    options.task = options.task or task
    if not (options.data_dir or options.dataset_name or options.train):
        options.dataset_name = default_dataset
    return options, arguments


def run_command(args: argparse.Namespace) -> None:
    with redirect_stdout(sys.stderr):  # `Trainer` prints its progress to standard output
        trainer, metrics = train_and_evaluate(*split_arguments(args))
        trainer.save_run(metrics)
        if trainer.args.push_to_hub:
            trainer.push_to_hub()
    print_metrics(metrics)
