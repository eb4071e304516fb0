"""The network that maps a bag's sentences to relation scores."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..features.batches import BagBatch
from ..layers.dropout import Dropout
from ..layers.linear import Dense
from ..layers.segments import Segments
from .base import IGNORE_INDEX, NetworkOutput, RelationNetwork
from .word_vectors import FormVectors


class BagNetwork(RelationNetwork):
    """A sentence encoder with selective attention (Lin et al., 2016), max pooling or mean pooling."""

    batch_class = BagBatch
    poolings = ("attention", "max", "mean")
    batch_budget = 256

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__(config)
        if config.backbone_config is None:
            self.batch_budget = getattr(self.encoder, "batch_budget", self.batch_budget)
        self.dropout = Dropout(config.dropout)
        self.classifier = Dense(self.encoder.output_size, config.num_labels)
        if config.pooling == "attention":
            self.diagonal = nn.Parameter(torch.ones(self.encoder.output_size))

    def forward(self, forms: FormVectors, batch: BagBatch, targets: Mapping[str, Any]) -> NetworkOutput:
        """Score each bag. In the loss, a bag with several labels is replaced by one sub-bag per label."""
        sentences, labels = self.encoder(forms.vectors, batch), targets["labels"]
        unlabelled = targets["ignore_mask"]
        if labels is None or targets["sub_bag_rows"] is None:
            logits, attentions = self.pool_sentences(sentences, Segments(batch.row_counts))
            loss = None if labels is None else _compute_loss(_merge_unlabelled(logits, unlabelled), labels)
            return NetworkOutput(logits, attentions, sentences, loss)
        # One pooling call serves the bags and the sub-bags, which follow them.
        rows, bag_count = targets["sub_bag_rows"], len(batch.row_counts)
        logits, attentions = self.pool_sentences(
            torch.cat([sentences, sentences.index_select(0, rows)]),
            Segments(torch.cat([batch.row_counts, targets["sub_bag_counts"]])),
        )
        split_bags = Segments(batch.row_counts).segment_ids[rows]
        if unlabelled is not None:
            sub_bag_starts = Segments(targets["sub_bag_counts"]).starts
            unlabelled = torch.cat([unlabelled, unlabelled[split_bags[sub_bag_starts]]])
        all_labels = torch.cat([labels.index_fill(0, split_bags, IGNORE_INDEX), targets["sub_bag_relations"]])
        loss = _compute_loss(_merge_unlabelled(logits, unlabelled), all_labels)
        return NetworkOutput(logits[:bag_count], attentions[: len(sentences)], sentences, loss)

    def pool_sentences(self, sentences: Tensor, bags: Segments) -> tuple[Tensor, Tensor]:
        """Return (bags, relations) log-probabilities and (rows, relations) attention weights."""
        logits = self.classifier(self.dropout(sentences))
        if self.pooling == "max":
            return bags.max(logits.log_softmax(1)), bags.softmax(logits.log_softmax(1))
        if self.pooling == "mean":
            return bags.mean(logits).log_softmax(1), bags.softmax(torch.zeros_like(logits))
        with torch.autocast(sentences.device.type, enabled=False):
            weights = bags.softmax(sentences.to(self.diagonal.dtype) @ (self.classifier.weight * self.diagonal).T)
        # Most bags have one sentence, whose weight is 1 for every relation.
        larger = torch.nonzero(bags.lengths > 1)[:, 0]
        logits = logits.to(weights.dtype)
        attended = _attend_per_relation(logits, weights, bags.starts[larger], Segments(bags.lengths[larger]))
        return logits.index_select(0, bags.starts).log_softmax(1).index_copy(0, larger, attended), weights

    @staticmethod
    def compute_scores(logits: Tensor) -> Tensor:
        return logits.exp()

    def to_multi_hot(self, labels: Tensor) -> Tensor:
        relations = torch.arange(self.classifier.out_features, device=labels.device)
        return (labels[:, None] == relations) & (relations > 0)

    def compute_multi_hot_loss(self, logits: Tensor, labels: Tensor, unlabelled: Tensor | None = None) -> Tensor:
        negative_logits = _merge_unlabelled(logits, unlabelled)[:, 0][~labels.any(1)]
        return -(logits[labels].sum() + negative_logits.sum()) / len(logits)


def _merge_unlabelled(log_probabilities: Tensor, unlabelled: Tensor | None) -> Tensor:
    """Add the probability of each `unlabelled` relation to that of the negative class, since either may be true."""
    if unlabelled is None:
        return log_probabilities
    is_possible = unlabelled.index_fill(1, unlabelled.new_zeros(1, dtype=torch.long), True)
    negative = log_probabilities.masked_fill(~is_possible, -torch.inf).logsumexp(1, keepdim=True).clamp(max=0)
    return torch.cat([negative, log_probabilities[:, 1:]], 1)


def _compute_loss(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """Compute the paper's cross-entropy. Entry r of the input is already the result of attending with relation r."""
    return nn.functional.nll_loss(log_probabilities, labels, reduction="sum") / (labels >= 0).sum().clamp(min=1)


def _attend_per_relation(logits: Tensor, weights: Tensor, first_rows: Tensor, bags: Segments) -> Tensor:
    """Return entry r of the log-softmax under relation r's attention. The linear classifier commutes with the sum."""
    rows, relation_count = bags.offset_positions(first_rows), logits.shape[1]
    offsets = torch.arange(relation_count, device=rows.device)[:, None] * len(rows) + bags.starts
    row_weights = weights.index_select(0, rows).T.flatten()
    pooled = nn.functional.embedding_bag(
        rows.repeat(relation_count), logits, offsets.flatten(), mode="sum", per_sample_weights=row_weights
    )
    return pooled.view(relation_count, len(bags), relation_count).log_softmax(2).diagonal(dim1=0, dim2=2)
