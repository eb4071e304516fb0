"""Independent inputs of the processor and the pipeline, as documents."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..core.documents import Document
from ..core.errors import InputError, add_error_context
from ..records.flat import parse_record

CHUNK_CHARACTERS = 300_000


class Inputs(NamedTuple):
    """Documents, and the index of the input that each came from. Only a bag input has several documents."""

    documents: list[Document]
    input_indices: list[int]

    @classmethod
    def from_records(cls, records: Iterable[Any], first_index: int = 0, allow_plain_text: bool = False) -> "Inputs":
        """Parse records. `first_index` is the index of the first in error messages."""
        inputs = cls([], [])
        for index, record in enumerate(records):
            with add_error_context(f"input {first_index + index}"):
                documents = parse_record(record)
                if documents[0]["entities"] is None and not allow_plain_text:
                    raise InputError("the text has no entities. Give them, or use the pipeline, which finds them.")
            inputs.documents.extend(documents)
            inputs.input_indices.extend([index] * len(documents))
        return inputs

    def get_bag_key(self, document_index: int, document: Document, head: int, tail: int) -> tuple[int, int, int]:
        return self.input_indices[document_index], head, tail

    def get_document_names(self, first_index: int = 0) -> list[str | int]:
        """Return each document's title, or else its position in its bag, or else the index of its input."""
        sizes = Counter(self.input_indices)
        return [
            document["title"]
            or (
                index - bisect_left(self.input_indices, input_index)
                if sizes[input_index] > 1
                else first_index + input_index
            )
            for index, (document, input_index) in enumerate(zip(self.documents, self.input_indices, strict=True))
        ]


def is_single_input(inputs: Any) -> bool:
    return isinstance(inputs, str | Mapping) or not (isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__"))


def iter_records(inputs: Any) -> Iterator[Any]:
    """Iterate over a pandas `DataFrame` or `Series`, an iterable, or a map-style dataset such as `KeyDataset`."""
    if hasattr(inputs, "iloc"):
        values = inputs.astype(object).where(inputs.notna(), None)
        return map(_to_builtin, values.to_dict("records") if inputs.ndim == 2 else values)
    return iter(inputs) if isinstance(inputs, Iterable) else map(inputs.__getitem__, range(len(inputs)))


def iter_chunks(records: Iterable[Any], chunk_size: int | None = None) -> Iterator[list[Any]]:
    """Yield lists of `chunk_size` records or, by default, of about `CHUNK_CHARACTERS` characters."""
    chunk, character_count = [], 0
    for record in records:
        chunk.append(record)
        text = record.get("text") if isinstance(record, Mapping) else record
        character_count += 100 + (len(text) if isinstance(text, str) else 1000)
        if len(chunk) == chunk_size or (chunk_size is None and character_count >= CHUNK_CHARACTERS):
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk


def _to_builtin(value: Any) -> Any:
    """Convert nested NumPy arrays and scalars, which pandas uses for list cells."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _to_builtin(item) for key, item in value.items()}
    return list(map(_to_builtin, value)) if isinstance(value, list) else value
