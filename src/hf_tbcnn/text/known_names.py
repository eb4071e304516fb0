"""Lookup of the entity names that a tagger was trained on."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

from .mentions import TypedSpan

MAX_NAME_WORDS = 8


def hash_name(words: Sequence[str]) -> int:
    """A checkpoint stores hashes, so that it does not list the names of its training data."""
    return zlib.crc32(" ".join(words).encode())


class KnownNames:
    """Finds names by hash. A lower-case name matches in any letter case.

    Args:
        entries: the hash of each name's first word, the hash of the whole name, and its entity type.
    """

    def __init__(self, entries: Sequence[Sequence]) -> None:
        self._types: dict[int, dict[int, str]] = {}
        for first_hash, name_hash, entity_type in entries:
            self._types.setdefault(first_hash, {})[name_hash] = entity_type

    def add_matches(self, words: Sequence[str], spans: Sequence[TypedSpan]) -> list[TypedSpan]:
        """Return `spans` with the longest matches that overlap none of them, in text order."""
        if not self._types:
            return list(spans)
        covered = {index for span in spans for index in range(span.start, span.end)}
        matches = []
        for match in sorted(self._iter_matches(words), key=lambda match: match.start - match.end):
            if covered.isdisjoint(indices := range(match.start, match.end)):
                covered.update(indices)
                matches.append(match)
        return sorted([*spans, *matches])

    def _iter_matches(self, words: Sequence[str]) -> Iterator[TypedSpan]:
        for variant in (words, [word.lower() for word in words]):
            for start, word in enumerate(variant):
                types: Mapping[int, str] = self._types.get(hash_name([word]), {})
                for end in range(start + 1, min(start + MAX_NAME_WORDS, len(words)) + 1) if types else ():
                    if (entity_type := types.get(hash_name(variant[start:end]))) is not None:
                        yield TypedSpan(start, end, entity_type)
