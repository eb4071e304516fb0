"""Separation of entities that share a name, by the facts that can have only one value."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

_IDENTIFYING_NAMES = {
    "birth date": "P569|date of birth|birth date|born on",
    "death date": "P570|date of death|death date|died on",
    "inception": "P571|inception|date founded",
    "birthplace": "P19|place of birth|birthplace|born in",
    "death place": "P20|place of death|died in",
    "father": "P22|father",
    "mother": "P25|mother",
    "country": "P17|country",
}
_PROPERTIES = {name.casefold(): group for group, names in _IDENTIFYING_NAMES.items() for name in names.split("|")}
_CONTAINMENT = frozenset({"P17", "P131", "P150"})
_MAX_NAMESAKES = 100

_Profile = dict[str, set[Any]]
"""The keys of an entity's values, by identifying property."""


class EntityFact(NamedTuple):
    document: int
    head: int
    relation: str
    tail: int


def is_identifying(relation: str) -> bool:
    return relation.replace("_", " ").casefold() in _PROPERTIES


def separate_namesakes(keys: Sequence[Sequence[Any]], facts: Iterable[EntityFact]) -> list[list[Hashable]]:
    """Return a group for each entity of each document. Entities share one if their `Key`s are equal and facts agree.

    Once a key has several groups, an entity that fits more than one of them joins none.
    """
    profiles: dict[tuple[int, int], _Profile] = defaultdict(lambda: defaultdict(set))
    nested = set()
    for document, head, relation, tail in facts:
        if is_identifying(relation):
            profiles[document, head][_PROPERTIES[relation.replace("_", " ").casefold()]].add(keys[document][tail])
        if relation in _CONTAINMENT:
            nested.add(frozenset((keys[document][head], keys[document][tail])))

    def find_compatible(profile: _Profile, candidates: list[_Profile]) -> list[int]:
        return [index for index, other in enumerate(candidates[:_MAX_NAMESAKES]) if _agree(profile, other, nested)]

    bearers: dict[Any, list[_Profile]] = defaultdict(list)
    for (document, entity), profile in sorted(profiles.items(), key=lambda item: (-len(item[1]), item[0])):
        if (key := keys[document][entity]).kind not in ("id", "alias", "country"):
            if not (compatible := find_compatible(profile, bearers[key])):
                bearers[key].append(dict(profile))
            elif len(compatible) == 1:
                bearers[key][compatible[0]] = profile | bearers[key][compatible[0]]

    def find_group(document: int, entity: int, key: Any) -> Hashable:
        if len(bearers.get(key, ())) < 2:
            return key
        compatible = find_compatible(profiles.get((document, entity), {}), bearers[key])
        return (key, compatible[0]) if len(compatible) == 1 else (key, document, entity)

    return [[find_group(document, entity, key) for entity, key in enumerate(row)] for document, row in enumerate(keys)]


def _agree(first: _Profile, second: _Profile, nested: set[frozenset]) -> bool:
    """Return whether each shared property has a pair of values that may be the same."""
    return all(
        any(_may_coincide(*values, nested) for values in product(first[name], second[name]))
        for name in first.keys() & second.keys()
    )


def _may_coincide(first: Any, second: Any, nested: set[frozenset]) -> bool:
    """A year holds its days, and a country or a region may hold a town. A date without a year tells nothing."""
    if first.kind == second.kind == "TIME":
        shorter, longer = sorted((first.value, second.value), key=len)
        return longer.startswith(shorter) or not (shorter[:4].isdecimal() and longer[:4].isdecimal())
    is_country_and_place = (first.kind == "country") != (second.kind == "country")
    return first == second or is_country_and_place or frozenset((first, second)) in nested
