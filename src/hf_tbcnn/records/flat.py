"""Table rows, and records that identify their entities by name."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..core.documents import Document, Entity, create_document, create_mention
from ..core.errors import InputError
from .extracted_facts import convert_fact_to_document, is_extracted_fact
from .names import find_name, find_nearest_occurrence, find_pair, is_same_name
from .spans import parse_span_record
from .validation import Record, convert_field_errors, create_gold_facts, to_documents, validate_span, validate_text

ColumnMapping = Mapping[str, str]
"""Maps the user's column names to the names in `COLUMNS`."""

SIDE_COLUMNS = [
    f"{side}{part}" for side in ("head", "tail") for part in ("", "_start", "_end", "_offset", "_id", "_type")
]
COLUMNS = ["text", "relation", *SIDE_COLUMNS, "title", "tree", "trees", "token", "h", "t", "entities", "facts"]
COLUMNS += ["labelled_relations"]
SYNONYMS = {"sentence": "text", "label": "relation", "tokens": "token", "subject": "head", "object": "tail"}
_ENTITY_MARKER = re.compile(r"<e([12])>(.*?)</e\1>", re.DOTALL)


def parse_column_mapping(text: str | None) -> dict[str, str]:
    """Parse `YOURS=OURS,...` into a dictionary."""
    pairs = [item.rpartition("=") for item in (text or "").split(",") if item.strip()]
    if not all(source_name for source_name, _, _ in pairs):
        raise InputError(f"cannot read the column mapping {text!r}. Write YOURS=OURS, as in sent=text,e1=head.")
    return {source_name.strip(): target_name.strip() for source_name, _, target_name in pairs}


def validate_column_mapping(mapping: ColumnMapping | None) -> dict[str, str]:
    if unknown := set((mapping or {}).values()) - set(COLUMNS):
        raise InputError(f"cannot map a column to {sorted(unknown)}. Write YOURS=OURS, with OURS in {COLUMNS}.")
    return dict(mapping or {})


def find_synonyms(columns: Collection[str]) -> dict[str, str]:
    """Map each column that is a synonym to its standard name. A `subject` without an `object` is not an entity."""
    has_pair = "subject" in columns and "object" in columns
    return {
        synonym: name
        for synonym, name in SYNONYMS.items()
        if synonym in columns and name not in columns and (has_pair or name not in ("head", "tail"))
    }


def parse_record(record: Any, mapping: ColumnMapping | None = None) -> list[Document]:
    """Convert any input of `to_documents`, a CasRel record, an old OpenNRE record or a table row to documents.

    A record with only text gives a document whose `entities` is None.
    """
    if isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, Mapping):
        return to_documents(record)
    if is_extracted_fact(record):
        return to_documents(convert_fact_to_document(record))
    if mapping:
        record = {
            **record,
            **{
                target_name: record[source_name]
                for source_name, target_name in mapping.items()
                if source_name in record
            },
        }
    if not SYNONYMS.keys().isdisjoint(record):
        record = {**{name: record[synonym] for synonym, name in find_synonyms(record).items()}, **record}
    if (document := parse_span_record(record)) is not None:
        return [document]
    if "subj_start" in record:
        return to_documents(_convert_tacred_to_pair(record))
    if any(record.get(field) is not None for field in ("h", "t", "entities", "vertexSet", "bag")):
        return to_documents(record)
    if record.get("text") is None:
        raise InputError(
            f"there is no text among the fields {list(record)}. Name yours with --column_mapping YOURS=text."
        )
    if "triple_list" in record:
        return [_parse_triples(record)]
    if any(column in record for column in SIDE_COLUMNS) or _ENTITY_MARKER.search(validate_text(record["text"])):
        return to_documents(_convert_row_to_pair(record))
    title = record.get("title")
    return [create_plain_document(record["text"], None if title is None else str(title))]


def create_plain_document(text: str, title: str | None) -> Document:
    return {**create_document(validate_text(text), [], title=title), "entities": None}  # type: ignore[typeddict-item]


