"""The facts that `extract` writes as JSON lines, as training records."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError
from .validation import Record, convert_field_errors


def is_extracted_fact(record: Record) -> bool:
    return isinstance(record.get("head"), Mapping) and isinstance(record.get("evidence"), list)


def convert_fact_to_document(fact: Record) -> Record:
    """Join the evidence from the fact's best document. The row is labelled for the fact's pair and relation alone."""
    with convert_field_errors():
        title = fact["evidence"][0]["document"]
        evidence = sorted(
            (each for each in fact["evidence"] if each["document"] == title), key=lambda each: each["start"]
        )
        entities: list[dict[str, Any]] = [
            {"id": entity["id"], "type": entity["type"], "mentions": []} for entity in (fact["head"], fact["tail"])
        ]
        text, sentences = "", []
        for sentence in evidence:
            shift = len(text) - sentence["start"]
            for entity, source in zip(entities, (fact["head"], fact["tail"]), strict=True):
                entity["mentions"] += [
                    {**mention, "start": mention["start"] + shift, "end": mention["end"] + shift}
                    for mention in source["mentions"]
                    if mention.get("document", title) == title
                    and sentence["start"] <= mention["start"] < sentence["end"]
                ]
            sentences.append([len(text), len(text) + len(sentence["text"])])
            text += sentence["text"] + " "
        if not all(entity["mentions"] for entity in entities):
            raise InputError("the evidence does not mention both the head and the tail. Restore their `mentions`.")
        return {
            "title": title,
            "text": text[:-1],
            "sentences": sentences,
            "entities": entities,
            "pairs": [[0, 1]],
            "facts": [{"head": 0, "tail": 1, "relation": fact["relation"]}],
            "labelled_relations": [fact["relation"]],
        }
