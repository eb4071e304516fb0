"""Validation of input records, and their conversion to documents."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

from ..core.documents import (
    ANAPHOR,
    NO_RELATION,
    Document,
    Entity,
    GoldFact,
    Span,
    create_document,
    create_mention,
    get_entity_key,
)
from ..core.errors import InputError, add_error_context
from .names import check_name, has_same_letters

Record = Mapping[str, Any]

MAX_CHARACTERS = 5_000_000
_NO_RELATION_NAMES = {"na", "n/a", "none", "no_relation", "no relation", "other", "unknown", "undefined"}
_ACCEPTED_FORMS = (
    'Pass a pair {"text", "h": {"pos"}, "t": {"pos"}}, a bag {"bag": [pair, ...]}, '
    'a document {"text", "entities": [{"start", "end"}]} or a DocRED record {"sents", "vertexSet"}.'
)


def to_documents(record: object) -> list[Document]:
    """Convert a record to one document, or a bag to one document per sentence."""
    documents = _parse_by_fields(record)
    if isinstance(record, Mapping) and (relations := record.get("labelled_relations")) not in (None, ""):
        for document in documents:
            document["labelled_relations"] = _parse_relation_list(relations)
    return documents


def _parse_relation_list(relations: object) -> list[str]:
    """Accept a list, or a table cell that separates relations by semicolons."""
    names = relations.split(";") if isinstance(relations, str) else relations
    if not isinstance(names, list | tuple):
        raise InputError(f"labelled_relations must be a list of relations, got {relations!r:.40}.")
    return [str(name).strip() for name in names if str(name).strip()]


def _parse_by_fields(record: object) -> list[Document]:
    if not isinstance(record, Mapping):
        raise InputError(f"cannot read a {type(record).__name__}. {_ACCEPTED_FORMS}")
    with convert_field_errors():
        if record.get("bag") is not None:
            return _parse_bag(record)
        if record.get("h") is not None or record.get("t") is not None:
            return [_parse_pair(record)]
        if "vertexSet" in record:
            return [_parse_docred(record)]
        if record.get("entities") is not None:
            return [_parse_document(record)]
    raise InputError(f"cannot read a record with the fields {list(record)}. {_ACCEPTED_FORMS}")


@contextmanager
def convert_field_errors() -> Iterator[None]:
    """Report a missing or ill-typed field of a record as an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"the field {error} is missing. {_ACCEPTED_FORMS}") from None
    except (TypeError, AttributeError, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"a field has the wrong type ({error}). {_ACCEPTED_FORMS}") from None


def create_gold_facts(head: int, tail: int, relations: Sequence[object]) -> list[GoldFact]:
    """Create a fact for each relation of a pair, except the common names of the negative class."""
    names = dict.fromkeys(str(relation).strip() for relation in relations)
    if "" in names:
        raise InputError(f'the relation is empty. Write "{NO_RELATION}" for none.')
    return [
        {"head": head, "tail": tail, "relation": name, "evidence": []}
        for name in names
        if name.lower() not in _NO_RELATION_NAMES
    ]


def validate_text(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"text must be a string, got {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Split it.")
    if "\0" in text:
        raise InputError("the text contains a NUL character. Remove it, or check the file's --encoding.")
    if not text.isascii() and text.encode(errors="replace").decode() != text:
        raise InputError("the text contains an unpaired surrogate. Repair its \\u escapes.")
    return text


def validate_span(span: Sequence[Any], size: int, unit: str = "characters") -> Span:
    if len(span) != 2 or not all(
        type(offset) is int or (isinstance(offset, Real) and offset % 1 == 0) for offset in span
    ):
        raise InputError(f"the offsets {span!r} are not two integers. Give [start, end].")
    if not 0 <= span[0] < span[1] <= size:
        raise InputError(f"the offsets {list(span)} lie outside the text. Keep 0 <= start < end <= {size} ({unit}).")
    return [int(span[0]), int(span[1])]


