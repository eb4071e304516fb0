"""`hf-tbcnn inspect`."""

import argparse
import json

from ..data.inspection import inspect_file
from ..output.rows import to_single_line
from ..records.flat import parse_column_mapping
from .files import add_reader_arguments

_MAX_LISTED = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file of any supported format, or a brat or GDA directory")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reader_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    summary = inspect_file(args.file, parse_column_mapping(args.column_mapping))
    if args.json:
        print(json.dumps(summary, ensure_ascii=False))
    else:
        for name, value in summary.items():
            if isinstance(value, str | int):
                print(f"{name}: {value}")
            elif value:
                lines = [f"{count:>8,}  {key}" for key, count in value.items()] if isinstance(value, dict) else value
                omitted = [f"and {len(lines) - _MAX_LISTED:,} more"] * (len(lines) > _MAX_LISTED)
                print(f"{name.replace('_', ' ')}:", *map(to_single_line, lines[:_MAX_LISTED] + omitted), sep="\n  ")
    return 1 if summary["bad_rows"] else 0
