"""`hf-tbcnn compare`."""

__lazy_modules__ = ["hf_tbcnn.training.comparison"]

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..training.comparison import compare_systems, read_curve
from . import train

PARSER_CLASS = train.PARSER_CLASS
DEFAULT_SYSTEMS = ("centred", "no-tree", "recursive", "cnn", "pcnn", "lstm", "depth-1", "depth-2", "depth-4")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--systems", nargs="+", default=DEFAULT_SYSTEMS, help="encoders, no-tree, depth-N, gated, positions, skip"
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument(
        "--published", nargs="+", type=Path, default=[], help="CSV files of recall and precision to overlay"
    )


def run_command(args: argparse.Namespace) -> None:
    options, arguments = train.split_arguments(args)
    published = {path.stem: read_curve(path) for path in arguments.pop("published")}
    with redirect_stdout(sys.stderr):
        table = compare_systems(options, arguments.pop("systems"), arguments.pop("seeds"), published, **arguments)
    print(table, end="")
