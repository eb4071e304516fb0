"""Running a model over examples in batches of bounded cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import BatchFeature

from ..layers.threads import map_in_threads

_GPU_BUDGET_SCALE = 16


class ScoredBatch(NamedTuple):
    """The model's output for the examples at `indices`. `RelationOutput` describes the other fields."""

    indices: np.ndarray
    pairs: np.ndarray
    logits: np.ndarray
    scores: np.ndarray
    attentions: np.ndarray


class EvidenceSentence(NamedTuple):
    document: int
    sentence: int | None  # None for bags
    start: int
    end: int
    weight: float


class RelationPrediction(NamedTuple):
    """A fact as indices. `head`, `tail` and `bridges` are entities of `document`."""

    document: int
    head: int
    tail: int
    relation: int
    score: float
    evidence: list[EvidenceSentence]
    bridges: list[int]
    passage: tuple[int, int]  # the characters of `document` that the model read for this pair


class Scorer(ABC):
    """Scores a task's examples with a model, and decodes the scores.

    Args:
        pack: maps example indices to a batch. By default, `examples.pack`.
    """

    pools_documents = False
    """Whether one example can span several documents."""

    def __init__(self, model: Any, examples: Any, pack: Callable[[np.ndarray], BatchFeature] | None = None) -> None:
        self.model, self.examples, self._pack = model, examples, pack or examples.pack

    @property
    def batch_budget(self) -> int:
        """The network's budget suits a CPU's cache. A GPU needs larger batches, unless a backbone fills it."""
        scale = _GPU_BUDGET_SCALE if self.model.device.type == "cuda" and self.model.words.backbone is None else 1
        return self.model.network.batch_budget * scale

    def plan_batches(self, max_batch_size: int | None = None) -> list[np.ndarray]:
        """Group the examples into batches within the network's budget. A costlier example is a batch by itself."""
        order, costs = self.examples.compute_costs()
        totals, batches, start = np.concatenate([[0], np.cumsum(costs[order])]), [], 0
        while start < len(order):
            end = int(np.searchsorted(totals, totals[start] + self.batch_budget, "right")) - 1
            end = min(max(start + 1, end), start + (max_batch_size or len(order)))
            batches.append(order[start:end])
            start = end
        return batches

    def score_batches(self, batches: list[np.ndarray]) -> Iterator[ScoredBatch]:
        """Run the model in evaluation mode, and restore its mode afterwards."""
        was_training = self.model.training
        try:
            if was_training:
                self.model.eval()
            yield from map_in_threads(self._score_batch, batches)  # on a GPU, one packs while another computes
        finally:
            if was_training:
                self.model.train()

    @abstractmethod
    def decode_predictions(self, batch: ScoredBatch, selected: np.ndarray) -> Iterator[RelationPrediction]:
        """Yield a prediction with its evidence for each true entry of the (pairs, relations) mask `selected`."""

    @torch.inference_mode()
    def _score_batch(self, indices: np.ndarray) -> ScoredBatch:
        pairs, logits, attentions = self._run_model(indices)
        tensors = logits, self.model.network.compute_scores(logits.float()), attentions
        return ScoredBatch(indices, pairs, *(tensor.float().cpu().numpy() for tensor in tensors))

    def _run_model(self, indices: np.ndarray) -> tuple[np.ndarray, torch.Tensor, torch.Tensor]:
        """Return the pairs, logits and attention weights."""
        batch = self._pack(indices)
        pairs = batch["pairs"].numpy()
        output = self.model(**batch.to(self.model.device), output_attentions=True, return_dict=True)
        return pairs, output.logits, output.attentions


def deduplicate_predictions(
    predictions: Iterable[RelationPrediction], document_groups: Sequence[Hashable] | None = None
) -> list[RelationPrediction]:
    """Sort by descending score, and keep the best instance of each fact within each document or group of documents."""
    best: dict[Hashable, RelationPrediction] = {}
    for prediction in sorted(predictions, key=lambda prediction: -prediction.score):
        group = prediction.document if document_groups is None else document_groups[prediction.document]
        best.setdefault((group, prediction.head, prediction.tail, prediction.relation), prediction)
    return list(best.values())
