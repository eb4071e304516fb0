"""Property graphs: GraphML, and the CSV files of Neo4j's importer."""

__lazy_modules__ = ["networkx"]

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

import networkx

from ..graph.results import ExtractionResult, Fact, iter_facts
from .options import WriterOptions
from .rows import count_documents, join_documents, join_evidence, to_single_line

NODE_HEADER = ("id:ID", "name", "type", "value", ":LABEL")
RELATIONSHIP_HEADER = (
    *(":START_ID", ":END_ID", ":TYPE"),
    *("relation", "label", "score:double", "document_count:int", "document", "evidence"),
)


def write_graphml(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    """Name each key after its attribute. Gephi reads `label` and `weight`; Neo4j's APOC reads `labels` and `label`."""
    graph = networkx.MultiDiGraph()
    for index, fact in enumerate(iter_facts(results)):
        ends = [to_single_line(fact[side]["id"]) for side in ("head", "tail")]
        for node, entity in zip(ends, (fact["head"], fact["tail"]), strict=True):
            properties, labels = _get_node_properties(entity), "".join(f":{name}" for name in _get_node_labels(entity))
            graph.add_node(node, label=properties["name"], labels=labels, **properties)
        graph.add_edge(*ends, key=f"e{index}", weight=fact["score"], **_get_edge_properties(fact))
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    out.writelines(f"{line}\n" for line in networkx.generate_graphml(graph, named_key_ids=True))


def write_neo4j(
    results: Iterable[ExtractionResult], node_file: TextIO, relationship_file: TextIO, options: WriterOptions
) -> None:
    """Write the files of `neo4j-admin database import`. No cell has a line break, which it refuses by default."""
    nodes, relationships = (csv.writer(file, lineterminator="\n") for file in (node_file, relationship_file))
    nodes.writerow(NODE_HEADER)
    relationships.writerow(RELATIONSHIP_HEADER)
    written_ids: set[str] = set()
    for fact in iter_facts(results):
        ends = [to_single_line(fact[side]["id"]) for side in ("head", "tail")]
        for node, entity in zip(ends, (fact["head"], fact["tail"]), strict=True):
            if node not in written_ids:
                written_ids.add(node)
                nodes.writerow([node, *_get_node_properties(entity).values(), ";".join(_get_node_labels(entity))])
        relationships.writerow([*ends, _to_identifier(fact["label"]).upper(), *_get_edge_properties(fact).values()])


def _to_identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_") or "_"


def _get_node_labels(entity: dict[str, Any]) -> list[str]:
    return ["Entity", _to_identifier(entity["type"])] if entity["type"] else ["Entity"]


def _get_node_properties(entity: dict[str, Any]) -> dict[str, str]:
    return {name: to_single_line(entity.get(name) or "") for name in ("name", "type", "value")}


def _get_edge_properties(fact: Fact) -> dict[str, Any]:
    return {
        "relation": to_single_line(fact["relation"]),
        "label": to_single_line(fact["label"]),
        "score": fact["score"],
        "document_count": count_documents(fact),
        "document": join_documents(fact),
        "evidence": join_evidence(fact),
    }
