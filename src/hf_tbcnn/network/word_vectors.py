"""A vector for each word form of a batch: static, or from a transformer backbone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..features.batches import MAX_ENTITY_RANKS, PassageBatch, TextBatch
from ..layers.dropout import Dropout
from ..layers.embeddings import FeatureEmbedding
from ..layers.linear import Dense
from ..layers.segments import Segments
from .attention_projections import get_head_count, project_queries_and_keys
from .backbone import create_backbone, encode_windows, run_backbone
from .layer_mix import LayerMix

_MARK_SCALE = 0.1
"""Mention marks train at the learning rate of new layers, but are added to pretrained embeddings of small norm."""


class FormVectors(NamedTuple):
    vectors: Tensor  # (forms, word_size)
    attention: tuple[Tensor, Tensor] | None = None  # for `pair_context`: (forms, heads, head size) queries and keys


class WordVectors(nn.Module):
    """Embeds each form as the mean of its pieces. With a backbone or context vectors, each word is a form."""

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        self.dropout = Dropout(config.word_dropout)
        self.outputs_attention, self.split_fused_attention = config.pair_context, config.split_fused_attention
        self.backbone = self.marks = None
        self.context = Dense(config.context_size, config.word_size, bias=False) if config.context_size else None
        if config.backbone_config is None:
            self.pieces = nn.Embedding(config.vocab_size, config.word_size)
        else:
            self.backbone = create_backbone(config.backbone_config)
            self.mix = LayerMix(config, self.backbone.config.num_hidden_layers)
            if config.mark_mentions:
                self.marks = FeatureEmbedding(
                    [config.num_entity_types + 2, MAX_ENTITY_RANKS + 1], self.table.embedding_dim
                )

    @property
    def table(self) -> nn.Embedding:
        return self.pieces if self.backbone is None else self.backbone.get_input_embeddings()

    def forward(self, batch: TextBatch) -> FormVectors:
        table, indices, forms = self.table.weight, batch.input_ids, Segments(batch.piece_counts)
        if self.backbone is not None:
            inputs = self.table(batch.window_ids)
            if self.marks is not None and isinstance(batch, PassageBatch):
                marks = forms.broadcast_to_rows(self.marks(*batch.compute_word_marks()))
                inputs = (
                    inputs.flatten(0, 1).index_add(0, batch.piece_positions, marks, alpha=_MARK_SCALE).view_as(inputs)
                )
            states = encode_windows(self._encode_pieces, inputs, batch.window_mask)
            table, indices = states.flatten(0, 1).to(table.dtype), batch.piece_positions
        vectors = nn.functional.embedding_bag(indices, table, forms.starts, mode="mean")
        if self.context is not None:
            if len(batch.word_contexts) != len(vectors):
                raise InputError("the model has a context_size, so its processor needs context_vectors=True.")
            vectors = vectors + self.context(batch.word_contexts.to(vectors.dtype))
        if not self.outputs_attention:
            return FormVectors(self.dropout(vectors))
        vectors, queries, keys = vectors.chunk(3, 1)
        shape = get_head_count(self.backbone), -1
        return FormVectors(self.dropout(vectors), (queries.unflatten(1, shape), keys.unflatten(1, shape)))

    def _encode_pieces(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return each piece's vector, concatenated for `pair_context` with its last-layer query and key."""
        output = run_backbone(self.backbone, inputs, mask, self.outputs_attention or self.mix.needs_every_layer)
        states = self.mix(output)
        if not self.outputs_attention:
            return states
        projections = project_queries_and_keys(self.backbone, output.hidden_states[-2], self.split_fused_attention)
        return torch.cat([states, *(projection.to(states.dtype) for projection in projections)], 2)
