"""`hf-tbcnn extract`."""

__lazy_modules__ = ["hf_tbcnn.cli.extraction"]

import argparse

from ..output.formats import WRITERS
from ..output.options import DEFAULT_BASE_IRI
from .extraction import extract_to_output
from .files import add_files_argument, add_output_arguments, add_reader_arguments, check_output, find_input_files


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a checkpoint's directory or Hub id; by default, the bundled extractor")
    parser.add_argument("--ner", help="a Hub token-classification model that finds the entities")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    add_model_arguments(parser)
    parser.add_argument("--format", choices=list(WRITERS), default="table")
    parser.add_argument("--threshold", type=float, help="the minimum score; by default, the model's")
    parser.add_argument("--relations", nargs="+", help="report only these labels or names, comma-separated")
    parser.add_argument("--merge", action="store_true", help="merge facts across documents, pooling their evidence")
    parser.add_argument(
        "--aliases", help="a table with the columns alias and name that joins entities; implies --merge"
    )
    parser.add_argument("--parser", help="replace the parser that the model was trained with")
    parser.add_argument("--base_iri", default=DEFAULT_BASE_IRI, help="the prefix of RDF resource names")
    add_reader_arguments(parser)
    add_output_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    files = find_input_files(args.files)
    for path in WRITERS[args.format].list_paths(args.output):
        check_output(path, args.overwrite, [*files, *filter(None, [args.aliases])])
    return extract_to_output(files, args)
