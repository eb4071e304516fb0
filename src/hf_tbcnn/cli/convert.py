"""`hf-tbcnn convert`."""

__lazy_modules__ = ["hf_tbcnn.data.schema"]

import argparse
import json

from ..core.files import write_atomically
from ..data.schema import iter_documents, read_dataset
from ..records.flat import parse_column_mapping
from .files import add_output_arguments, add_reader_arguments, check_output, open_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="annotated data. It becomes JSON lines, or Parquet if --output says so"
    )
    add_reader_arguments(parser)
    add_output_arguments(parser)


def run_command(args: argparse.Namespace) -> None:
    check_output(args.output, args.overwrite, [args.file])
    dataset = read_dataset(args.file, parse_column_mapping(args.column_mapping))
    if args.output and args.output.suffix.lower() == ".parquet":
        with write_atomically(args.output) as temporary_path:
            dataset.to_parquet(temporary_path)
        return
    with open_output(args.output) as file:
        for document in iter_documents(dataset):
            print(json.dumps(document, ensure_ascii=False), file=file)
