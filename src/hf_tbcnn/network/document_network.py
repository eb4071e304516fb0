"""The network that maps a passage's paths to the relation scores of its pairs."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..features.batches import PassageBatch
from ..layers.linear import Dense
from .base import IGNORE_INDEX, NetworkOutput, RelationNetwork
from .bridge_layer import BridgeLayer
from .pair_context import PairContext
from .word_vectors import FormVectors

_EVIDENCE_LOSS_WEIGHT = 0.1


class DocumentNetwork(RelationNetwork):
    """A path encoder with attention pooling followed by bridge layers, or with max pooling of path logits."""

    batch_class = PassageBatch
    poolings = ("attention", "max")
    batch_budget = 500

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__(config)
        self.batch_budget = getattr(self.encoder, "batch_budget", self.batch_budget)
        size = self.encoder.output_size
        self.classifier = Dense(size, config.num_labels)
        if config.pooling == "attention":
            if size != config.hidden_size:
                raise InputError(f"the encoder's output_size must be hidden_size ({config.hidden_size}), got {size}.")
            self.relevance = nn.Linear(size, 1, bias=False)
            self.bridges = nn.ModuleList(BridgeLayer(config) for _ in range(config.bridge_layers))
            self.norm = nn.LayerNorm(size)
            if config.pair_context:
                self.context = PairContext(config)

    def forward(self, forms: FormVectors, batch: PassageBatch, targets: Mapping[str, Any]) -> NetworkOutput:
        paths = self.encoder(forms.vectors, batch)
        logits, attentions = self._pool_paths(paths, forms, batch)
        labels, loss = targets["labels"], None
        if labels is not None:
            loss = self.compute_multi_hot_loss(logits, self.to_multi_hot(labels), targets["ignore_mask"])
            if targets["evidence_paths"] is not None and self.pooling == "attention":
                loss = loss + _compute_evidence_loss(attentions[:, 0], targets["evidence_paths"], batch)
        return NetworkOutput(logits, attentions, paths, loss)

    def _pool_paths(self, paths: Tensor, forms: FormVectors, batch: PassageBatch) -> tuple[Tensor, Tensor]:
        """Return (pairs, relations) log-odds and (paths, relations) attention weights."""
        segments = batch.path_segments
        if self.pooling == "max":
            path_logits = self.classifier(paths)
            return segments.max(path_logits).index_select(0, batch.scored_links), segments.softmax(path_logits)
        with torch.autocast(paths.device.type, enabled=False):
            weights = segments.softmax(self.relevance(paths.to(self.relevance.weight.dtype)))
        links = segments.sum(paths * weights)
        if forms.attention is not None:
            links = links + self.context(forms.vectors, *forms.attention, batch)
        for bridge in self.bridges:
            links = bridge(links, batch)
        logits = self.classifier(self.norm(links.index_select(0, batch.scored_links)))
        # Column 0 is the pair's adaptive threshold (Zhou et al., 2021).
        return logits - logits[:, :1], weights.expand(-1, logits.shape[1])

    @staticmethod
    def compute_scores(logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def compute_multi_hot_loss(self, logits: Tensor, labels: Tensor, unlabelled: Tensor | None = None) -> Tensor:
        """Use the adaptive threshold loss for attention pooling, and binary cross-entropy for max pooling."""
        logits, labels = logits[:, 1:], labels[:, 1:].bool()
        is_not_negative = labels if unlabelled is None else labels | unlabelled[:, 1:]
        if self.pooling == "max":
            total = (
                nn.functional.softplus(-logits[labels]).sum() + nn.functional.softplus(logits[~is_not_negative]).sum()
            )
        else:
            negatives = nn.functional.pad(logits.masked_fill(is_not_negative, -torch.inf), (1, 0))
            total = nn.functional.softplus(-logits[labels]).sum() - negatives.log_softmax(1)[:, 0].sum()
        return total / len(logits)

    def to_multi_hot(self, labels: Tensor) -> Tensor:
        return (labels[_mask_padding(labels)] if labels.dim() == 3 else labels).bool()

    def create_probe_inputs(self, inputs: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        probe, links = super().create_probe_inputs(inputs)[0], inputs["link_heads"]
        return {**probe, "scored_links": torch.arange(len(links), device=links.device)}, inputs["scored_links"]

    def align_logits(self, logits: Tensor, labels: Tensor) -> Tensor:
        if labels.dim() == 2:
            return logits
        return logits.new_full(labels.shape, IGNORE_INDEX).index_put((_mask_padding(labels),), logits)


def _mask_padding(labels: Tensor) -> Tensor:
    """Return the (passages, pairs) mask of the rows of padded labels that are pairs."""
    return labels[:, :, 0] != IGNORE_INDEX


def _compute_evidence_loss(weights: Tensor, evidence_paths: Tensor, batch: PassageBatch) -> Tensor:
    """Return the negative log of the attention on the paths that match a pair's labelled evidence, if it has any."""
    is_evidence = evidence_paths.to(weights.dtype)
    attention, path_counts = batch.path_segments.sum(torch.stack([weights * is_evidence, is_evidence], 1)).T
    return -_EVIDENCE_LOSS_WEIGHT * ((attention + 1e-6).log() * (path_counts > 0)).sum() / len(batch.pairs)
