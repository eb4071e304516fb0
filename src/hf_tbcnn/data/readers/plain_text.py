"""Prose: one document per file, without entities."""

import re
from collections.abc import Iterator

from ...records.flat import create_plain_document
from .entries import Entry, Source

_STRUCTURED = re.compile(r"\A\s*<\?xml(?![^<]*<(?i:!DOCTYPE html|html))|(?m:^\S+\t\S+(?:\t\S+)*\t?\r?\n){5}")
"""XML, or the token lines of a CoNLL file."""


def is_plain_text(source: Source) -> bool:
    return source.allow_plain_text and not _STRUCTURED.search(source.sample[:4096])


def read_plain_text(source: Source) -> Iterator[Entry]:
    text = source.read_text()
    yield Entry(0, lambda: [create_plain_document(text, None)])
