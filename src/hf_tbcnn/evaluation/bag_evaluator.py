"""Held-out evaluation of bags."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from datasets import Dataset

from ..core.documents import Document
from ..features.examples import get_entity_id_key
from ..inference.scoring import ScoredBatch, Scorer
from ..preparation.rows import Row
from .evaluators import DatasetEvaluator, Report
from .f1 import compute_per_relation, compute_semeval_macro_f1
from .held_out import held_out_metrics, rank_scores
from .thresholds import select_threshold


class BagEvaluator(DatasetEvaluator):
    def get_pair_key(self, document_index: int, document: Document, head: int, tail: int) -> Hashable:
        return get_entity_id_key(document_index, document, head, tail)

    def create_metric_inputs(self, report: Report, dataset: Dataset) -> tuple[str, dict[str, list], dict[str, Any]]:
        assert report.labels is not None
        references = [np.flatnonzero(labels).tolist() for labels in report.labels]
        # The module counts a relation id beyond the scores as missed.
        for index, relation in enumerate(sorted(self._unscored)):
            for count in range(self._unscored[relation]):
                references[count % len(references)].append(self.config.num_labels + index)
        return (
            "held_out",
            {"predictions": report.scores.tolist(), "references": references},
            {"threshold": report.threshold},
        )

    def _read_labels(self, rows: Sequence[Row], is_labelled: bool, train: Any) -> None:
        self.pair_counts, self.labels = np.ones(len(rows), np.int64), None
        self._unscored = Counter(relation for row in rows for relation in row["unscored_relations"])
        if is_labelled:
            self.labels = np.zeros((len(rows), self.config.num_labels), bool)
            cells = [
                (bag, label) for bag, row in enumerate(rows) for labels in row["labels"] for label in labels if label
            ]
            self.labels[tuple(np.array(cells, np.int64).reshape(-1, 2).T)] = True

    def _complete_report(
        self, report: Report, threshold: float | None, scorer: Scorer, batches: Iterable[ScoredBatch]
    ) -> None:
        scores, gold = report.scores, self.labels
        if gold is not None and threshold is None:
            threshold = select_threshold(
                scores[:, 1:].ravel(), gold[:, 1:].ravel(), gold.sum() + self._unscored.total()
            )
        assert threshold is not None
        report.threshold = threshold
        if gold is None:
            return
        labels = list(dict.fromkeys([*self.config.labels, *self._unscored]))
        report.metrics = held_out_metrics(scores, gold, threshold, [self._unscored[label] for label in labels])
        report.curve = rank_scores(scores, gold, self._unscored.total())
        predicted = scores >= threshold
        predicted[:, 0] = False
        correct_counts, predicted_counts, gold_counts = (
            Counter(labels[index] for index in np.flatnonzero(mask) % mask.shape[1])
            for mask in (predicted & gold, predicted, gold)
        )
        report.per_relation = compute_per_relation(correct_counts, predicted_counts, gold_counts + self._unscored)
        if all(label.endswith(("(e1,e2)", "(e2,e1)")) for label in labels[1:]):
            best = scores.argmax(1)  # the official task assigns one label to each row
            correct, given = (
                Counter(labels[index] for index in rows) for rows in (best[gold[np.arange(len(gold)), best]], best)
            )
            report.metrics["semeval_macro_f1"] = compute_semeval_macro_f1(correct, given, gold_counts + self._unscored)
        report.confusion_matrix = _count_confusions(scores, predicted, gold)


def _count_confusions(scores: np.ndarray, predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Count each gold label against itself if it is predicted, and else against the top prediction."""
    label_count = scores.shape[1]
    top_predictions = np.where(predicted, scores, 0).argmax(1)
    gold = gold.copy()
    gold[:, 0] = ~gold.any(1)
    pairs, relations = np.divmod(np.flatnonzero(gold), label_count)
    columns = np.where(predicted[pairs, relations], relations, top_predictions[pairs])
    return np.bincount(relations * label_count + columns, minlength=label_count**2).reshape(label_count, label_count)
