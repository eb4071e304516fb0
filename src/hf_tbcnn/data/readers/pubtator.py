"""PubTator files, such as CDR and BioRED."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ...core.documents import Document, Entity, GoldFact, create_document, create_mention
from ...core.errors import InputError, add_error_context
from ...records.names import is_same_name
from ...records.spans import DocumentBuilder, get_referenced_entity
from ...records.validation import validate_span, validate_text
from .entries import Entry, Source

TEXT_LINE = re.compile(r"([^|\t]+)\|([taTA])\|(.*)", re.DOTALL)
_BIORED_TYPES = {"chemicalentity", "diseaseorphenotypicfeature", "geneorgeneproduct", "sequencevariant"}
_VARIANT = re.compile(r"[a-z]?\|[A-Za-z]+\|")
_UNLINKED = {"-1", "-", ""}


class Annotation(NamedTuple):
    start: int
    end: int
    type: str
    concept_ids: list[str]


def parse_concept_id(text: str) -> str:
    return text.strip().removeprefix("MESH:")


def split_concept_ids(text: str) -> list[str]:
    """Split a composite id. In a variant's id, such as `p|SUB|K|12|R`, the bars are not separators."""
    parts = (
        piece for part in re.split("[,;]", text) for piece in ([part] if _VARIANT.match(part) else part.split("|"))
    )
    return [concept_id for concept_id in map(parse_concept_id, parts) if concept_id not in _UNLINKED]


def parse_annotation(fields: Sequence[str], text: str) -> Annotation:
    """Parse the fields of a mention line: document id, start, end, name, type and concept ids."""
    if len(fields) < 5 or not (fields[1].isdecimal() and fields[2].isdecimal()):
        raise InputError("not a mention. Give id, start, end, name, type and concept, between tabs.")
    start, end = validate_span([int(fields[1]), int(fields[2])], len(text))
    if not is_same_name(*(name.replace('"', " ") for name in (text[start:end], fields[3]))):
        raise InputError(f"the mention is {fields[3]!r}, but its offsets give {text[start:end]!r}. Correct them.")
    return Annotation(start, end, fields[4], split_concept_ids("".join(fields[5:6])))


def create_linked_document(
    title: str, text: str, annotations: list[Annotation], triples: list[tuple[str, str, str]], types: tuple[str, str]
) -> Document:
    """Pair the linked entities of the two `types`. A fact whose entity has no mention is kept, and counts as missed."""
    if not all(head and tail for head, _, tail in triples):
        raise InputError("a relation has an empty concept id. Give both ids, between tabs.")
    entities: dict[tuple[str, str], Entity] = {}

    def get_entity(entity_type: str, concept_id: str | None, name: str = "") -> Entity:
        return entities.setdefault(
            (entity_type.casefold(), concept_id or f" {name}"), {"id": concept_id, "type": entity_type, "mentions": []}
        )

    for start, end, entity_type, concept_ids in sorted(annotations):
        for concept_id in concept_ids or [None]:  # type: ignore[list-item]
            get_entity(entity_type, concept_id, text[start:end].casefold())["mentions"].append(
                create_mention(start, end)
            )
    for head, _, tail in triples:
        get_entity(types[0], head)
        get_entity(types[1], tail)
    indices = {key: number for number, key in enumerate(entities)}
    heads, tails = (
        {key[1]: number for key, number in indices.items() if key[0] == entity_type.casefold() and entities[key]["id"]}
        for entity_type in types
    )
    facts: list[GoldFact] = [
        {"head": heads[head], "tail": tails[tail], "relation": relation, "evidence": []}
        for head, relation, tail in dict.fromkeys(triples)
    ]
    pairs = [[head, tail] for head in heads.values() for tail in tails.values()]
    return create_document(text, list(entities.values()), title=title, pairs=pairs, facts=facts)


def join_passages(passages: list[str], rows: list[list[str]]) -> str:
    """Return the text that the offsets index. Trailing spaces are kept only if the offsets require them."""
    text = " ".join(passage.rstrip() for passage in passages)
    mentions = (row for row in rows if len(row) > 4 and row[1].isdecimal())
    return text if all(text.startswith(row[3], int(row[1])) for row in mentions) else " ".join(passages)


def is_pubtator(source: Source) -> bool:
    return bool(TEXT_LINE.match(source.first_line))


def read_pubtator(source: Source) -> Iterator[Entry]:
    non_blank = ((number, line.rstrip("\r\n")) for number, line in source.read_lines() if line.strip())
    for title, group in groupby(non_blank, lambda item: re.split(r"[|\t]", item[1], maxsplit=1)[0].strip()):
        block = list(group)
        yield Entry(block[0][0], partial(_parse_block, title, block))


def _parse_block(title: str, block: list[tuple[int, str]]) -> list[Document]:
    passages = [match[3] for _, line in block if (match := TEXT_LINE.match(line))]
    if not passages:
        raise InputError(f"{title[:30]!r} has no text. Start each document with a line ID|t|TITLE.")
    text = validate_text(join_passages(passages, [line.split("\t") for _, line in block]))
    annotations, triples = [], []
    for number, line in block:
        fields = [field.strip() for field in line.split("\t")]
        if TEXT_LINE.match(line):
            continue
        if len(fields) >= 4 and not fields[1].lstrip("-").isdecimal():
            triples.append((parse_concept_id(fields[2]), fields[1], parse_concept_id(fields[3])))
        else:
            with add_error_context(f"at line {number}"):
                annotations.append(parse_annotation(fields, text))
    entity_types = {annotation.type.casefold() for annotation in annotations}
    is_gene_corpus = any(relation == "GDA" for _, relation, _ in triples) or (
        "gene" in entity_types and "chemical" not in entity_types and not triples
    )
    types = "Gene" if is_gene_corpus else "Chemical", "Disease"
    concept_types = {concept_id: annotation.type for annotation in annotations for concept_id in annotation.concept_ids}
    has_other_pairs = any(
        relation not in ("CID", "GDA")
        and (concept_types.get(head, types[0]), concept_types.get(tail, types[1])) != types
        for head, relation, tail in triples
    )
    if has_other_pairs or not entity_types.isdisjoint(_BIORED_TYPES):
        return [_create_open_document(title, text, annotations, triples)]
    return [create_linked_document(title, text, annotations, triples, types)]


def _create_open_document(
    title: str, text: str, annotations: list[Annotation], triples: list[tuple[str, str, str]]
) -> Document:
    """Pair entities of all types, as BioRED does."""
    builder = DocumentBuilder(text)
    indices = {
        concept_id: builder.add_mention([start, end], entity_type, None, concept_id or None)
        for start, end, entity_type, concept_ids in sorted(annotations)
        for concept_id in concept_ids or [""]
    }
    for head, relation, tail in triples:
        builder.add_fact(get_referenced_entity(indices, head), relation, get_referenced_entity(indices, tail))
    return builder.build_document(title)
