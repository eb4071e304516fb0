"""`hf-tbcnn relations`."""

__lazy_modules__ = ["hf_tbcnn.loading"]

import argparse

from ..loading import load_checkpoint
from ..output.rows import to_single_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a checkpoint's directory or Hub id; by default, the bundled extractor")


def run_command(args: argparse.Namespace) -> None:
    model, processor = load_checkpoint(args.model)
    labels, names = model.config.labels[1:], model.config.relation_names or {}
    width = max(map(len, labels), default=0)
    for label in labels:
        print(f"{to_single_line(label):<{width}}  {to_single_line(names.get(label, ''))}".rstrip())
    print(f"\nEntity types: {to_single_line(', '.join(processor.entity_types)) or 'none'}")
