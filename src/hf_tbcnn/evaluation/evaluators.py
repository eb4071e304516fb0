"""Evaluation of a model on a prepared dataset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import BatchFeature

from ..core.documents import Document
from ..core.errors import InputError
from ..core.memory import pause_garbage_collection
from ..core.ragged import Ragged, concatenate_ranges
from ..inference.scorers import SCORERS
from ..inference.scoring import ScoredBatch, Scorer
from ..preparation.rows import Row, RowCodec, create_unlabelled_mask
from .docred import Predictions
from .held_out import Curve

Collator = Callable[[list[Any]], Any]

_LABEL_INPUTS = ("labels", "sub_bag_rows", "sub_bag_counts", "sub_bag_relations", "evidence_paths", "ignore_mask")


@dataclass
class Report:
    """The result of an evaluation. Without labels, it has only the threshold and the predictions."""

    threshold: float
    pairs: np.ndarray  # (pairs, 3) the prepared row, and the head and tail in that row's first document
    scores: np.ndarray  # (pairs, relations)
    labels: np.ndarray | None = None  # (pairs, relations) multi-hot
    loss: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    per_relation: dict[str, dict[str, float]] = field(default_factory=dict)
    curve: Curve | None = None
    confusion_matrix: np.ndarray | None = None  # for bags: (gold, predicted) counts
    facts: Predictions | None = None  # for documents: the predicted facts
    records: list[dict[str, Any]] | None = None  # for documents: DocRED's `result.json`


class DatasetEvaluator(ABC):
    """A prepared dataset that is decoded once, and can be scored any number of times.

    Args:
        train: the training data, prepared or not, for metrics that need it.
        collator: packs rows instead of the built-in packing.
    """

    pair_counts: np.ndarray
    labels: np.ndarray | None

    @pause_garbage_collection()
    def __init__(self, codec: RowCodec, prepared: Dataset, train: Any = None, collator: Collator | None = None) -> None:
        self.config, self._prepared, self._collator = codec.config, prepared.with_format(None), collator
        rows = self._prepared.to_list()
        self.examples: Any = codec.decode_rows(rows)
        self.source_rows: list[list[int]] = [row["source_rows"] for row in rows]
        self._read_labels(rows, all(row["labels"] is not None for row in rows), train)
        unlabelled_ids, self._unlabelled = Ragged.from_lists([row["unlabelled_ids"] for row in rows]), None
        if self.labels is not None and len(unlabelled_ids.values):
            mask = create_unlabelled_mask(unlabelled_ids, self.pair_counts, self.config.num_labels)
            self._unlabelled = mask & ~self.labels

    def score_examples(
        self, model: Any, batch_size: int | None = None, shard: tuple[int, int] = (0, 1)
    ) -> Iterator[ScoredBatch]:
        """Run the model on one process's batches. `shard` is the process index and the process count."""
        scorer, (process_index, process_count) = self._create_scorer(model), shard
        return scorer.score_batches(scorer.plan_batches(batch_size)[process_index::process_count])

    def score_rows(self, model: Any, rows: np.ndarray) -> Iterator[ScoredBatch]:
        """Run the model on some of the prepared rows."""
        scorer = self._create_scorer(model)
        batches = (batch[np.isin(batch, rows)] for batch in scorer.plan_batches())
        return scorer.score_batches([batch for batch in batches if len(batch)])

    def mask_unlabelled(self, scores: np.ndarray) -> np.ndarray:
        """Set the scores of unlabelled relations to -1, so that they count as neither right nor wrong."""
        return scores if self._unlabelled is None else np.where(self._unlabelled, -1, scores)

    def create_report(self, model: Any, batches: Iterable[ScoredBatch], threshold: float | None) -> Report:
        """Compute the metrics. If `threshold` is None it is selected on this data, which must be validation data."""
        pair_count, starts = int(self.pair_counts.sum()), self.pair_counts.cumsum() - self.pair_counts
        pairs, scores = np.empty((pair_count, 3), np.int64), np.empty((pair_count, self.config.num_labels), np.float32)
        total_loss, kept_batches = 0.0, []
        for batch in batches:
            rows = concatenate_ranges(starts[batch.indices], self.pair_counts[batch.indices])
            documents, *_ = batch.pairs.T
            documents[:] = batch.indices.repeat(self.pair_counts[batch.indices])  # predictions then identify their row
            pairs[rows], scores[rows] = batch.pairs, batch.scores
            if self.labels is not None:
                logits, labels = torch.from_numpy(batch.logits), torch.from_numpy(self.labels[rows])
                unlabelled = None if self._unlabelled is None else torch.from_numpy(self._unlabelled[rows])
                total_loss += len(rows) * float(model.network.compute_multi_hot_loss(logits, labels, unlabelled))
            kept_batches.append((batch._replace(logits=batch.logits[:0].copy(), scores=batch.scores[:0].copy()), rows))
        if not np.isfinite(scores).all():
            raise InputError("some scores are not finite. If training diverged, lower learning_rate.")
        if threshold is None and self.labels is None:
            raise InputError("the validation data has no labels. Give labelled data.")
        judged_scores = self.mask_unlabelled(scores)
        loss = None if self.labels is None else total_loss / pair_count
        report = Report(0.0, pairs, judged_scores, self.labels, loss)
        restored = (batch._replace(scores=judged_scores[rows]) for batch, rows in kept_batches)
        self._complete_report(report, threshold, self._create_scorer(model), restored)
        report.scores = scores
        return report

    def evaluate_model(self, model: Any, threshold: float | None, batch_size: int | None = None) -> Report:
        return self.create_report(model, self.score_examples(model, batch_size), threshold)

    def get_first_documents(self) -> list[int]:
        """Return the index of each row's first document in the corpus that was prepared."""
        documents, _, _ = self.examples.get_first_pairs().T
        return documents.tolist()

    @abstractmethod
    def get_pair_key(self, document_index: int, document: Document, head: int, tail: int) -> Any:
        """Return the key under which the task's metrics identify a pair."""

    @abstractmethod
    def create_metric_inputs(self, report: Report, dataset: Dataset) -> tuple[str, dict[str, list], dict[str, Any]]:
        """Return the name of the task's `evaluate` module, its predictions and references, and its options."""

    @abstractmethod
    def _read_labels(self, rows: Sequence[Row], is_labelled: bool, train: Any) -> None:
        """Set `pair_counts`, `labels` and whatever else the metrics need."""

    @abstractmethod
    def _complete_report(
        self, report: Report, threshold: float | None, scorer: Scorer, batches: Iterable[ScoredBatch]
    ) -> None:
        """Set the report's threshold and the task's results."""

    def _create_scorer(self, model: Any) -> Scorer:
        return SCORERS[self.config.task](model, self.examples, self._collate_rows if self._collator else None)

    def _collate_rows(self, indices: np.ndarray) -> Any:
        assert self._collator is not None
        batch = self._collator([self._prepared[index] for index in indices.tolist()])
        return BatchFeature({name: value for name, value in batch.items() if name not in _LABEL_INPUTS})
