"""Documents built from the spans and relations of an annotation tool's record."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from ..core.documents import Document, Entity, GoldFact, Span, create_document, create_mention
from ..core.errors import InputError
from .names import check_name
from .validation import Record, convert_field_errors, create_gold_facts, join_tokens, validate_span, validate_text


class DocumentBuilder:
    """Collects a text's entities and facts. If `text` is a list of tokens, offsets count tokens."""

    def __init__(self, text: str | Sequence[str]) -> None:
        self._words: list[Span] | None
        self.text, self._words = (validate_text(text), None) if isinstance(text, str) else join_tokens(text)
        self._entities: list[Entity] = []
        self._facts: list[GoldFact] = []
        self._indices: dict[Hashable, int] = {}

    def add_mention(
        self, span: Sequence[Any], entity_type: str | None = None, name: str | None = None, entity_id: str | None = None
    ) -> int:
        """Return the index of the entity that has `entity_id`, or else this span. The end of `span` is exclusive."""
        start, end = self._to_characters(span)
        check_name(name, self.text[start:end])
        index = self._indices.setdefault(entity_id or (start, end), len(self._entities))
        if index == len(self._entities):
            self._entities.append({"id": entity_id, "type": None, "mentions": []})
        entity, mention = self._entities[index], create_mention(start, end)
        entity["type"] = entity["type"] or entity_type
        if mention not in entity["mentions"]:
            entity["mentions"].append(mention)
        return index

    def add_fact(self, head: int, relation: object, tail: int) -> None:
        self._facts += create_gold_facts(head, tail, [relation])

    def build_document(self, title: object = None, is_labelled: bool = True) -> Document:
        sentences = None if self._words is None else [[0, len(self.text)]]
        title, facts = None if title is None else str(title), self._facts if is_labelled else None
        return create_document(
            self.text, self._entities, title=title, words=self._words, sentences=sentences, facts=facts
        )

    def _to_characters(self, span: Sequence[Any]) -> Span:
        if self._words is not None:
            first, last = validate_span(span, len(self._words), "tokens")
            return [self._words[first][0], self._words[last - 1][1]]
        start, end = validate_span(span, len(self.text))
        selected = self.text[start:end]
        return [end - len(selected.lstrip()), start + len(selected.rstrip())] if selected.strip() else [start, end]


def get_referenced_entity(indices: Mapping[Any, int], reference: object) -> int:
    if reference not in indices:
        raise InputError(
            f"a relation refers to the entity {reference!r}, which is not annotated. Add it, or remove the relation."
        )
    return indices[reference]


