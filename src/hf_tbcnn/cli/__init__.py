"""The `hf-tbcnn` command. A subcommand is a module with `add_arguments`, `run_command` and maybe `PARSER_CLASS`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.memory import exit_without_teardown
from ..data.text_files import use_read_options
from .reporting import report_errors

_COMMANDS = {
    "extract": "extract facts from text or annotated files",
    "train": "train or fine-tune a model",
    "evaluate": "score a model or its predictions",
    "label": "make training data from a corpus and a table of known facts",
    "inspect": "show what is understood of a file, before training on it",
    "convert": "write a file of any supported format in the schema",
    "relations": "list a model's relations and entity types",
    "entities": "list the entities of a text, with their mentions",
    "paths": "print evidence paths, or their coverage",
    "parse": "print constituency trees",
    "compare": "run the tree CNN paper's comparison of encoders",
}


def run_program() -> None:
    """The entry point of the `hf-tbcnn` executable."""
    exit_without_teardown(main)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return its exit status. Only that subcommand's module is imported."""
    argv = list(sys.argv[1:] if argv is None else argv)
    if not argv or argv[0] not in _COMMANDS:
        overview = argparse.ArgumentParser(prog="hf-tbcnn", description="Extract facts from text, with their evidence.")
        subparsers = overview.add_subparsers(required=True, metavar="COMMAND")
        for name, summary in _COMMANDS.items():
            subparsers.add_parser(name, help=summary)
        overview.parse_args(argv[:1])
    command, summary = import_module(f"{__name__}.{argv[0]}"), _COMMANDS[argv[0]]
    parser_class = getattr(command, "PARSER_CLASS", argparse.ArgumentParser)
    parser = parser_class(prog=f"hf-tbcnn {argv[0]}", description=f"{summary[0].upper()}{summary[1:]}.")
    command.add_arguments(parser)
    args = parser.parse_args(argv[1:])
    try:
        with report_errors(), use_read_options(getattr(args, "encoding", None), getattr(args, "input_format", None)):
            return command.run_command(args) or 0
    except SystemExit as error:
        return int(error.code or 0)
