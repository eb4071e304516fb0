"""SemEval-2010 Task 8: a numbered, quoted sentence, then its label and a comment."""

import re
from collections.abc import Iterator
from functools import partial

from ...records.flat import parse_record
from .entries import Entry, Source, create_error_entry

_SENTENCE = re.compile(r'(\d+)\s+"(.*<e[12]>.*)"\s*')


def is_semeval(source: Source) -> bool:
    return bool(_SENTENCE.fullmatch(source.first_line))


def read_semeval(source: Source) -> Iterator[Entry]:
    """The head is always e1, and a label keeps its direction, as in `Cause-Effect(e2,e1)`."""
    start = 0
    row: dict[str, str] = {}
    for line_number, line in source.read_lines():
        if match := _SENTENCE.fullmatch(line):
            if row:
                yield Entry(start, partial(parse_record, row))
            start, row = line_number, {"title": match[1], "text": match[2]}
        elif line.strip() and not line.startswith("Comment"):
            if "relation" in row or "<e" in line:
                yield create_error_entry(
                    line_number, 'not a sentence. Write NUMBER, a tab and "TEXT" with <e1> and <e2>.'
                )
            row.setdefault("relation", line.strip())
    yield Entry(start, partial(parse_record, row))
