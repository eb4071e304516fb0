"""Documents as a typed `datasets.Dataset`."""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import ClassLabel, Dataset, Features, List, Value

from ..core.documents import Document
from ..core.errors import InputError, add_error_context
from ..core.files import FilePath, hash_file
from ..core.memory import pause_garbage_collection
from ..features.inputs import iter_records
from ..records.flat import ColumnMapping, parse_record, validate_column_mapping
from .arrow_cache import create_dataset, get_cache_key
from .readers import list_source_files, read_documents
from .text_files import READ_OPTIONS, use_read_options
from .treebanks import attach_trees

_INT, _TEXT = Value("int32"), Value("string")
FEATURES = Features(
    {
        "title": _TEXT,
        "text": _TEXT,
        "words": List(List(_INT)),
        "sentences": List(List(_INT)),
        "trees": List(_TEXT),
        "entities": List({"id": _TEXT, "type": _TEXT, "mentions": List({"start": _INT, "end": _INT, "name": _TEXT})}),
        "pairs": List(List(_INT)),
        "facts": List({"head": _INT, "tail": _INT, "relation": _TEXT, "evidence": List(_INT)}),
    }
)
_PARTIAL_FEATURES = Features({**FEATURES, "labelled_relations": List(_TEXT)})
"""The features of a dataset in which some row is labelled for only some relations."""

_BATCH_SIZE, _MAX_REPORTED_ERRORS = 1000, 10


@pause_garbage_collection()
def to_dataset(data: Dataset | Iterable[Any], column_mapping: ColumnMapping | None = None) -> Dataset:
    """Convert rows of any supported form to the schema.

    Args:
        data: a `Dataset`, a `DataFrame` or an iterable of records. A dataset in the schema is returned unchanged.
        column_mapping: maps your column names to the standard ones.

    Returns:
        A dataset with `FEATURES`. It is on disk if `data` is.

    Example:
        >>> to_dataset([{"text": "Ada lived in London.", "head": "Ada", "tail": "London", "relation": "home"}]).num_rows
        1
    """
    if _has_schema(data):
        return data
    mapping = validate_column_mapping(column_mapping)
    documents = (document for _, document in enumerate_documents(data, mapping))
    return _create_schema_dataset(documents, get_cache_key(data, mapping))


@pause_garbage_collection()
def read_dataset(
    path: FilePath,
    column_mapping: ColumnMapping | None = None,
    trees: FilePath | None = None,
    *,
    encoding: str | None = None,
    input_format: str | None = None,
) -> Dataset:
    """Read a file of any supported format.

    Args:
        column_mapping: maps your column names to the standard ones.
        trees: a file with a bracketed tree for each sentence, in order.
        encoding, input_format: by default, UTF-8, and the format that the content shows.

    Returns:
        A dataset with `FEATURES`, memory-mapped from a cache that is keyed by the file's content.

    Example:
        >>> read_dataset(SAMPLE / "test.jsonl").features == FEATURES
        True
    """
    documents = _read_valid_documents(path, column_mapping)
    if trees is not None:
        documents = attach_trees(documents, trees)
    sources = list_source_files(Path(path)) + ([Path(trees)] if trees else [])
    with use_read_options(encoding, input_format):
        cache_key = None
        if all(source.is_file() for source in sources):  # a pipe can be read only once
            contents = [(source.name, hash_file(source)) for source in sources]
            cache_key = [dict(column_mapping or {}), READ_OPTIONS.get(), contents]
        dataset = _create_schema_dataset(documents, cache_key)
    if not len(dataset):
        raise InputError(f"{path} has no records. Check the path.")
    return dataset


def _read_valid_documents(path: FilePath, column_mapping: ColumnMapping | None) -> Iterator[Document]:
    """Read the whole file, then raise one error for all its invalid records."""
    errors: list[str] = []
    yield from read_documents(path, column_mapping, on_error=lambda error: errors.append(str(error)))
    if len(errors) > _MAX_REPORTED_ERRORS:
        errors[_MAX_REPORTED_ERRORS:] = [f"{len(errors):,} records are invalid. `hf-tbcnn inspect --json` lists all."]
    if errors:
        raise InputError("\n".join(errors))


def enumerate_documents(data: Any, column_mapping: ColumnMapping | None = None) -> Iterator[tuple[int, Document]]:
    """Yield each document with the index of its row in `data`. Only a bag record has several documents."""
    if _has_schema(data):
        yield from enumerate(_iter_rows(data))
        return
    features = getattr(data, "features", None) or {}
    class_labels = {name: feature for name, feature in features.items() if isinstance(feature, ClassLabel)}
    for index, row in enumerate(_iter_rows(data) if isinstance(data, Dataset) else iter_records(data)):
        for name, feature in class_labels.items():
            row[name] = None if row[name] in (None, -1) else feature.names[row[name]]
        with add_error_context(f"row {index}"):
            documents = parse_record(row, column_mapping)
            if documents[0]["entities"] is None:
                raise InputError(f"no entities among the columns {list(row)}. Map yours to head and tail.")
        yield from ((index, document) for document in documents)


def iter_documents(data: Any) -> Iterator[Document]:
    return (document for _, document in enumerate_documents(data))


def _has_schema(data: Any) -> bool:
    return isinstance(data, Dataset) and data.features in (FEATURES, _PARTIAL_FEATURES)


def _iter_rows(dataset: Dataset) -> Iterator[Any]:
    for table in dataset.with_format("arrow").iter(_BATCH_SIZE):
        yield from table.to_pylist()


def _create_schema_dataset(documents: Iterable[Document], cache_key: Any) -> Dataset:
    schema = _PARTIAL_FEATURES.arrow_schema
    batches = (pa.RecordBatch.from_pylist(list(batch), schema) for batch in batched(documents, _BATCH_SIZE))
    dataset = create_dataset(lambda: batches, _PARTIAL_FEATURES, cache_key)
    is_partial = dataset.data["labelled_relations"].null_count < len(dataset)
    return dataset if is_partial else dataset.remove_columns("labelled_relations")
