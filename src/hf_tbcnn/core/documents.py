"""The record that every reader produces and every model consumes."""

import re
from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

from .markup import repair_text

NO_RELATION = "NA"
ANAPHOR = ""
"""The `name` of a mention that does not name its entity, such as "she" or "the company"."""

Span = list[int]
"""Start and exclusive end, in characters."""


class Mention(TypedDict):
    start: int
    end: int
    name: str | None  # set only if the corpus gives a name separately from the text


class Entity(TypedDict):
    id: str | None
    type: str | None
    mentions: list[Mention]


class GoldFact(TypedDict):
    head: int
    tail: int
    relation: str
    evidence: list[int]


class Document(TypedDict):
    """A text with its entities. An NYT row is a document with one sentence and one pair."""

    title: str | None
    text: str
    words: list[Span] | None  # None: the processor splits the text
    sentences: list[Span] | None
    trees: list[str] | None  # bracketed, one per sentence
    entities: list[Entity]
    pairs: list[list[int]] | None  # the (head, tail) pairs to score; None: all
    facts: list[GoldFact] | None  # None: unlabelled
    labelled_relations: NotRequired[list[str] | None]  # the relations whose absence is a negative label; None: all
    segmentation: NotRequired[Any]  # in memory only: the `Segmentation` on which the entities were found


def create_document(
    text: str,
    entities: list[Entity],
    *,
    title: str | None = None,
    words: list[Span] | None = None,
    sentences: list[Span] | None = None,
    trees: list[str] | None = None,
    pairs: list[list[int]] | None = None,
    facts: list[GoldFact] | None = None,
) -> Document:
    return {
        "title": title,
        "text": text,
        "words": words,
        "sentences": sentences,
        "trees": trees,
        "entities": entities,
        "pairs": pairs,
        "facts": facts,
    }


def create_mention(start: int, end: int, name: str | None = None) -> Mention:
    return {"start": start, "end": end, "name": name}


def iter_mention_spans(document: Document) -> Iterator[tuple[int, int]]:
    return ((mention["start"], mention["end"]) for entity in document["entities"] for mention in entity["mentions"])


def get_mention_name(document: Document, mention: Mention) -> str:
    return mention["name"] or document["text"][mention["start"] : mention["end"]]


def get_entity_name(document: Document, entity: Entity) -> str:
    """Return the text of the longest mention that is not an anaphor, which is usually the full name."""
    mentions = [mention for mention in entity["mentions"] if mention["name"] != ANAPHOR] or entity["mentions"]
    names = (repair_text(document["text"][mention["start"] : mention["end"]]) for mention in mentions)
    return " ".join(max(names, key=len, default="").split())


def normalize_name(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split()).removeprefix("the ")


def strip_article(name: str) -> str:
    """Remove a lower-case "the". A capital one may be part of the name, as in "The Hague"."""
    return name.removeprefix("the ")


def is_local_id(entity_id: str) -> bool:
    """Return whether the id is one such as `T1`, which annotation tools reuse in each document."""
    return re.fullmatch(r"(?:[TEM]|ent|entity|span|mention)[-_]?\d+|\d{1,2}", entity_id, re.IGNORECASE) is not None


def get_entity_key(document: Document, entity: Entity) -> str:
    """Return the cross-document identifier: the entity's id, or else its type and normalised name."""
    if entity["id"] is not None:
        return entity["id"]
    name = normalize_name(get_entity_name(document, entity))
    return f"{entity['type']}:{name}" if entity["type"] else name


def describe_document(document: Document) -> str:
    return f"document {document['title'] or document['text'][:40]!r}"
