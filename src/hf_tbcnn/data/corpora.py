"""Corpora with several splits: directories, Hub datasets, and held-out validation data."""

import errno
import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from datasets import Dataset, DatasetDict, load_dataset

from ..core.directories import open_cache_directory
from ..core.documents import Document
from ..core.errors import InputError, add_error_context, summarize_error
from ..core.files import FilePath
from ..records.flat import ColumnMapping
from .labels import find_distinct_values, read_column, read_label_ids, read_labels
from .readers import ANNOTATED_SUFFIXES
from .readers.brat import find_annotation_files
from .readers.gda import is_gda_directory
from .schema import iter_documents, read_dataset, to_dataset
from .text_files import get_suffix, load_json

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).parents[1] / "sample"
"""A tiny corpus of invented facts, for trying training without a download."""

_SPLIT_PATTERNS = {
    "train": "train|training",
    "validation": "val|valid|validation|dev|development",
    "test": "test|testing",
}


@dataclass
class Corpus:
    """Splits named `train`, `validation` and `test`, with the corpus's label list and readable relation names."""

    name: str
    splits: DatasetDict
    labels: list[str] | None = None
    relation_names: dict[str, str] | None = None
    label_file: FilePath | None = None
    fold_count: int | None = None  # of cross-validation, which replaces the validation split; 0 for neither


def _detect_split(name: str) -> str | None:
    for split, pattern in _SPLIT_PATTERNS.items():
        if re.search(rf"(?<![a-z])({pattern})(set)?(?![a-z])", name.lower()):
            return split
    return None


def read_corpus(directory: FilePath, column_mapping: ColumnMapping | None = None, *, distant: bool = False) -> Corpus:
    """Read a directory whose file names contain `train`, `val` or `dev`, and `test`.

    Args:
        column_mapping: maps your column names to the standard ones.
        distant: use DocRED's distantly labelled split for training.

    Returns:
        A `Corpus` whose `splits` have `FEATURES`.

    Example:
        >>> list(read_corpus(SAMPLE).splits)
        ['train', 'validation', 'test']
    """
    directory = Path(directory)
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Check the path.")
    corpus = Corpus(directory.resolve().name, DatasetDict())
    files: dict[str, Path] = {}
    for path in sorted(directory.iterdir()):
        name, split = path.name.lower(), _detect_split(path.name)
        if name.startswith(".") or not (
            get_suffix(path) in ANNOTATED_SUFFIXES or is_gda_directory(path) or find_annotation_files(path)
        ):
            continue
        if re.search(r"rel(ation)?2id", name):
            corpus.labels, corpus.label_file = read_labels(path), path
        elif name.startswith("rel_info"):
            corpus.relation_names = load_json(path)
        elif split and (split != "train" or ("distant" in name) == distant):
            if split in files:
                raise InputError(f"{files[split]} and {path.name} both look like the {split} split. Keep only one.")
            files[split] = path
    if not files:
        raise InputError(
            f"{directory} has no file with train, dev, val or test in its name. Rename yours, or name it with --train."
        )
    corpus.splits.update(
        {split: read_dataset(files[split], column_mapping) for split in _SPLIT_PATTERNS if split in files}
    )
    return corpus


def load_corpus(name: str, column_mapping: ColumnMapping | None = None) -> Corpus:
    """Load a Hub dataset or a Parquet export with `load_dataset`.

    Args:
        name: a Hub id or a directory. `NAME:CONFIG` selects a configuration.
        column_mapping: maps your column names to the standard ones.

    Returns:
        A `Corpus` whose `splits` have `FEATURES`.

    Example:
        >>> train = load_corpus(str(SAMPLE)).splits["train"]
    """
    path, _, config = (name, "", "") if Path(name).exists() else name.partition(":")
    with open_cache_directory("load_dataset") as cache_directory:
        try:
            loaded = load_dataset(path, config or None, cache_dir=str(cache_directory))
        except (OSError, ValueError, RuntimeError) as error:
            if getattr(error, "errno", None) in (errno.EACCES, errno.EROFS, errno.ENOSPC):
                raise
            raise InputError(f"cannot load the dataset {name!r}: {summarize_error(error)}") from None
    corpus = Corpus(Path(name).resolve().name if Path(name).exists() else name, DatasetDict())
    for split_name, dataset in loaded.items():
        split = _detect_split(split_name)
        if split is None or split in corpus.splits:
            logger.warning("Not using the split %r of %s.", split_name, name)
            continue
        with add_error_context(f"{name}, split {split_name}"):
            corpus.splits[split] = to_dataset(dataset, column_mapping)
    if Path(name, "rel2id.json").is_file():
        corpus.labels = read_labels(Path(name, "rel2id.json"))
    if Path(name, "rel_info.json").is_file():
        corpus.relation_names = load_json(Path(name, "rel_info.json"))
    return corpus