def _validate_index(index: Any, size: int, noun: str) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < size:
        raise InputError(f"the {noun} index must be in [0, {size}), got {index!r}.")
    return int(index)


def _to_optional_string(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _get_name(mention: Record) -> str | None:
    """Return the name unstripped, because Ign F1 compares names exactly."""
    if mention.get("anaphor"):
        return ANAPHOR
    return None if mention.get("name") is None else str(mention["name"])


def join_tokens(tokens: Sequence[str]) -> tuple[str, list[Span]]:
    if isinstance(tokens, str):
        raise InputError("the tokens are one string. Give a list of strings.")
    spans, start = [], 0
    for token in tokens:
        spans.append([start, start + len(token)])
        start += len(token) + 1
    return validate_text(" ".join(tokens)), spans


def _get_trees(record: Record) -> list[str] | None:
    trees = record.get("trees") or record.get("tree")
    return None if not trees else [validate_text(tree) for tree in ([trees] if isinstance(trees, str) else trees)]


def _locate_side(side: Record, text: str, words: list[Span] | None) -> Span:
    """Return the characters of a head or tail. Its end is inclusive if its `name` shows that."""

    def to_characters(span: Sequence[Any]) -> Span:
        if words is None:
            return validate_span(span, len(text))
        first, last = validate_span(span, len(words), "tokens")
        return [words[first][0], words[last - 1][1]]

    span, name = side["pos"], side.get("name") or None
    if name is not None and len(span) == 2 and span[1] < len(words or text):
        exclusive = "" if span[0] == span[1] else text[slice(*to_characters(span))]
        if exclusive != name and not has_same_letters(str(name), exclusive):
            inclusive = to_characters([span[0], span[1] + 1])
            if has_same_letters(str(name), text[slice(*inclusive)]):
                return inclusive
    start, end = to_characters(span)
    check_name(name, text[start:end])
    return [start, end]


def _parse_pair(record: Record) -> Document:
    text, words = (validate_text(record["text"]), None) if record.get("token") is None else join_tokens(record["token"])
    entities: list[Entity] = []
    for side in (record["h"], record["t"]):
        start, end = _locate_side(side, text, words)
        entity_id, entity_type = _to_optional_string(side.get("id")), _to_optional_string(side.get("type"))
        entities.append({"id": entity_id, "type": entity_type, "mentions": [create_mention(start, end)]})
    relations = record.get("anno_relation_list")
    if relations is None and record.get("relation") is not None:
        relations = record["relation"]
    facts = None
    if relations is not None:
        facts = create_gold_facts(0, 1, relations if isinstance(relations, list) else [relations])
    return create_document(
        text,
        entities,
        title=_to_optional_string(record.get("title")),
        words=words,
        sentences=[[0, len(text)]],
        trees=_get_trees(record),
        pairs=[[0, 1]],
        facts=facts,
    )


def _parse_bag(record: Record) -> list[Document]:
    """Give all sentences the entity ids of the first, so that they also form one bag in a dataset."""
    shared = {name: record[name] for name in ("relation", "title") if record.get(name) is not None}
    documents = [
        _parse_document(pair) if pair.get("pairs") == [[0, 1]] else _parse_pair({**shared, **pair})
        for pair in record["bag"]
    ]
    if not documents:
        raise InputError("the bag is empty. Give it at least one pair.")
    entity_ids = [get_entity_key(documents[0], entity) for entity in documents[0]["entities"]]
    for document in documents:
        for entity, entity_id in zip(document["entities"], entity_ids, strict=False):
            entity["id"] = entity_id
    return documents


def _parse_docred(record: Record) -> Document:
    text, words = join_tokens([token for tokens in record["sents"] for token in tokens])
    sentence_words, sentences, first = [], [], 0
    for tokens in record["sents"]:
        if not tokens or isinstance(tokens, str):
            raise InputError("a sentence in 'sents' is not a list of tokens. Give each at least one.")
        sentence_words.append(words[first : first + len(tokens)])
        sentences.append([words[first][0], words[first + len(tokens) - 1][1]])
        first += len(tokens)
    entities: list[Entity] = []
    for vertex in record["vertexSet"]:
        mentions = []
        for mention in vertex:
            spans = sentence_words[_validate_index(mention["sent_id"], len(sentences), "sentence")]
            first, last = validate_span(mention["pos"], len(spans), "tokens")
            mentions.append(create_mention(spans[first][0], spans[last - 1][1], _get_name(mention)))
        entities.append({"id": None, "type": _to_optional_string(vertex[0].get("type")), "mentions": mentions})
    labels = record.get("labels")
    facts = None
    if labels is not None:
        facts = [
            _create_fact(label["h"], label["t"], label["r"], label.get("evidence"), len(entities), len(sentences))
            for label in labels
        ]
    title = _to_optional_string(record.get("title"))
    return create_document(
        text, entities, title=title, words=words, sentences=sentences, trees=_get_trees(record), facts=facts
    )


def _create_fact(
    head: Any, tail: Any, relation: Any, evidence: Any, entity_count: int, sentence_count: int
) -> GoldFact:
    return {
        "head": _validate_index(head, entity_count, "entity"),
        "tail": _validate_index(tail, entity_count, "entity"),
        "relation": str(relation),
        "evidence": [_validate_index(sentence, sentence_count, "sentence") for sentence in evidence or []],
    }


def _parse_ordered_spans(record: Record, field: str) -> list[Span] | None:
    if record.get(field) is None:
        return None
    spans = [[int(span[0]), int(span[1])] for span in record[field]]
    offsets = [0, *(offset for span in spans for offset in span), len(record["text"])]
    if offsets != sorted(offsets):
        raise InputError(f"the {field} overlap or lie outside the text. Give [start, end] offsets in order.")
    return spans


def _parse_document(record: Record) -> Document:
    """Accept `entities` as a flat list of mentions or, as in the schema, with nested `mentions`."""
    text = validate_text(record["text"])
    entities_by_id: dict[object, Entity] = {}
    flat_spans: dict[object, set[tuple[int, int]]] = {}
    for position, source in enumerate(record["entities"]):
        entity_id, entity_type = _to_optional_string(source.get("id")), source.get("type") or source.get("label")
        nested, entity_type = source.get("mentions") is not None, _to_optional_string(entity_type)
        key: object = position if nested or entity_id is None else entity_id
        if not nested and entity_id is None and not record.get("facts") and not record.get("pairs"):
            key = source["start"], source["end"]  # no index refers to it, so a repeated span is one entity
        entity = entities_by_id.setdefault(key, {"id": entity_id, "type": None, "mentions": []})
        entity["type"] = entity["type"] or entity_type
        with add_error_context(f"entity {position}"):
            for mention in source["mentions"] if nested else [source]:
                start, end = validate_span([mention["start"], mention["end"]], len(text))
                check_name(None if nested else source.get("text") or source.get("name") or None, text[start:end])
                if nested or (start, end) not in flat_spans.setdefault(key, set()):
                    flat_spans.setdefault(key, set()).add((start, end))
                    entity["mentions"].append(create_mention(start, end, _get_name(mention)))
    count, sentences = len(entities_by_id), _parse_ordered_spans(record, "sentences")
    pairs, facts = record.get("pairs"), record.get("facts")
    if facts:
        facts = [
            _create_fact(
                fact["head"], fact["tail"], fact["relation"], fact.get("evidence"), count, len(sentences or [])
            )
            for fact in facts
        ]
    return create_document(
        text,
        list(entities_by_id.values()),
        title=_to_optional_string(record.get("title")),
        words=_parse_ordered_spans(record, "words"),
        sentences=sentences,
        trees=_get_trees(record),
        pairs=pairs and [[_validate_index(pair[side], count, "entity") for side in (0, 1)] for pair in pairs],
        facts=facts,
    )
