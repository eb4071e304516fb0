"""The tab-separated NYT format of Lin et al., 2016."""

from collections.abc import Iterator
from functools import partial

from ...core.documents import Document
from ...core.errors import InputError
from ...records.names import find_pair
from ...records.validation import to_documents
from .entries import Entry, Source
from .tables import has_tab_header

END_MARK = "###END###"


def is_lin(source: Source) -> bool:
    fields = source.first_line.split("\t")
    has_six_fields = len(fields) == 6 and all(map(str.strip, fields)) and not has_tab_header(source)
    names_are_in_sentence = has_six_fields and all(name.strip() in fields[5] for name in fields[2:4])
    return (
        source.first_line.rstrip().endswith(END_MARK)
        or names_are_in_sentence
        or (has_six_fields and not source.allow_plain_text)
    )


def read_lin(source: Source) -> Iterator[Entry]:
    return (Entry(line_number, partial(_parse_line, line)) for line_number, line in source.read_lines() if line.strip())


def _parse_line(line: str) -> list[Document]:
    line = line.strip().removesuffix(END_MARK).rstrip()
    fields = [field.strip() for field in line.split("\t" if "\t" in line else None, 5)]
    if len(fields) < 6:
        raise InputError(
            f"{len(fields)} fields. Give head id, tail id, head, tail, relation and sentence, between tabs."
        )
    head_id, tail_id, head, tail, relation, text = fields
    head_span, tail_span = find_pair(text, head, tail, allow_inside_word=True)
    return to_documents(
        {
            "text": text,
            "relation": relation,
            "h": {"id": head_id, "pos": head_span},
            "t": {"id": tail_id, "pos": tail_span},
        }
    )
