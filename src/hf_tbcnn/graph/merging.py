"""Merging of facts across the documents of a corpus."""

import logging
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.documents import Document
from ..features.inputs import iter_chunks
from ..inference.facts import Fact, FactFormatter, create_relation_mask, describe_entity, format_entities
from ..inference.scorers import SCORERS
from ..inference.scoring import RelationPrediction, deduplicate_predictions
from ..pipeline_tbcnn import RelationExtractionPipeline
from .namesakes import EntityFact, is_identifying
from .resolution import Node, resolve_entities
from .results import ExtractionResult

logger = logging.getLogger(__name__)

_REPEAT_WEIGHT = 0.5
"""Documents repeat one another's wording and a model's errors, so each further one counts for less than the best."""


def extract_merged_facts(
    extractor: RelationExtractionPipeline,
    documents: list[Document],
    aliases: Mapping[str, str] | None = None,
    threshold: float | None = None,
    relations: Sequence[str] | None = None,
) -> ExtractionResult:
    """Return each fact once, with all its evidence. The documents must have entities and distinct titles.

    A bag model scores each pair once, from all its sentences. For a document model, the scores are combined.
    """
    config = extractor.model.config
    allowed, pools_documents = create_relation_mask(config, relations), SCORERS[config.task].pools_documents
    threshold = config.threshold if threshold is None else threshold
    # Facts that are not reported still tell namesakes apart, so the nodes depend on neither option.
    found: list[RelationPrediction] = []
    if not pools_documents or any(map(is_identifying, config.labels)):
        found = deduplicate_predictions(_predict_in_chunks(extractor, documents, min(threshold, config.threshold)))
    stated = (
        EntityFact(each.document, each.head, config.id2label[each.relation], each.tail)
        for each in found
        if each.score >= config.threshold
    )
    nodes = resolve_entities(documents, stated, aliases)
    if pools_documents:
        found = list(
            extractor.predict_relations(
                documents, lambda index, _, head, tail: (nodes[index][head], nodes[index][tail]), threshold
            )
        )
    found = [each for each in found if allowed[each.relation] and each.score >= np.float32(threshold)]
    entities = [
        [entity | describe_entity(*node) for entity, node in zip(format_entities(document), row, strict=True)]
        for document, row in zip(documents, nodes, strict=True)
    ]
    formatter = FactFormatter(config, documents, [document["title"] or "" for document in documents], entities)
    facts = [_merge_predictions(group, formatter) for group in _group_predictions(found, nodes)]
    return ExtractionResult(documents, entities, sorted(facts, key=lambda fact: -fact["score"]))


def _predict_in_chunks(
    extractor: RelationExtractionPipeline, documents: Sequence[Document], threshold: float
) -> Iterator[RelationPrediction]:
    offset = 0
    for chunk in iter_chunks(documents):
        for found in extractor.predict_relations(chunk, lambda index, _, head, tail: (index, head, tail), threshold):
            evidence = [sentence._replace(document=sentence.document + offset) for sentence in found.evidence]
            yield found._replace(document=found.document + offset, evidence=evidence)
        offset += len(chunk)


def _group_predictions(
    predictions: list[RelationPrediction], nodes: list[list[Node]]
) -> list[list[RelationPrediction]]:
    """Group by nodes and relation, best first. A fact from a node to itself, such as "US" to "American", is vacuous."""
    groups = defaultdict(list)
    for found in sorted(predictions, key=lambda found: -found.score):
        groups[nodes[found.document][found.head].id, nodes[found.document][found.tail].id, found.relation].append(found)
    kept = [group for (head, tail, _), group in groups.items() if head != tail]
    if len(kept) < len(groups):
        logger.warning("Left out %d facts whose head and tail were merged into one entity.", len(groups) - len(kept))
    return kept


def _merge_predictions(group: list[RelationPrediction], formatter: FactFormatter) -> Fact:
    """Pool the evidence. An entity lists its mentions in the evidence sentences."""
    facts, evidence = list(map(formatter, group)), dict[tuple[int, int, int], dict[str, Any]]()
    for found, fact in zip(group, facts, strict=True):
        for sentence, formatted in zip(found.evidence, fact["evidence"], strict=True):
            evidence.setdefault((sentence.document, sentence.start, sentence.end), formatted)
    merged = {**facts[0], "score": _combine_scores(facts), "evidence": list(evidence.values())}
    for side in ("head", "tail"):
        merged[side]["mentions"] = [
            {"document": formatted["document"], **mention}
            for span, formatted in evidence.items()
            for mention in formatter.find_mentions(merged[side]["id"], *span)
        ]
    return {**merged, "document_count": len({document for document, _, _ in evidence})}


def _combine_scores(facts: list[Fact]) -> float:
    """Return a damped noisy-or of `facts`, which are best first. Each document and each evidence text counts once."""
    scores, seen = [], set[Hashable]()
    for fact in facts:
        sources = {fact["evidence"][0]["document"], tuple(sentence["text"] for sentence in fact["evidence"])}
        if seen.isdisjoint(sources):
            scores.append(fact["score"])
        seen |= sources
    best, *others = scores
    return 1 - (1 - best) * math.prod((1 - score) ** _REPEAT_WEIGHT for score in others) if others else best
