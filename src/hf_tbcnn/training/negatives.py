"""Negative examples for rows that all state a relation."""

import logging
from collections.abc import Iterator

import pyarrow.compute as pc
from datasets import Dataset

from ..core.documents import Document, Entity, get_entity_key, iter_mention_spans
from ..data.labels import read_column
from ..data.profile import infer_task
from ..data.schema import iter_documents, to_dataset
from ..text.entity_finder import EntityFinder

logger = logging.getLogger(__name__)


def has_only_positives(train: Dataset) -> bool:
    return infer_task(train) == "bags" and all(
        pc.all(comparison(pc.list_value_length(read_column(train, name)).fill_null(0), 1)).as_py()
        for name, comparison in (("facts", pc.greater_equal), ("pairs", pc.equal))
    )


def add_negatives(train: Dataset) -> Dataset:
    """Add each row's reversed pair, and its head and its tail with another name of the sentence, as negatives.

    A pair that has a fact in any row is left out, and so are the reversals of a relation that some pair has both ways.
    """
    documents = list(iter_documents(train))
    facts = {(*_get_keys(document), fact["relation"]) for document in documents for fact in document["facts"] or []}
    related = {(head, tail) for head, tail, _ in facts}
    symmetric = {relation for head, tail, relation in facts if (tail, head, relation) in facts}
    found = EntityFinder(include_numeric=False)([document["text"] for document in documents])
    negatives = [
        negative
        for document, tagged in zip(documents, found, strict=True)
        for negative in _create_candidates(document, tagged["entities"], symmetric)
        if _get_keys(negative) not in related
    ]
    logger.warning("Every row has a relation, so %d reversed and other pairs are added as negatives.", len(negatives))
    return to_dataset(documents + negatives)


def _get_keys(document: Document) -> tuple[str, ...]:
    assert document["pairs"]
    return tuple(get_entity_key(document, document["entities"][index]) for index in document["pairs"][0])


def _create_candidates(document: Document, found: list[Entity], symmetric: set[str]) -> Iterator[Document]:
    assert document["pairs"] and document["facts"]
    head, tail = (document["entities"][index] for index in document["pairs"][0])
    marked = list(iter_mention_spans(document))
    others = [
        entity["mentions"]
        for entity in found
        if not any(span["start"] < end and start < span["end"] for span in entity["mentions"] for start, end in marked)
    ]
    pairs = [] if any(fact["relation"] in symmetric for fact in document["facts"]) else [[tail, head]]
    if others:  # another name takes the type of the side that it replaces, so that the type does not give the label
        pairs.append([head, {"id": None, "type": tail["type"], "mentions": others[0]}])
        pairs.append([{"id": None, "type": head["type"], "mentions": others[-1]}, tail])
    return ({**document, "entities": entities, "pairs": [[0, 1]], "facts": []} for entities in pairs)