def _get_first(fields: Record, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _build_unreviewed(builder: DocumentBuilder) -> Document:
    """A task that was skipped or rejected is labelled for no relation, so that its pairs are not negatives."""
    return {**builder.build_document(), "facts": [], "labelled_relations": []}


def _parse_label_studio(record: Record) -> Document:
    """Use the ground truth annotation, or else the last one that was not cancelled."""
    texts = [value for value in record["data"].values() if isinstance(value, str)]
    builder = DocumentBuilder(record["data"].get("text") or max(texts, key=len, default=""))
    annotations = [annotation for annotation in record["annotations"] if not annotation.get("was_cancelled")]
    if not annotations:
        return _build_unreviewed(builder)
    results = max(reversed(annotations), key=lambda annotation: bool(annotation.get("ground_truth")))["result"]
    indices = {
        result["id"]: builder.add_mention(
            [value["start"], value["end"]], next(iter(value["labels"]), None), value.get("text")
        )
        for result in results
        if result["type"] == "labels" and (value := result["value"])
    }
    for result in (result for result in results if result["type"] == "relation"):
        source, target = (get_referenced_entity(indices, result[side]) for side in ("from_id", "to_id"))
        pairs = {"left": [(target, source)], "bi": [(source, target), (target, source)]}
        for head, tail in pairs.get(result.get("direction"), [(source, target)]):
            for relation in result.get("labels") or ["related"]:
                builder.add_fact(head, relation, tail)
    return builder.build_document()


def _parse_prodigy(record: Record) -> Document:
    builder = DocumentBuilder(record["text"])

    def add_span(span: Record) -> int:
        return builder.add_mention([span["start"], span["end"]], span.get("label"), span.get("text"))

    for span in record["spans"]:
        add_span(span)
    if record.get("answer") not in (None, "accept"):
        return _build_unreviewed(builder)
    for relation in record.get("relations") or []:
        builder.add_fact(add_span(relation["head_span"]), relation["label"], add_span(relation["child_span"]))
    return builder.build_document(is_labelled=record.get("relations") is not None)


def _parse_entity_list(record: Record) -> Document:
    """Parse doccano's export, in which relations give entity ids, or SpERT's, in which they give list indices."""
    builder, by_position, by_id = DocumentBuilder(_get_first(record, "text", "tokens")), {}, {}
    for position, entity in enumerate(record["entities"]):
        span = [_get_first(entity, "start_offset", "start"), _get_first(entity, "end_offset", "end")]
        index = builder.add_mention(span, _get_first(entity, "label", "type"), _get_first(entity, "text", "name"))
        by_position[position] = by_id[entity.get("id")] = index
    for relation in record.get("relations") or []:
        references = _get_first(relation, "from_id", "head"), _get_first(relation, "to_id", "tail")
        indices = by_id if "from_id" in relation or isinstance(references[0], str) else by_position
        head, tail = (get_referenced_entity(indices, reference) for reference in references)
        builder.add_fact(head, _get_first(relation, "type", "label", "relation") or "", tail)
    return builder.build_document(record.get("title"), record.get("relations") is not None)


def _parse_rebel(record: Record) -> Document:
    builder = DocumentBuilder(record["text"])

    def add_entity(entity: Record) -> int:
        return builder.add_mention(entity["boundaries"], None, entity.get("surfaceform"), entity.get("uri"))

    for entity in record.get("entities") or []:
        add_entity(entity)
    for triple in record["triples"]:
        relation = _get_first(triple["predicate"], "uri", "surfaceform")
        builder.add_fact(add_entity(triple["subject"]), relation, add_entity(triple["object"]))
    return builder.build_document(record.get("title"))


def _parse_glirel(record: Record) -> Document:
    """Token ranges include their end."""
    builder = DocumentBuilder(record["tokenized_text"])
    for start, last, entity_type, *name in record["ner"]:
        builder.add_mention([start, last + 1], entity_type, *name[:1])
    for relation in record.get("relations") or []:
        head, tail = (
            builder.add_mention([side["position"][0], side["position"][-1] + 1], side.get("type"), side.get("mention"))
            for side in (relation["head"], relation["tail"])
        )
        builder.add_fact(head, relation["relation_text"], tail)
    return builder.build_document(is_labelled=record.get("relations") is not None)


def _parse_spo(record: Record) -> Document:
    builder = DocumentBuilder(record["text"])
    for triple in record["spo"]:
        head, tail = (
            builder.add_mention(triple[side]["position"], None, triple[side].get("name")) for side in ("head", "tail")
        )
        builder.add_fact(head, triple["relation"], tail)
    return builder.build_document()


# Each format is recognised by the fields that only it has.
_PARSERS: list[tuple[set[str], Callable[[Record], Document]]] = [
    ({"data", "annotations"}, _parse_label_studio),
    ({"text", "spans"}, _parse_prodigy),
    ({"text", "triples"}, _parse_rebel),
    ({"tokenized_text", "ner"}, _parse_glirel),
    ({"text", "spo"}, _parse_spo),
    ({"entities", "relations"}, _parse_entity_list),
    ({"entities", "tokens"}, _parse_entity_list),
]
_MARKER_FIELDS = frozenset({"annotations", "spans", "triples", "ner", "spo", "entities"})


def parse_span_record(record: Record) -> Document | None:
    """Parse a record of an annotation tool or a span-based corpus. Return None for any other record."""
    if _MARKER_FIELDS.isdisjoint(record) or record.get("h") is not None or record.get("facts") is not None:
        return None
    fields = {name for name, value in record.items() if isinstance(value, list | Mapping)}
    fields |= {"text"} if isinstance(record.get("text"), str) else set()
    if not record.get("spans") and "answer" not in record:  # a Prodigy task before annotation is plain text
        fields.discard("spans")
    if "text" in fields:
        fields.discard("tokens")
    with convert_field_errors():
        if "entities" in fields and any("start_offset" in entity for entity in record["entities"][:1]):
            return _parse_entity_list(record)
        return next((parse(record) for required, parse in _PARSERS if required <= fields), None)
