"""The properties of a training set that determine a model's shape."""

import re
from collections.abc import Container, Sequence

import pyarrow.compute as pc
from datasets import Dataset

from ..core.documents import get_entity_name
from ..core.errors import InputError
from ..text.mentions import normalize_entity_type
from .labels import choose_labels, find_distinct_values, read_column
from .schema import iter_documents

MAX_ENTITY_TYPES, MAX_RELATIONS = 200, 2000


def infer_task(train: Dataset) -> str:
    """Return `bags` if each row is one sentence with the pairs to score, and else `documents`."""
    has_one_sentence = pc.all(pc.equal(pc.list_value_length(read_column(train, "sentences")).fill_null(0), 1)).as_py()
    return "bags" if has_one_sentence and not read_column(train, "pairs").null_count else "documents"


def find_labels(train: Dataset, listed_labels: Sequence[str] | None, allow_empty: bool = False) -> list[str]:
    if not (allow_empty or find_distinct_values(train, "facts", "relation")):
        raise InputError(
            "the training data has no relations. Name its label column with --column_mapping YOURS=relation."
        )
    labels = choose_labels(train, listed_labels)
    if len(labels) > MAX_RELATIONS:
        raise InputError(f"{len(labels):,} distinct relations; the limit is {MAX_RELATIONS:,}. Check the label column.")
    return labels


def find_entity_types(train: Dataset) -> list[str]:
    types = list({name.casefold(): name for name in find_distinct_values(train, "entities", "type")}.values())
    if len(types) > MAX_ENTITY_TYPES:
        raise InputError(f"{len(types):,} distinct entity types; the limit is {MAX_ENTITY_TYPES}. Use coarser ones.")
    return types


def has_numeric_entities(train: Dataset) -> bool:
    """Return whether more than 0.2% of the entity names in a sample of rows contain a number."""
    sample = iter_documents(train.select(range(0, len(train), max(1, len(train) // 1000)), keep_in_memory=True))
    names = [get_entity_name(document, entity) for document in sample for entity in document["entities"]]
    return sum(bool(re.search(r"\b\d+\b", name)) for name in names) > 0.002 * len(names)


def find_pair_types(train: Dataset, model_types: Container[str] = ()) -> list[list[str]] | None:
    """Return the (head type, tail type) combinations of a corpus that lists its pairs, such as CDR."""
    if read_column(train, "pairs").null_count:
        return None
    pair_types = {
        (document["entities"][head]["type"], document["entities"][tail]["type"])
        for document in iter_documents(train)
        for head, tail in document["pairs"] or []
    }
    normalized = {tuple(normalize_entity_type(name, model_types) for name in pair) for pair in pair_types if all(pair)}
    return sorted(map(list, normalized)) or None