def name_numbered_labels(corpus: Corpus, label_file: FilePath | None) -> None:
    """If all relations are numbers, replace them by their names, which also identifies the negative class."""
    relations = {name for split in corpus.splits.values() for name in find_distinct_values(split, "facts", "relation")}
    if not relations or not all(map(str.isdecimal, relations)):
        return
    if (label_file := label_file or corpus.label_file) is None:
        raise InputError('the labels are numbers. Name them in a file for --labels, such as {"NA": 0, "founded": 1}.')
    label_ids = read_label_ids(label_file)
    names = {str(number): name for name, number in label_ids.items()}
    if relations <= label_ids.keys():
        return
    if unnamed := relations - names.keys():
        raise InputError(f"{label_file} has no name for the label {min(unnamed)}. Add it.")

    def rename_facts(row: dict) -> dict:
        facts = row["facts"] or []
        named = [
            {**fact, "relation": names[fact["relation"]]} for fact in facts if names[fact["relation"]] in positives
        ]
        return {"facts": row["facts"] and named}

    positives = set(read_labels(label_file))
    for name, split in corpus.splits.items():
        corpus.splits[name] = split.map(rename_facts, features=split.features, keep_in_memory=True)


def is_labelled(dataset: Dataset) -> bool:
    return read_column(dataset, "facts").null_count < len(dataset)


def _get_holdout_key(document: Document) -> object:
    """Group the rows of one entity pair, in either direction, and other documents by text."""
    ids = [entity["id"] for entity in document["entities"]]
    return frozenset(ids) if document["pairs"] == [[0, 1]] and None not in ids else hash(document["text"])


def hold_out(dataset: Dataset, share: float = 0.1, max_count: int = 20_000, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Split off validation data that shares no entity pair or document with the rest.

    Args:
        dataset: a dataset with `FEATURES`.
        share: the fraction of pairs or documents to hold out.
        max_count: the maximum number of pairs or documents to hold out.

    Returns:
        The remaining and the held-out rows. Both contain facts.

    Example:
        >>> train, validation = hold_out(read_dataset(SAMPLE / "train.jsonl"))
    """
    group_ids: dict[object, int] = {}
    rows = [
        (group_ids.setdefault(_get_holdout_key(document), len(group_ids)), bool(document["facts"]))
        for document in iter_documents(dataset)
    ]
    groups, with_facts = np.array(rows).reshape(-1, 2).T
    positive = np.bincount(groups, with_facts) > 0
    if positive.sum() < 2:
        raise InputError("too few labelled examples to hold out validation. Give at least two with a relation.")
    share, generator = min(share, max_count / len(group_ids)), np.random.default_rng(seed)
    is_held_out = np.zeros(len(group_ids), bool)
    for stratum, min_count in ((np.flatnonzero(positive), 1), (np.flatnonzero(~positive), 0)):
        is_held_out[generator.permutation(stratum)[: max(min_count, int(share * len(stratum)))]] = True
    kept, held_out = (
        dataset.select(np.flatnonzero(side), keep_in_memory=True)
        for side in (~is_held_out[groups], is_held_out[groups])
    )
    return kept, held_out


def add_validation_split(corpus: Corpus, seed: int = 0) -> Corpus:
    """Hold validation data out of the training split, unless the corpus has its own."""
    splits = corpus.splits
    if "train" not in splits or "validation" in splits:
        return corpus
    has_pair_rows = splits["train"][0]["pairs"] == [[0, 1]]
    train, validation = hold_out(splits["train"], max_count=20_000 if has_pair_rows else 1000, seed=seed)
    logger.warning("No validation data was given, so %d rows are held out of training.", len(validation))
    return replace(corpus, splits=DatasetDict({**splits, "train": train, "validation": validation}))
