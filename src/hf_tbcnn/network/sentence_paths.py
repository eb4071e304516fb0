"""The document encoder as an encoder of single sentences, so that a bag model can start from the bundled extractor."""

from dataclasses import fields

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..features.batches import BagBatch, PassageBatch, TextBatch
from ..features.paths import CONSECUTIVE
from .bridge_layer import BridgeLayer
from .path_encoders import CentredPathEncoder


class SentencePathEncoder(nn.Module):
    """Encodes each row as a passage of one sentence and two entities. Its submodules mirror `DocumentNetwork`'s."""

    runs_concurrently = True

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        self.output_size = config.hidden_size
        self.encoder = CentredPathEncoder(config)
        self.bridges = nn.ModuleList(BridgeLayer(config) for _ in range(config.bridge_layers))
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(self, forms: Tensor, batch: BagBatch) -> Tensor:
        """Map (forms, word_size) to (rows, hidden_size)."""
        passages = convert_rows_to_passages(batch)
        links = self.encoder(forms, passages)
        for bridge in self.bridges:
            links = bridge(links, passages)
        return self.norm(links.index_select(0, passages.scored_links))


def convert_rows_to_passages(batch: BagBatch) -> PassageBatch:
    """Row r has the mentions, entities, links and paths 2r and 2r + 1, in text order. Link i starts at entity i."""
    heads, tails = batch.row_items.unbind(1)
    indices = torch.arange(2 * len(heads), device=heads.device)
    row_ones, link_ones = torch.ones_like(heads), torch.ones_like(indices)
    return PassageBatch(
        **{field.name: getattr(batch, field.name) for field in fields(TextBatch)},
        sentence_counts=row_ones,
        entity_counts=2 * row_ones,
        mention_entities=indices,
        mention_sentences=indices // 2,
        mention_positions=batch.row_items.sort(1).values.flatten(),
        link_heads=indices,
        link_tails=indices ^ 1,
        link_name_overlaps=0 * link_ones,
        path_counts=link_ones,
        path_heads=indices,
        path_tails=indices ^ 1,
        path_kinds=CONSECUTIVE * link_ones,
        path_lengths=link_ones,
        path_sentences=indices // 2,
        scored_links=indices[::2] + (heads > tails),
    )
