"""CSV and TSV files with a header."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice

from ...core.errors import InputError
from ...records.flat import COLUMNS, find_synonyms, parse_record
from ...records.validation import MAX_CHARACTERS
from ..text_files import NumberedLines
from .entries import Entry, Source, create_error_entry

Row = dict[str, str]
_MAX_TITLE_LINES = 30
_OPEN_CELL, _TEXT_AFTER_QUOTE = re.compile(r'"(?:[^"]|"")*+'), re.compile(r'"(?:[^"]|"")*+"(?!\s*$)')


def _normalize_column_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_rows(
    lines: NumberedLines, mapping: Mapping[str, str], is_header: Callable[[set[str]], bool], expected: str
) -> Iterator[tuple[int, Row | str]]:
    """Yield each row's line number with its cells by standard column name, or with an error message.

    The header is the first line that `is_header` accepts with any common separator, so title lines may precede it.
    """
    lines = iter(lines)
    standard_names = {_normalize_column_name(user_name): name for user_name, name in mapping.items()}
    for line_number, line in islice(lines, _MAX_TITLE_LINES):  # noqa: B007
        splits = {
            separator: next(csv.reader([line[:10_000].rstrip()], delimiter=separator), []) for separator in ",\t;|"
        }
        separator = max(splits, key=lambda separator: len(splits[separator]))
        keys = list(map(_normalize_column_name, splits[separator]))
        synonyms = find_synonyms({standard_names.get(key, key) for key in keys})
        columns = [standard_names.get(key) or synonyms.get(key, key) for key in keys]
        if is_header(set(columns)):
            break
    else:
        yield 1, f"no header names the columns {expected}. Add one, or name yours with --column_mapping YOURS=OURS."
        return
    if repeated := {column for column in columns if column in COLUMNS and columns.count(column) > 1}:
        yield line_number, f"two columns are both {sorted(repeated)}. Rename one."
        return
    csv.field_size_limit(MAX_CHARACTERS)
    # Tab-separated files rarely quote, and their text may well begin with a quotation mark.
    reader = csv.reader(
        _normalize_tab_quoting(lines, separator, len(columns)), delimiter=separator, strict=True, skipinitialspace=True
    )
    while True:
        start = line_number + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield start, f"broken quoting ({error}). Close the quote, and double any quote inside a cell."
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            yield start, f"{len(cells)} cells under {len(columns)} columns. Quote any cell that holds {separator!r}."
        elif any(cell.strip() for cell in cells) and list(map(_normalize_column_name, cells[: len(keys)])) != keys:
            values = zip(columns, chain(cells, [""] * len(columns)), strict=False)
            yield start, {column: cell if column == "text" else cell.strip() for column, cell in values}


def _normalize_tab_quoting(lines: NumberedLines, separator: str, column_count: int) -> Iterator[str]:
    """Quote tab-separated cells such as `"Hi," he said`, whose first quotation mark is literal."""
    for _, line in lines:
        if separator == "\t" and '"' in line:
            cells = line.rstrip("\r\n").split("\t")
            for index, cell in enumerate(cells):
                # In a complete row, only the last cell can continue on the next line.
                is_unclosed = len(cells) == column_count > index + 1 and _OPEN_CELL.fullmatch(cell)
                if _TEXT_AFTER_QUOTE.match(cell) or (is_unclosed and line.count('"') % 2):
                    cells[index] = '"' + cell.replace('"', '""') + '"'
            line = "\t".join(cells) + "\n"
        yield line


def has_tab_header(source: Source) -> bool:
    fields = [field.strip().casefold() for field in source.first_line.split("\t") if field.strip()]
    return len(fields) > 1 and not {"text", "sentence", *map(str.casefold, source.column_mapping)}.isdisjoint(fields)


def is_table(source: Source) -> bool:
    return source.suffix in (".csv", ".tsv") or bool(source.column_mapping) or has_tab_header(source)


def read_table(source: Source) -> Iterator[Entry]:
    return read_table_lines(source.read_lines(), source.column_mapping)


def read_table_lines(lines: NumberedLines, mapping: Mapping[str, str]) -> Iterator[Entry]:
    """Labels that differ only in case or spacing take the first spelling."""
    spellings: dict[str, str] = {}
    for line, row in read_rows(lines, mapping, lambda columns: "text" in columns, "text, head, tail and relation"):
        if isinstance(row, str):
            yield create_error_entry(line, row)
            continue
        if relation := row.get("relation"):
            row["relation"] = spellings.setdefault(" ".join(relation.casefold().split()), relation)
        yield Entry(line, partial(parse_record, row))


def require_valid_row(row: Row | str) -> Row:
    if isinstance(row, str):
        raise InputError(row)
    return row
