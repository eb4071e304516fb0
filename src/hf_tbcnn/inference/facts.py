"""The public form of a fact."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from ..core.documents import ANAPHOR, Document, Mention, get_entity_key, get_entity_name, is_local_id, strip_article
from ..core.errors import InputError
from ..text.dates import DATE_TYPES, parse_date
from ..text.mentions import normalize_entity_type
from .scoring import RelationPrediction

Fact = dict[str, Any]


def create_relation_mask(config: Any, relations: Collection[str] | None = None) -> np.ndarray:
    """Return the mask of labels that can become facts. `relations` holds labels or readable names, in any case."""
    names = config.relation_names or {}
    mask = np.arange(config.num_labels) > 0
    if relations is None:
        return mask
    aliases = [{label.casefold(), names.get(label, label).casefold()} for label in config.labels]
    requested = {relation.casefold() for relation in ([relations] if isinstance(relations, str) else relations)}
    if unknown := requested.difference(*aliases):
        examples = ", ".join(names.get(label, label) for label in config.labels[1:6])
        raise InputError(
            f"the model has no relation {sorted(unknown)}. `hf-tbcnn relations` lists them: {examples}, ..."
        )
    return mask & [bool(label_aliases & requested) for label_aliases in aliases]


def filter_by_types(
    predictions: Iterable[RelationPrediction], documents: Sequence[Document], config: Any
) -> Iterator[RelationPrediction]:
    """Keep the predictions that `config.relation_types` allows. A missing or unlisted entity type excludes none."""
    constraints = {config.label2id.get(label): pairs for label, pairs in (config.relation_types or {}).items()}
    known_types = set(" ".join(map(" ".join, constraints.values())).split())
    for prediction in predictions:
        if prediction.relation in constraints:
            entities = documents[prediction.document]["entities"]
            types = [
                normalize_entity_type(entities[index]["type"], known_types)
                for index in (prediction.head, prediction.tail)
            ]
            if known_types.issuperset(types) and " ".join(types) not in constraints[prediction.relation]:
                continue
        yield prediction


class FactFormatter:
    """Converts predictions to facts.

    Args:
        document_names: identifies each document in the evidence.
        entities: the public form of each document's entities. By default, that of `format_entities`.
    """

    def __init__(
        self,
        config: Any,
        documents: Sequence[Document],
        document_names: Sequence[str | int],
        entities: Sequence[list[dict[str, Any]]] | None = None,
    ) -> None:
        self._labels, self._relation_names = config.labels, config.relation_names or {}
        self._documents, self._document_names = documents, document_names
        self._get_entities = cache(
            lambda index: format_entities(documents[index]) if entities is None else entities[index]
        )
        self._get_mentions = cache(self._index_mentions)

    def find_mentions(self, entity_id: str, document: int, start: int, end: int) -> list[dict[str, Any]]:
        """Return an entity's mentions that start in a span of a document."""
        mentions, key = self._get_mentions(document).get(entity_id, []), itemgetter("start")
        return mentions[bisect_left(mentions, start, key=key) : bisect_left(mentions, end, key=key)]

    def _index_mentions(self, document: int) -> dict[str, list[dict[str, Any]]]:
        mentions: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for entity in self._get_entities(document):
            mentions[entity["id"]] += entity["mentions"]
        return {entity_id: sorted(spans, key=itemgetter("start")) for entity_id, spans in mentions.items()}

    def _format_entity(self, prediction: RelationPrediction, index: int) -> dict[str, Any]:
        """List only the mentions in the passage, so that the output grows linearly with the text."""
        entity = self._get_entities(prediction.document)[index]
        mentions = self.find_mentions(entity["id"], prediction.document, *prediction.passage)
        return {**entity, "mentions": mentions or entity["mentions"][:1]}  # a mention may start with a space

    def __call__(self, prediction: RelationPrediction) -> Fact:
        relation = self._labels[prediction.relation]
        return {
            "head": self._format_entity(prediction, prediction.head),
            "tail": self._format_entity(prediction, prediction.tail),
            "relation": relation,
            "label": self._relation_names.get(relation, relation),
            "score": prediction.score,
            "evidence": [
                {
                    "document": self._document_names[document],
                    "text": self._documents[document]["text"][start:end],
                    "start": start,
                    "end": end,
                    "weight": weight,
                }
                for document, _, start, end, weight in prediction.evidence
            ],
            "bridges": [self._format_entity(prediction, bridge) for bridge in prediction.bridges],
        }


def format_entities(document: Document) -> list[dict[str, Any]]:
    """Return the public form of each entity. A missing id is derived from type and name, with a suffix if repeated."""
    counts: Counter[str] = Counter()
    entities = []
    for entity in document["entities"]:
        key = get_entity_key(document, entity)
        counts[key] += 1
        entity_id = key if entity["id"] is not None or counts[key] == 1 else f"{key}#{counts[key]}"
        text, mentions = get_entity_name(document, entity), list(map(format_mention, entity["mentions"]))
        entities.append(
            {**describe_entity(entity_id, strip_article(text), entity["type"]), "text": text, "mentions": mentions}
        )
    return entities


def describe_entity(entity_id: str, name: str, entity_type: str | None) -> dict[str, Any]:
    """Return the fields that are the same wherever an entity occurs. A date that has a year also gets a `value`."""
    fields = {"id": entity_id, "name": name, "type": entity_type}
    value = parse_date(name) if (entity_type or "").upper() in DATE_TYPES else None
    return fields if value is None else {**fields, "value": value}


def unify_names(entities: Iterable[dict[str, Any]], names: dict[str, str]) -> None:
    """Give each entity the name that its id first had. `names` holds those of the output so far."""
    for entity in entities:
        if not is_local_id(entity["id"]):
            entity["name"] = names.setdefault(entity["id"], entity["name"])


def iter_entities(fact: Fact) -> Iterator[dict[str, Any]]:
    return iter((fact["head"], fact["tail"], *fact["bridges"]))


def format_mention(mention: Mention) -> dict[str, Any]:
    offsets = {"start": mention["start"], "end": mention["end"]}
    return {**offsets, "anaphor": True} if mention["name"] == ANAPHOR else offsets
