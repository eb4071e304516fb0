"""`hf-tbcnn entities`."""

__lazy_modules__ = ["hf_tbcnn.cli.extraction"]

import argparse
import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from ..core.documents import Document
from ..graph.results import ExtractionResult
from ..output.rows import to_single_line
from .extract import add_model_arguments
from .extraction import FileExtraction
from .files import add_files_argument, add_output_arguments, add_reader_arguments, check_output, find_input_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    add_model_arguments(parser)
    parser.add_argument("--format", choices=["table", "jsonl"], default="table")
    add_reader_arguments(parser)
    add_output_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    files = find_input_files(args.files)
    check_output(args.output, args.overwrite, files)
    extraction = FileExtraction(files, args)
    write = _write_table if args.format == "table" else _write_jsonl
    return extraction.write_output(extraction.iter_results(None), write, [args.output])


def _iter_documents(results: Iterable[ExtractionResult]) -> Iterator[tuple[Document, list[dict[str, Any]]]]:
    return (pair for result in results for pair in zip(result.documents, result.entities, strict=True))


def _write_table(results: Iterable[ExtractionResult], file: TextIO) -> None:
    for document, entities in _iter_documents(results):
        print(f"# {to_single_line(document['title'])}", file=file)
        for entity in entities:
            mentions = (
                f"{document['text'][span['start'] : span['end']]} [{span['start']}:{span['end']}]"
                for span in entity["mentions"]
            )
            name, spans = to_single_line(entity["text"]), to_single_line(", ".join(mentions))
            print(f"{entity['type'] or '-':<5} {name:<30} {spans}", file=file)
        print(file=file)


def _write_jsonl(results: Iterable[ExtractionResult], file: TextIO) -> None:
    """Write one document per line, in a form that `extract` reads."""
    for document, entities in _iter_documents(results):
        print(
            json.dumps({"title": document["title"], "text": document["text"], "entities": entities}),
            file=file,
        )
