"""The unit that writers take."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..core.documents import Document

Fact = dict[str, Any]


class ExtractionResult(NamedTuple):
    """One record and its facts or, after merging, all of them. Each document has a distinct title."""

    documents: list[Document]
    entities: list[list[dict[str, Any]]]  # per document, with the ids and names that the facts use
    facts: list[Fact]


def iter_facts(results: Iterable[ExtractionResult]) -> Iterator[Fact]:
    return (fact for result in results for fact in result.facts)