def _parse_triples(record: Record) -> Document:
    """Parse a CasRel record, which lists facts by entity name. All other pairs are negatives."""
    text, triples = validate_text(record["text"]), record["triple_list"]
    if not isinstance(triples, list) or not all(isinstance(triple, list) and len(triple) == 3 for triple in triples):
        raise InputError("'triple_list' is not a list of triples. Write [[head, relation, tail], ...].")
    names = list(dict.fromkeys(str(name).strip() for head, _, tail in triples for name in (head, tail)))
    entities: list[Entity] = [
        {"id": name, "type": None, "mentions": [create_mention(start, end) for start, end in find_name(text, name)]}
        for name in names
    ]
    facts = []
    namesakes: dict[int, int] = {}
    for head, relation, tail in triples:
        head_index, tail_index = names.index(str(head).strip()), names.index(str(tail).strip())
        entity = entities[tail_index]
        if head_index == tail_index and tail_index not in namesakes and len(entity["mentions"]) > 1:
            namesakes[tail_index] = len(entities)  # a fact from a name to itself joins two occurrences
            entities.append({"id": f"{entity['id']}#2", "type": None, "mentions": [entity["mentions"].pop(1)]})
        tail_index = namesakes.get(tail_index, tail_index) if head_index == tail_index else tail_index
        facts += create_gold_facts(head_index, tail_index, [relation])
    return create_document(text, entities, sentences=[[0, len(text)]], facts=facts)


def _convert_tacred_to_pair(record: Record) -> Record:
    """TACRED's token ranges include their end."""
    with convert_field_errors():
        head, tail = (
            {"pos": [record[f"{side}_start"], record[f"{side}_end"] + 1], "type": record.get(f"{side}_type")}
            for side in ("subj", "obj")
        )
    return {**record, "h": head, "t": tail}


def _convert_row_to_pair(row: Record) -> Record:
    """Resolve entities given by offsets, by name, by SemEval's <e1> markers or as old OpenNRE's {"word", "id"}."""
    text = validate_text(row["text"])
    sides: dict[str, dict[str, Any]] = {}
    for side in ("head", "tail"):
        fields = row.get(side) if isinstance(row.get(side), Mapping) else None
        sides[side] = {
            "name": row.get(side) if fields is None else fields.get("word", fields.get("name")),
            "id": row.get(f"{side}_id") if fields is None else fields.get("id"),
            # Old OpenNRE's nested types are Freebase profiles, which would leak the label.
            "type": row.get(f"{side}_type"),
        }
        if row.get(f"{side}_start") not in (None, ""):
            sides[side]["pos"] = [_parse_offset(row, f"{side}_start"), _parse_offset(row, f"{side}_end")]
        elif row.get(f"{side}_offset") not in (None, ""):
            name = str(sides[side]["name"] or "")
            sides[side]["pos"] = find_nearest_occurrence(text, name, _parse_offset(row, f"{side}_offset"))
    while marker := _ENTITY_MARKER.search(text):
        start = marker.start() + len(marker[2]) - len(marker[2].lstrip())
        sides["head" if marker[1] == "1" else "tail"]["pos"] = [start, start + len(marker[2].strip())]
        text = text[: marker.start()] + marker[2] + text[marker.end() :]
    head, tail = sides.values()
    for side, fields in sides.items():
        if "pos" in fields and fields["name"] not in (None, ""):
            found = text[slice(*validate_span(fields["pos"], len(text)))]
            if not is_same_name(found, str(fields["name"])):
                raise InputError(
                    f"the {side} is {fields['name']!r}, but its offsets give {found!r}. Correct or drop one."
                )
        if "pos" not in fields and fields["name"] in (None, ""):
            raise InputError(
                f"there is no {side} entity. Give its name in '{side}', or '{side}_start' and '{side}_end'."
            )
    if "pos" not in head or "pos" not in tail:
        names = (text[slice(*fields["pos"])] if "pos" in fields else str(fields["name"]) for fields in (head, tail))
        for fields, span in zip((head, tail), find_pair(text, *names), strict=True):
            fields.setdefault("pos", span)
    return {**row, "text": text, "token": None, "h": head, "t": tail}


def _parse_offset(row: Record, column: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,9})([.,]0)?\s*", str(row.get(column)))
    if not match:
        raise InputError(f"{column} must be an integer character offset, got {row.get(column)!r}.")
    return int(match[1])
