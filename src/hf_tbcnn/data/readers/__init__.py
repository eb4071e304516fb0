"""The table of readers, and reading any supported file as documents."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ...core.documents import Document
from ...core.errors import InputError
from ...core.files import FilePath
from ...records.flat import ColumnMapping, validate_column_mapping
from ..text_files import READ_OPTIONS, format_location, open_text
from . import bioc, brat, excel, gda, json_records, lin, parquet, plain_text, pubtator, semeval, tables, webanno
from .entries import Entry, Source

ErrorHandler = Callable[[InputError], None]


class Reader(NamedTuple):
    name: str
    suffixes: tuple[str, ...]  # of the files that a directory search finds
    detect: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Entry]]


READERS = [
    Reader("gda", (), gda.is_gda, gda.read_gda),
    Reader("brat", (".ann",), brat.is_brat, brat.read_brat),
    Reader("excel", (".xlsx", ".xlsm"), excel.is_excel, excel.read_excel),
    Reader("parquet", (".parquet",), parquet.is_parquet, parquet.read_parquet),
    Reader("json", json_records.SUFFIXES, json_records.is_json, json_records.read_json),
    Reader("bioc", (".xml",), bioc.is_bioc, bioc.read_bioc),
    Reader("webanno", (".tsv",), webanno.is_webanno, webanno.read_webanno),
    Reader("semeval", (".txt",), semeval.is_semeval, semeval.read_semeval),
    Reader("pubtator", (".pubtator", ".txt"), pubtator.is_pubtator, pubtator.read_pubtator),
    Reader("lin", (".txt", ".tsv"), lin.is_lin, lin.read_lin),
    Reader("csv", (".csv", ".tsv"), tables.is_table, tables.read_table),
    Reader(
        "text",
        ("", ".txt", ".text", ".md", ".rst", ".html", ".htm"),
        plain_text.is_plain_text,
        plain_text.read_plain_text,
    ),
]
"""The first reader that detects a source reads it."""

READERS_BY_NAME = {reader.name: reader for reader in READERS}
READABLE_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}
ANNOTATED_SUFFIXES = {suffix for reader in READERS if reader.name != "text" for suffix in reader.suffixes}


def read_documents(
    path: FilePath,
    column_mapping: ColumnMapping | None = None,
    *,
    allow_plain_text: bool = False,
    on_error: ErrorHandler | None = None,
    on_format: Callable[[str], None] | None = None,
) -> Iterator[Document]:
    """Yield the documents of a file, whose format is detected from its content.

    Args:
        allow_plain_text: also accept text without entities, as documents whose `entities` is None.
        on_error: called for each invalid record, which is then skipped. By default, the error is raised.
        on_format: called with the name of the reader.
    """
    records = read_records(
        path, column_mapping, allow_plain_text=allow_plain_text, on_error=on_error, on_format=on_format
    )
    return (document for _, documents in records for document in documents)


def read_records(
    path: FilePath,
    column_mapping: ColumnMapping | None = None,
    *,
    allow_plain_text: bool = False,
    on_error: ErrorHandler | None = None,
    on_format: Callable[[str], None] | None = None,
) -> Iterator[tuple[str, list[Document]]]:
    """Like `read_documents`, but yield the location and the documents of each record. Only a bag has several."""
    for location, entry in _read_entries(path, validate_column_mapping(column_mapping), allow_plain_text, on_format):
        try:
            documents = entry.parse()
            if not allow_plain_text and documents[0]["entities"] is None:
                raise InputError(
                    "there are no entities. Name your columns with --column_mapping YOURS=head,YOURS=tail."
                )
        except InputError as error:
            if on_error is None:
                raise InputError(f"{location}: {error}") from None
            on_error(InputError(f"{location}: {error}"))
        else:
            yield location, documents


def list_source_files(path: Path) -> list[Path]:
    """Return the files that reading `path` may open."""
    if path.is_dir():
        return sorted(filter(Path.is_file, path.rglob("*")))
    return [path, *map(brat.get_text_path, brat.find_annotation_files(path))]


def _select_reader(source: Source) -> Reader:
    name = READ_OPTIONS.get().input_format
    if name is not None and name not in READERS_BY_NAME:
        raise InputError(f"input_format must be one of {list(READERS_BY_NAME)}, got {name!r}.")
    reader = READERS_BY_NAME[name] if name else next((reader for reader in READERS if reader.detect(source)), None)
    if reader is None:
        names = ", ".join(READERS_BY_NAME)
        raise InputError(
            f"{format_location(source.path, 1)}: not a known format. The formats of --input_format are {names}."
        )
    return reader


def _read_entries(
    path: FilePath, mapping: ColumnMapping, allow_plain_text: bool, on_format: Callable[[str], None] | None
) -> Iterator[tuple[str, Entry]]:
    with ExitStack() as stack:
        source = Source(path, mapping, allow_plain_text, lambda: stack.enter_context(open_text(path)))
        reader = _select_reader(source)
        if on_format is not None:
            on_format(reader.name)
        lines_path = Path(path, gda.TEXT_FILE) if Path(path).is_dir() else path
        previous_line_number, count = None, 0
        for entry in reader.read(source):
            previous_line_number, count = (
                entry.line_number,
                count + 1 if entry.line_number == previous_line_number else 1,
            )
            if entry.line_number:
                yield format_location(lines_path, entry.line_number) + (f", record {count}" if count > 1 else ""), entry
            else:
                yield str(path) if reader.name == "text" else f"{path}, row {count}", entry
