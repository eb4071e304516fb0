"""The settings that writers take."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from ..core.documents import Document

DEFAULT_BASE_IRI = "http://example.org/"


class WriterOptions(NamedTuple):
    format_trees: Callable[[Sequence[Document]], list[dict[tuple[int, int], str]]]
    relation_names: Mapping[str, str]  # of all the model's relations
    base_iri: str = DEFAULT_BASE_IRI

    @classmethod
    def from_pipeline(cls, extractor: Any, base_iri: str = DEFAULT_BASE_IRI) -> Self:
        config = extractor.model.config
        names = {label: (config.relation_names or {}).get(label, label) for label in config.labels[1:]}
        return cls(extractor.processor.format_trees, names, base_iri)
