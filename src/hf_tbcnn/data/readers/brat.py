"""brat standoff annotations: a `.ann` file beside each `.txt` file."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...core.documents import Document
from ...core.errors import InputError, add_error_context
from ...records.spans import DocumentBuilder, get_referenced_entity
from ..text_files import format_location, read_lines
from .entries import Entry, Source

_MENTION = re.compile(r"(T\S+)\t(\S+) (\d{1,9}) (\d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")
_RELATION = re.compile(r"R\S+\t(\S+) \S+:(\S+) \S+:(\S+)\s*")


def find_annotation_files(path: Path) -> list[Path]:
    return sorted(path.rglob("*.ann")) if path.is_dir() else [path] if path.suffix == ".ann" else []


def get_text_path(annotation_path: Path) -> Path:
    return annotation_path.with_suffix(".txt")


def is_brat(source: Source) -> bool:
    return bool(find_annotation_files(Path(source.path)))


def read_brat(source: Source) -> Iterator[Entry]:
    return (Entry(0, partial(_parse_file, path)) for path in find_annotation_files(Path(source.path)))


def _parse_file(path: Path) -> list[Document]:
    """Read mentions and relations. A discontinuous mention spans all its fragments."""
    text = "".join(read_lines(get_text_path(path)))
    lines = [(number, line.rstrip("\r\n")) for number, line in enumerate(read_lines(path), 1) if line[0] in "TR"]
    mentions = [match for _, line in lines if (match := _MENTION.fullmatch(line))]
    if not all(
        text.startswith(match[5][:1], int(match[3]))
        and (";" in match[4] or text[int(match[3]) : int(match[4])] == match[5])
        for match in mentions
    ):
        text = text.replace("\r\n", "\n")  # the line ends were converted after annotation
    builder, indices = DocumentBuilder(text), {}
    for number, line in sorted(lines, key=lambda item: item[1][0] == "R"):
        with add_error_context(format_location(path.name, number)):
            if match := _MENTION.fullmatch(line):
                span = [int(match[3]), int(match[4].split()[-1])]
                indices[match[1]] = builder.add_mention(span, match[2], None if ";" in match[4] else match[5])
            elif match := _RELATION.fullmatch(line):
                head, tail = (get_referenced_entity(indices, reference) for reference in match.group(2, 3))
                builder.add_fact(head, match[1], tail)
            else:
                raise InputError("not a brat mention or relation. Separate its id, fields and text by tabs.")
    return [builder.build_document(path.stem)]
