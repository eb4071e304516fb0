"""The argument parser of training commands. It imports `TrainingArguments`, and so torch, only if a flag needs it."""

__lazy_modules__ = ["transformers"]

import argparse
import sys
from typing import Any

import transformers

from ..training.options import RunOptions


class TrainingArgumentParser(argparse.ArgumentParser):
    """Parses `RunOptions` and `TrainingArguments` without defaults, so that the recipe can supply missing values."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(epilog="Every flag of transformers' TrainingArguments is accepted too.", **kwargs)
        self.add_argument("--help_all", action="store_true", default=argparse.SUPPRESS, help="list those flags too")
        self.add_argument(
            "--output_dir", "--output-dir", required=True, help="the directory of the model and the results"
        )
        self._add_dataclass(RunOptions, "data and model")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        args = sys.argv[1:] if args is None else args
        if "--help_all" in args or self.parse_known_args(args)[1]:
            self._add_dataclass(transformers.TrainingArguments, "TrainingArguments")
        return super().parse_args(["--help"] if "--help_all" in args else args, namespace)

    def _add_dataclass(self, dataclass: Any, title: str) -> None:
        group = self.add_argument_group(title)
        for action in transformers.HfArgumentParser(dataclass, add_help=False)._actions:
            action.default = argparse.SUPPRESS
            if action.dest == "resume_from_checkpoint":
                action.nargs, action.const, action.help = "?", "latest", "a checkpoint's directory, or latest"
            elif action.type is transformers.hf_argparser.string_to_bool:  # an optional boolean has no bare flag
                action.nargs, action.const = "?", True
            if action.dest != "output_dir":
                group._add_action(action)
