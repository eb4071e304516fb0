"""A summary of what a reader makes of a file."""

from collections import Counter
from typing import Any

from ..core.documents import Document, get_entity_name
from ..core.errors import InputError
from ..core.files import FilePath
from ..records.flat import ColumnMapping
from .readers import read_documents

_SAMPLE_COUNT, _MIN_LABEL_COUNT = 3, 10


def inspect_file(path: FilePath, column_mapping: ColumnMapping | None = None) -> dict[str, Any]:
    """Return the format, the counts, some sample facts, warnings about the labels, and each bad row's error."""
    labels: Counter[str] = Counter()
    types: Counter[str] = Counter()
    errors: list[InputError] = []
    formats: list[str] = []
    samples: list[str] = []
    document_count = negative_count = 0
    for document in read_documents(
        path, column_mapping, allow_plain_text=True, on_error=errors.append, on_format=formats.append
    ):
        document_count += 1
        labels.update(fact["relation"] for fact in document["facts"] or [])
        types.update(entity["type"] or "(none)" for entity in document["entities"] or [])
        negative_count += _count_negative_pairs(document)
        if document["facts"] and len(samples) < _SAMPLE_COUNT:
            fact = document["facts"][0]
            head, tail = (
                get_entity_name(document, document["entities"][index]) for index in (fact["head"], fact["tail"])
            )
            samples.append(f"({head}, {fact['relation']}, {tail}) in: {document['text'][:120]}")
    return {
        "format": formats[0],
        "documents": document_count,
        "entities": types.total(),
        "facts": labels.total(),
        "negative_pairs": negative_count,
        "labels": dict(labels.most_common()),
        "types": dict(types.most_common()),
        "samples": samples,
        "warnings": _find_warnings(labels, negative_count),
        "bad_rows": list(map(str, errors)),
    }


def _count_negative_pairs(document: Document) -> int:
    if document["facts"] is None:
        return 0
    entity_count = len(document["entities"])
    pair_count = entity_count * (entity_count - 1) if document["pairs"] is None else len(document["pairs"])
    return max(0, pair_count - len({(fact["head"], fact["tail"]) for fact in document["facts"]}))


def _find_warnings(labels: Counter[str], negative_count: int) -> list[str]:
    if not labels:
        return ["There are no facts, so the file cannot train a model."]
    spelling_counts = Counter(label.casefold() for label in labels)
    problems = {
        "These labels differ only in case": [label for label in labels if spelling_counts[label.casefold()] > 1],
        f"These labels have under {_MIN_LABEL_COUNT} facts": [
            label for label in labels if labels[label] < _MIN_LABEL_COUNT
        ],
        "These labels are numbers, so training needs --labels": list(labels) * all(map(str.isdecimal, labels)),
    }
    no_negatives = ["No pair is unrelated, so a model would find a relation everywhere. Add rows labelled NA."]
    return no_negatives * (not negative_count) + [
        f"{text}: {', '.join(names)}." for text, names in problems.items() if names
    ]
