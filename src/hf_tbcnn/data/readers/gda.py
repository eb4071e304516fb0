"""GDA's directories of three files."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...core.documents import Document
from ...core.errors import InputError, add_error_context
from ...records.validation import validate_text
from ..text_files import format_location, read_numbered_lines
from .entries import Entry, Source
from .pubtator import create_linked_document, join_passages, parse_annotation, parse_concept_id
from .tables import read_rows, require_valid_row

TEXT_FILE = "abstracts.txt"


def is_gda_directory(path: Path) -> bool:
    return (path / TEXT_FILE).is_file() and (path / "anns.txt").is_file()


def is_gda(source: Source) -> bool:
    return is_gda_directory(Path(source.path))


def read_gda(source: Source) -> Iterator[Entry]:
    """Yield an entry per abstract, with its line number in `TEXT_FILE`."""
    directory = Path(source.path)
    mentions, triples = defaultdict(list), defaultdict(list)
    for number, line in read_numbered_lines(directory / "anns.txt"):
        if line.strip():
            fields = [field.strip() for field in line.split("\t")]
            mentions[fields[0]].append((number, fields))
    labels, columns = directory / "labels.csv", {"pmid", "geneid", "diseaseid"}
    for number, cells in (
        read_rows(read_numbered_lines(labels), {}, columns.issubset, "pmid, geneId, diseaseId")
        if labels.exists()
        else ()
    ):
        with add_error_context(format_location(labels, number)):
            row = require_valid_row(cells)
        if row.get("relation", "1") != "0":
            triples[row["pmid"]].append((row["geneid"], "GDA", parse_concept_id(row["diseaseid"])))

    def parse_abstract(title: str, passages: list[str]) -> list[Document]:
        text, annotations = join_passages(passages, [fields for _, fields in mentions[title]]), []
        for number, fields in mentions[title]:
            with add_error_context(format_location("anns.txt", number)):
                annotations.append(parse_annotation(fields, text))
        document = create_linked_document(title, validate_text(text), annotations, triples[title], ("Gene", "Disease"))
        return [document if labels.exists() else {**document, "facts": None}]

    abstracts: dict[str, tuple[int, list[str]]] = {}
    passages: list[str] = []
    for number, line in read_numbered_lines(directory / TEXT_FILE):
        if line.strip().isdecimal():
            abstracts[line.strip()] = number, (passages := [])
        elif line.strip():
            passages.append(line.rstrip("\r\n"))
    if orphans := (set(mentions) | set(triples)) - set(abstracts):
        raise InputError(f"{directory}: abstracts.txt lacks {min(orphans)!r}, which the other files name. Add it.")
    return (Entry(number, partial(parse_abstract, title, parts)) for title, (number, parts) in abstracts.items())
