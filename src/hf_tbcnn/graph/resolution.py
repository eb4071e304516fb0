"""Assignment of the entities of several documents to the nodes of one graph, by their ids and names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.documents import ANAPHOR, Document, Entity, get_entity_name, is_local_id, normalize_name, strip_article
from ..core.markup import repair_text
from ..text.dates import parse_date
from ..text.mentions import NUMERIC_TYPES, normalize_entity_type
from .aliases import resolve_aliases
from .name_keys import find_country, fold_name, fold_organization, fold_person, get_acronym, get_initials
from .namesakes import EntityFact, separate_namesakes

_KINDS = frozenset({"PER", "ORG", "LOC", "MISC", *NUMERIC_TYPES})
_MIN_UNATTESTED_ACRONYM, _MAX_SURNAME_CANDIDATES = 3, 50


class Node(NamedTuple):
    id: str
    name: str
    type: str | None


class Key(NamedTuple):
    """Entities with equal keys are one node, unless their facts conflict."""

    kind: str  # an entity type, or `alias`, `id`, `country` or `name`
    value: str
    document: int | None = None  # for a name that identifies an entity only within its document


@dataclass
class _Occurrence:
    """An entity of one document."""

    document: int
    type: str | None
    name: str
    mention_names: list[str]
    key: Key


def resolve_entities(
    documents: Sequence[Document], facts: Iterable[EntityFact] = (), aliases: Mapping[str, str] | None = None
) -> list[list[Node]]:
    """Return the node of each entity of each document.

    Args:
        facts: those that the documents state, which tell namesakes apart.
        aliases: maps names to the name of their node. It overrides ids and every rule.
    """
    alias_names = resolve_aliases(aliases or {})
    by_document = [
        [_create_occurrence(index, document, entity, alias_names) for entity in document["entities"]]
        for index, document in enumerate(documents)
    ]
    occurrences = [occurrence for row in by_document for occurrence in row]
    _expand_acronyms(occurrences)
    _join_middle_initials(occurrences)
    _expand_surnames(by_document)
    groups = separate_namesakes([[occurrence.key for occurrence in row] for row in by_document], facts)
    members = defaultdict(list)
    for occurrence, group in zip(occurrences, (group for row in groups for group in row), strict=True):
        members[group].append(occurrence)
    id_counts: Counter[str] = Counter()
    nodes = {group: _create_node(group_members, id_counts) for group, group_members in members.items()}
    return [[nodes[group] for group in row] for row in groups]


def _create_occurrence(index: int, document: Document, entity: Entity, aliases: Mapping[str, str]) -> _Occurrence:
    name = strip_article(get_entity_name(document, entity))
    spans = (slice(mention["start"], mention["end"]) for mention in entity["mentions"] if mention["name"] != ANAPHOR)
    mention_names = list(dict.fromkeys([name, *(repair_text(document["text"][span]) for span in spans)]))
    key = _create_key(name, normalize_entity_type(entity["type"], _KINDS))
    if entity["id"] is not None and not is_local_id(entity["id"]):
        key = Key("id", entity["id"])
    if aliases:
        # A short mention, such as a surname, does not pull an entity away from its own full name.
        candidates = (name, key.value, *filter(get_acronym, mention_names))
        key = next((Key("alias", aliases[folded]) for folded in map(fold_name, candidates) if folded in aliases), key)
    return _Occurrence(index, entity["type"], name, mention_names, key)


def _create_key(name: str, kind: str) -> Key:
    if kind in NUMERIC_TYPES:
        return Key(kind, (kind == "TIME" and parse_date(name)) or normalize_name(name))
    if kind in ("LOC", "") and (country := find_country(name)):
        return Key("country", country)
    folded = {"PER": fold_person, "ORG": fold_organization}.get(kind, fold_name)(name)
    # Taggers confuse these types, and a name of several words rarely belongs to two of them.
    return Key("name" if kind in ("ORG", "LOC", "MISC") and " " in folded else kind, folded)


def _expand_acronyms(occurrences: list[_Occurrence]) -> None:
    """Join an acronym to the one name that a document gives for it, or else to the one organisation it fits."""
    attested, fitting = defaultdict(set), defaultdict(set)
    for occurrence in occurrences:
        if occurrence.key.kind in ("name", "alias"):
            for acronym in filter(None, map(get_acronym, occurrence.mention_names)):
                attested[acronym].add(occurrence.key)
            if normalize_entity_type(occurrence.type, _KINDS) == "ORG":
                for folded in (fold_name(occurrence.name), fold_name(occurrence.key.value)):
                    fitting[get_initials(folded)].add(occurrence.key)
    for occurrence in occurrences:
        if occurrence.key.kind in ("ORG", "LOC", "MISC") and (acronym := get_acronym(occurrence.name) or ""):
            is_distinctive = len(acronym) >= _MIN_UNATTESTED_ACRONYM or acronym in ("un", "eu")
            if (
                len(candidates := attested.get(acronym) or (fitting.get(acronym, set()) if is_distinctive else set()))
                == 1
            ):
                (occurrence.key,) = candidates


def _join_middle_initials(occurrences: list[_Occurrence]) -> None:
    """Join "Donald J. Trump" to "Donald Trump", unless that name also occurs with other middle names."""
    variants = defaultdict(set)
    for key in {occurrence.key for occurrence in occurrences if occurrence.key.kind == "PER"}:
        if len(words := key.value.split()) > 2:
            variants[f"{words[0]} {words[-1]}"].add(key)
    short_keys = {
        key: Key("PER", short)
        for short, (key, *others) in variants.items()
        if not others and all(len(word) == 1 for word in key.value.split()[1:-1])
    }
    for occurrence in occurrences:
        occurrence.key = short_keys.get(occurrence.key, occurrence.key)


def _expand_surnames(by_document: list[list[_Occurrence]]) -> None:
    """Join a surname to the one full name that its document has, or else clearly shares most other entities with."""
    contexts = [{each.key for each in row if each.key.kind not in NUMERIC_TYPES} for row in by_document]
    full_name_contexts: dict[Key, set[Key]] = defaultdict(set)
    by_surname, first_names = defaultdict(set), set()
    for context in contexts:
        for key in (key for key in context if key.kind == "PER" and " " in key.value):
            full_name_contexts[key] |= context
            by_surname[key.value.rpartition(" ")[2]].add(key)
            first_names.add(key.value.partition(" ")[0])
    for row, context in zip(by_document, contexts, strict=True):
        for occurrence in (each for each in row if each.key.kind == "PER" and " " not in each.key.value):
            key, candidates = occurrence.key, by_surname.get(occurrence.key.value, set())
            supports = dict.fromkeys(candidates & context, 1)
            if not supports and len(candidates) <= _MAX_SURNAME_CANDIDATES:
                supports = {each: len(full_name_contexts[each] & context - {key}) for each in candidates}
            best, second, *_ = [*sorted(supports.values(), reverse=True), 0, 0]
            if best > 0 and best >= 2 * second:
                occurrence.key = max(supports, key=supports.__getitem__)
            elif candidates or key.value in first_names:
                occurrence.key = key._replace(document=occurrence.document)


def _create_node(members: list[_Occurrence], id_counts: Counter[str]) -> Node:
    """Name a node by its most frequent full name. Namesakes get a numbered id."""
    key, counts = members[0].key, Counter(member.name for member in members)
    name = max(
        counts, key=lambda name: (" " in name and key.kind != "ORG", not name.isupper(), counts[name], -len(name))
    )
    name = key.value if key.kind in ("alias", "country") else name
    entity_type = Counter(member.type for member in members).most_common(1)[0][0]
    node_id = key.value if key.kind == "id" else ":".join(filter(None, [entity_type, normalize_name(name)]))
    id_counts[node_id] += 1
    return Node(node_id if id_counts[node_id] == 1 else f"{node_id}#{id_counts[node_id]}", name, entity_type)
