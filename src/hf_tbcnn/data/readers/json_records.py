"""Files of JSON records: one per line, or one array."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...core.documents import Document
from ...records.flat import parse_record
from ...records.validation import convert_field_errors
from ..text_files import JSON_ERRORS, format_json_error
from .entries import Entry, Source, create_error_entry

SUFFIXES = (".json", ".jsonl", ".ndjson")
BLOCK_SIZE = 1 << 20
"""The number of characters read at a time, because a whole corpus may be on one line."""

_JSON_START = re.compile(r'\s*(\[\s*)?(\{\s*("(?:[^"\\]|\\.)*"\s*:|$)|$)|\s*\[\s*\]\s*$')
_SEPARATOR = re.compile(r"[\s,]*")


def is_json(source: Source) -> bool:
    return source.suffix in SUFFIXES or bool(_JSON_START.match(source.first_line))


def read_json(source: Source) -> Iterator[Entry]:
    first_line = source.first_line.strip()
    return _read_values(source) if first_line.startswith("[") or first_line == "{" else _read_lines(source)


def _read_lines(source: Source) -> Iterator[Entry]:
    for line_number, line in source.read_lines():
        if line.strip():
            try:
                yield from _create_entries(line_number, json.loads(line), source)
            except JSON_ERRORS as error:
                yield create_error_entry(line_number, format_json_error(error))


def _read_values(source: Source) -> Iterator[Entry]:
    """Read an array, or consecutive indented objects, one value at a time. This gives each value's line number."""
    text, line_number = source.sample, 1
    opening = re.match(r"\s*\[", text)
    decoder, column_offset, start, end = json.JSONDecoder(), 0, 0, opening.end() if opening else 0
    while True:
        previous_start, start = start, _SEPARATOR.match(text, end).end()  # type: ignore[union-attr]
        line_number += text.count("\n", previous_start, start)
        try:
            record, end = decoder.raw_decode(text, start)
        except JSON_ERRORS as error:
            if block := source.file.read(max(BLOCK_SIZE, len(text) - start)):
                line_start = text.rfind("\n", 0, start) + 1
                column_offset = start - line_start + (0 if line_start else column_offset)
                text, start, end = text[start:] + block, 0, 0
                continue
            if text[start:].strip() == ("]" if opening else ""):
                return
            if opening and text.startswith("]", start):
                yield create_error_entry(
                    line_number, "there is data after the array's end. Put all records in one array."
                )
            else:
                line_number += text.count("\n", start, getattr(error, "pos", start))
                yield create_error_entry(line_number, format_json_error(error, column_offset))
            return
        yield from _create_entries(line_number, record, source)


def _create_entries(line_number: int, value: Any, source: Source) -> list[Entry]:
    """A value is one record, unless it is FewRel's mapping from each relation to its rows."""
    first = next(iter(value.values()), None) if isinstance(value, dict) else None
    is_fewrel = isinstance(first, list) and first and isinstance(first[0], dict) and isinstance(first[0].get("h"), list)
    if is_fewrel and all(isinstance(rows, list) for rows in value.values()):
        return [Entry(line_number, partial(_parse_fewrel, row, name)) for name, rows in value.items() for row in rows]
    return [Entry(line_number, partial(parse_record, value, source.column_mapping))]


def _parse_fewrel(row: Any, relation: str) -> list[Document]:
    """A side is its name, its id and the token indices of each occurrence."""
    with convert_field_errors():
        sides = {side: {"pos": [row[side][2][0][0], row[side][2][0][-1] + 1]} for side in "ht"}
        return parse_record({"token": row["tokens"], "relation": relation, **sides})
