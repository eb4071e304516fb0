"""`hf-tbcnn label`."""

import argparse
import json
import logging
from pathlib import Path

from tqdm.auto import tqdm

from ..core.documents import NO_RELATION
from ..core.errors import InputError
from ..core.files import is_same_file
from ..data.distant import KnownFacts, label_sentences
from ..data.distant_splits import split_records
from ..data.readers import read_documents
from ..records.flat import parse_column_mapping
from .files import add_files_argument, add_reader_arguments, check_output, find_input_files, open_output

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files_argument(parser)
    parser.add_argument("--facts", required=True, help="a CSV or TSV file with the columns head, relation and tail")
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--negatives", type=float, default=3, help="unrelated pairs per related pair (default: 3)")
    parser.add_argument("--validation_share", type=float, default=0.1)
    parser.add_argument("--test_share", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="replace the files if they exist")
    add_reader_arguments(parser)


def run_command(args: argparse.Namespace) -> None:
    shares = args.validation_share, args.test_share
    if min(*shares, args.negatives) < 0 or sum(shares) >= 1:
        raise InputError("the shares and --negatives must not be negative, and the shares must sum to less than 1.")
    files, paths = (
        find_input_files(args.files),
        [args.output_dir / f"{split}.jsonl" for split in ("train", "validation", "test")],
    )
    for path in paths:
        check_output(path, args.overwrite, [*files, args.facts])
    mapping = parse_column_mapping(args.column_mapping)
    known = KnownFacts(args.facts, mapping)
    text_mapping = {source: name for source, name in mapping.items() if name not in ("head", "relation", "tail")}
    corpus_files = (file for file in files if not is_same_file(file, args.facts))
    documents = (
        document for file in corpus_files for document in read_documents(file, text_mapping, allow_plain_text=True)
    )
    records = label_sentences(tqdm(documents, desc="Labelling", unit=" documents", delay=2), known)
    summary, found_facts = {}, set()
    for path, share, rows in zip(
        paths, (1, *shares), split_records(records, args.negatives, shares, args.seed), strict=True
    ):
        facts = {(row["h"]["id"], row["t"]["id"], row["relation"]) for row in rows if row["relation"] != NO_RELATION}
        found_facts |= facts
        summary[f"{path.stem}_rows"] = len(rows)
        if share and not facts:
            logger.warning("The %s split has no facts: too few are independent of the training sentences.", path.stem)
        if rows:
            with open_output(path) as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            path.unlink(missing_ok=True)
    print(
        json.dumps({**summary, "known_facts": sum(map(len, known.relations.values())), "facts_found": len(found_facts)})
    )
