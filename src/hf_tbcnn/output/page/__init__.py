"""The review page: one offline HTML file, whose scripts render the data that this module embeds."""

__lazy_modules__ = ["jinja2"]

import base64
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment

from ...core.documents import Document
from ...graph.results import ExtractionResult, iter_facts
from ...text.splitting import split_document
from ..options import WriterOptions

_DIRECTORY = Path(__file__).parent
_SCRIPTS = ("dom.js", "review.js", "fact_list.js", "evidence.js", "graph.js", "exports.js", "main.js")


def write_html(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    # In JSON, `<` occurs only inside strings, so escaping it keeps any text from ending the script element.
    data = json.dumps(_collect_data(list(results), options), separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join((_DIRECTORY / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    template = Environment(autoescape=True).from_string((_DIRECTORY / "page.html.jinja").read_text(encoding="utf-8"))
    out.writelines(
        template.generate(
            data=data,
            data_hash=hashlib.sha256(data.encode()).hexdigest()[:16],
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            style=(_DIRECTORY / "page.css").read_text(encoding="utf-8"),
        )
    )


def _collect_data(results: list[ExtractionResult], options: WriterOptions) -> dict[str, Any]:
    """Store each text and entity once. Facts refer to them by index. Offsets count code points."""
    documents = [document for result in results for document in result.documents]
    entities = [row for result in results for row in result.entities]
    nodes = {
        entity["id"]: {name: entity[name] for name in ("id", "name", "type", "value") if name in entity}
        for row in entities
        for entity in row
    }
    node_indices = {node_id: index for index, node_id in enumerate(nodes)}
    document_indices = {document["title"]: index for index, document in enumerate(documents)}
    facts: list[dict[str, Any]] = [
        {
            "head": node_indices[fact["head"]["id"]],
            "tail": node_indices[fact["tail"]["id"]],
            "relation": fact["relation"],
            "score": round(fact["score"], 6),
            "bridges": [node_indices[bridge["id"]] for bridge in fact["bridges"]],
            "evidence": [
                [
                    document_indices[sentence["document"]],
                    sentence["start"],
                    sentence["end"],
                    round(sentence["weight"], 4),
                ]
                for sentence in fact["evidence"]
            ],
        }
        for fact in iter_facts(results)
    ]
    cited = sorted({index for fact in facts for index, *_ in fact["evidence"]})
    trees = dict(zip(cited, options.format_trees([documents[index] for index in cited]), strict=True))
    return {
        "relations": dict(options.relation_names),
        "nodes": list(nodes.values()),
        "documents": [
            _describe_document(document, row, node_indices) for document, row in zip(documents, entities, strict=True)
        ],
        "facts": sorted(facts, key=lambda fact: -fact["score"]),
        "trees": {
            f"{index}:{start}": trees[index].get((start, end))
            for fact in facts
            for index, start, end, _ in fact["evidence"]
        },
    }


def _describe_document(
    document: Document, entities: list[dict[str, Any]], node_indices: dict[str, int]
) -> dict[str, Any]:
    """`source` holds the fields that a corrections file needs to reproduce the model's input."""
    segmentation, fields = split_document(document), dict(document)
    return {
        "source": {
            name: fields[name] for name in ("title", "text", "words", "sentences", "trees") if fields[name] is not None
        },
        "sentences": list(map(segmentation.get_sentence_span, range(segmentation.sentence_count))),
        "entities": [
            {"node": node_indices[entity["id"]], "type": source["type"], "mentions": entity["mentions"]}
            for entity, source in zip(entities, document["entities"], strict=True)
        ],
    }
