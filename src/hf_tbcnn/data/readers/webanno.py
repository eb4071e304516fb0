"""WebAnno TSV 3, which INCEpTION exports."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...core.documents import Document
from ...core.errors import add_error_context
from ...records.spans import DocumentBuilder, get_referenced_entity
from ...records.validation import convert_field_errors
from .entries import Entry, Source

_SYNTAX_LAYERS = re.compile(r"\.(POS|Lemma|Dependency|MorphologicalFeatures|Chunk|SurfaceForm)$")
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[([\d_]+)\])?")
_FIRST_LAYER_COLUMN = 3


class _Layer(NamedTuple):
    kind: str  # SP for spans, CH for chains, RL for relations
    name: str
    columns: range
    base: str  # the span layer of a relation layer


class _Token(NamedTuple):
    line_number: int
    start: int
    end: int
    cells: list[str]


def is_webanno(source: Source) -> bool:
    return source.first_line.startswith("#FORMAT=WebAnno TSV 3")


def read_webanno(source: Source) -> Iterator[Entry]:
    yield Entry(1, partial(_parse_file, [(number, line.rstrip("\r\n")) for number, line in source.read_lines()]))


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), value)


def _parse_layers(lines: list[tuple[int, str]]) -> list[_Layer]:
    layers, column = [], _FIRST_LAYER_COLUMN
    for header in (line for _, line in lines if line.startswith("#T_")):
        name, *features = header[6:].split("|")
        columns = range(column, column := column + max(1, len(features)))
        layers.append(_Layer(header[3:5], name, columns, "".join(features[-1:]).removeprefix("BT_")))
    return [layer for layer in layers if not _SYNTAX_LAYERS.search(layer.name)]


def _parse_tokens(lines: list[tuple[int, str]]) -> tuple[str, list[_Token]]:
    """Rebuild the text from the tokens, because the file's offsets count UTF-16 code units."""
    parts, tokens, length, previous_end, shift = [], [], 0, 0, 0
    for number, line in lines:
        if line.strip() and not line.startswith("#"):
            with add_error_context(f"at line {number}"), convert_field_errors():
                cells = line.split("\t")
                (start, end), word = map(int, cells[1].split("-")), _unescape(cells[2])
            if "." not in cells[0]:  # otherwise it is part of the previous token
                parts.append(" " * min(start - previous_end, 2) + word)
                length, previous_end = length + len(parts[-1]), end
                shift = length - len(word) - start
            tokens.append(_Token(number, start + shift, start + shift + len(word), cells))
    return "".join(parts), tokens


def _parse_cell(cell: str) -> list[tuple[str, str]]:
    """Return the value and the disambiguation id of each annotation that is stacked in `cell`."""
    return [] if cell == "_" else _VALUE.findall(cell)


def _parse_file(lines: list[tuple[int, str]]) -> list[Document]:
    layers, (text, tokens) = _parse_layers(lines), _parse_tokens(lines)
    relation_layers = [layer for layer in layers if layer.kind == "RL"]
    bases, builder = {layer.base for layer in relation_layers}, DocumentBuilder(text)
    with convert_field_errors():
        indices = {
            layer.name: _add_spans(builder, tokens, layer)
            for layer in layers
            if layer.kind == "SP" and (layer.name in bases or not bases)
        }
        for layer in relation_layers:
            for token in tokens:
                with add_error_context(f"at line {token.line_number}"):
                    _add_relations(builder, token, layer, indices[layer.base])
    return [builder.build_document(is_labelled=bool(relation_layers))]


def _add_spans(builder: DocumentBuilder, tokens: list[_Token], layer: _Layer) -> dict[str, int]:
    """Return each span's entity by its disambiguation id, or else by its token id. Its type is its last feature."""
    spans: dict[str, tuple[int, int, str]] = {}
    for token in tokens:
        for value, span_id in _parse_cell(token.cells[layer.columns[-1]]):
            key = span_id or token.cells[0]
            spans[key] = spans.get(key, (token.start,))[0], token.end, value
    return {
        key: builder.add_mention([start, end], None if value == "*" else _unescape(value))
        for key, (start, end, value) in spans.items()
    }


def _add_relations(builder: DocumentBuilder, token: _Token, layer: _Layer, indices: dict[str, int]) -> None:
    """A relation is on its target's first token, and refers to its source as `TOKEN[SOURCE_TARGET]`."""
    sources = _parse_cell(token.cells[layer.columns[-1]])
    labels = _parse_cell(token.cells[layer.columns[0]]) if len(layer.columns) > 1 else [("*", "")] * len(sources)
    for (label, _), (source_token, span_ids) in zip(labels, sources, strict=True):
        head, tail = (
            get_referenced_entity(indices, token_id if span_id == "0" else span_id)
            for token_id, span_id in zip((source_token, token.cells[0]), (span_ids or "0_0").split("_"), strict=True)
        )
        builder.add_fact(head, "related" if label == "*" else _unescape(label), tail)
