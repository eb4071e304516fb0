"""Ragged arrays and sentences as the binary cells of a prepared dataset.

Binary cells are decoded without a Python object per number, which keeps collation fast under any `Trainer`.
"""

import hashlib
from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..core.normalization import get_word_shape
from ..core.ragged import Ragged, compute_starts, concatenate_ranges, create_records
from ..features.sentence_table import PHRASE, SentenceTable

_UNIT = np.dtype("<i4")
_WORD = np.dtype([("form_hash", "<i8"), ("piece_count", "u1"), ("shape", "u1"), ("tag", "<i2")])


def serialize_rows(fields: Sequence[Ragged]) -> list[bytes]:
    """Return one cell per row: the size of each field, the fields, and a terminator.

    The terminator is non-zero, because NumPy formatting strips trailing zero bytes.
    """
    row_count = len(fields[0])
    units = [
        Ragged(field.values.view(_UNIT), field.lengths * (field.values.itemsize // _UNIT.itemsize)) for field in fields
    ]
    header = Ragged(
        np.stack([field.lengths for field in units], 1, dtype=_UNIT).ravel(), np.full(row_count, len(units))
    )
    parts = [header, *units, Ragged(np.full(row_count, -1, _UNIT), np.ones(row_count))]
    order = np.arange(len(parts) * row_count).reshape(len(parts), row_count).T.ravel()
    rows = Ragged.concatenate(parts).take(order).merge_rows(np.full(row_count, len(parts)))
    return [rows[index].tobytes() for index in range(row_count)]


def deserialize_rows(cells: Sequence[bytes], dtypes: Sequence[np.dtype]) -> list[Ragged]:
    """Invert `serialize_rows`."""
    data = np.frombuffer(b"".join(cells), _UNIT)
    starts = compute_starts(np.fromiter(map(len, cells), np.int64, len(cells)) // _UNIT.itemsize)
    offsets, fields = starts + len(dtypes), []
    for index, dtype in enumerate(dtypes):
        sizes = data[starts + index].astype(np.int64)
        fields.append(
            Ragged(
                data.take(concatenate_ranges(offsets, sizes)).view(dtype), sizes // (dtype.itemsize // _UNIT.itemsize)
            )
        )
        offsets = offsets + sizes
    return fields


class SentenceSerializer:
    """Serialises the sentences of a table so that each is self-contained, and equal sentences give equal cells."""

    def __init__(self, table: SentenceTable) -> None:
        self._table = table
        digests = (
            hashlib.blake2b(table.pieces[form].tobytes() + bytes([shape]), digest_size=8).digest()
            for form, shape in enumerate(table.shapes.tolist())
        )
        self._form_hashes = np.frombuffer(b"".join(digests), "<i8")

    def __call__(self, table_rows: Ragged) -> list[list[bytes]]:
        """Return a list of sentence cells for each row of `table_rows`."""
        table, (sentences, inverse) = self._table, np.unique(table_rows.values, return_inverse=True)
        forms = table.words.take(sentences)
        pieces = table.pieces.take(forms.values)
        words = create_records(
            _WORD,
            form_hash=self._form_hashes[forms.values],
            piece_count=pieces.lengths,
            shape=table.shapes[forms.values],
            tag=table.tags.take(sentences).values,
        )
        contexts = Ragged(np.zeros(0, _UNIT), np.zeros(len(sentences)))
        if table.contexts is not None:
            units = table.contexts.take(sentences).values.view(_UNIT)
            contexts = Ragged(units.ravel(), forms.lengths * units.shape[1])
        cells = serialize_rows(
            [Ragged(words, forms.lengths), pieces.merge_rows(forms.lengths), table.phrases.take(sentences), contexts]
        )
        return [[cells[index] for index in row] for row in Ragged(inverse, table_rows.lengths).to_lists()]


def deserialize_sentences(cell_lists: Sequence[Sequence[bytes]], unknown_piece: int) -> tuple[SentenceTable, list[int]]:
    """Return a table of the distinct sentences and forms, and the table row of each cell."""
    indices: dict[bytes, int] = {}
    table_rows = [indices.setdefault(cell, len(indices)) for cell in chain.from_iterable(cell_lists)]
    words, pieces, phrases, contexts = deserialize_rows(list(indices), (_WORD, _UNIT, PHRASE, _UNIT))
    vectors = contexts.values.view(np.float16)
    form_hashes, word_forms = np.unique(words.values["form_hash"], return_inverse=True)
    occurrences = np.empty(len(form_hashes), np.int64)
    occurrences[word_forms] = np.arange(len(word_forms))
    form_pieces = Ragged(pieces.values, words.values["piece_count"]).take(occurrences)
    table = SentenceTable(  # `BLANK_FORM` precedes the other forms
        Ragged.concatenate([Ragged(np.array([unknown_piece], _UNIT), [1]), form_pieces]),
        np.concatenate([[get_word_shape("")], words.values["shape"][occurrences]]),
        Ragged(word_forms + 1, words.lengths),
        Ragged(words.values["tag"].astype(np.int32), words.lengths),
        phrases,
        Ragged(vectors.reshape(len(words.values), -1), words.lengths) if len(vectors) else None,
    )
    return table, table_rows
