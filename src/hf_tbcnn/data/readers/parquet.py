"""Parquet files."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet"]

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from ...records.flat import parse_record
from .entries import Entry, Source


def is_parquet(source: Source) -> bool:
    return source.suffix == ".parquet"


def _read_class_names(schema: Any) -> dict[str, dict[int, str]]:
    """Return the names of each `ClassLabel` column, which `datasets` stores in the metadata."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        column: dict(enumerate(feature["names"]))
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def read_parquet(source: Source) -> Iterator[Entry]:
    try:
        file = pq.ParquetFile(source.path)
        class_names = _read_class_names(file.schema_arrow)
        for row in (row for batch in file.iter_batches(1000) for row in batch.to_pylist()):
            row.update({column: names.get(row[column]) for column, names in class_names.items() if column in row})
            yield Entry(0, partial(parse_record, row, source.column_mapping))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source.path}: not a readable Parquet file ({error}). Export it again.") from None
