"""`hf-tbcnn evaluate`."""

__lazy_modules__ = ["hf_tbcnn.evaluation.error_analysis", "hf_tbcnn.evaluation.predictions", "hf_tbcnn.loading"]

import argparse
import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.documents import Document
from ..core.errors import InputError, add_error_context
from ..data.readers import read_documents
from ..data.text_files import get_suffix, load_json, read_lines
from ..evaluation.docred import DocumentMetrics, from_annotated, from_official
from ..evaluation.error_analysis import Mistake, list_mistakes
from ..evaluation.predictions import create_evaluator
from ..loading import load_checkpoint
from ..output.rows import escape_csv_cell
from ..records.flat import parse_column_mapping
from .files import add_reader_arguments, check_output, open_output

Results = tuple[dict[str, Any], dict[str, dict[str, float]]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gold", required=True, help="a labelled file, in any supported format")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", help="a checkpoint's directory or Hub id, or 'bundled'")
    source.add_argument("--predictions", help="DocRED's result.json, or an annotated file such as PubTator")
    parser.add_argument("--train", help="the training file, for Ign F1")
    parser.add_argument("--threshold", type=float, help="by default, the model's")
    parser.add_argument("--parser", help="replace the parser that the model was trained with")
    parser.add_argument("--per_relation", action="store_true", help="add each relation's results")
    parser.add_argument(
        "--errors", type=Path, help="write the false and the missed facts to this CSV file, worst first"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the --errors file if it exists")
    add_reader_arguments(parser)


def run_command(args: argparse.Namespace) -> None:
    if args.predictions and (
        unused := [name for name in ("threshold", "parser", "errors") if getattr(args, name) is not None]
    ):
        raise InputError(f"--{unused[0]} requires --model, because --predictions has no scores.")
    if args.threshold is not None and not 0 <= args.threshold <= 1:
        raise InputError(f"threshold must be in [0, 1], got {args.threshold}.")
    check_output(args.errors, args.overwrite, filter(None, [args.gold, args.train]))
    mapping = parse_column_mapping(args.column_mapping)
    gold = list(read_documents(args.gold, mapping))
    if all(document["facts"] is None for document in gold):
        raise InputError(f"{args.gold} has no labels. Give a labelled file.")
    train = None if args.train is None else read_documents(args.train, mapping)
    metrics, per_relation = (_evaluate_model if args.model else _evaluate_predictions)(args, gold, train)
    print(json.dumps({**metrics, "per_relation": per_relation} if args.per_relation else metrics))


def _evaluate_model(args: argparse.Namespace, gold: list[Document], train: Iterable[Document] | None) -> Results:
    model, processor = load_checkpoint(args.model, args.parser)
    evaluator = create_evaluator(model.config, processor, gold, train)
    report = evaluator.evaluate_model(model, model.config.threshold if args.threshold is None else args.threshold)
    if args.errors:
        with open_output(args.errors) as file:
            rows = (map(escape_csv_cell, mistake) for mistake in list_mistakes(evaluator, report, gold))
            csv.writer(file, lineterminator="\n").writerows([Mistake._fields, *rows])
    return report.metrics, report.per_relation


def _evaluate_predictions(args: argparse.Namespace, gold: list[Document], train: Iterable[Document] | None) -> Results:
    path, metrics = args.predictions, DocumentMetrics.from_documents(gold, train)
    is_json = get_suffix(path) == ".json" or not Path(path).is_file() or next(read_lines(path), "").startswith("[")
    content = load_json(path) if is_json else list(read_documents(path))
    with add_error_context(path):
        predictions = (from_official if is_json else from_annotated)(content, gold)
    return metrics.compute_metrics(predictions), metrics.compute_per_relation(predictions)
