"""Encoders that produce one vector per evidence path of a passage."""

import torch
from torch import Tensor, nn

from ..configuration_tbcnn import TreeCNNConfig
from ..core.normalization import WORD_SHAPE_COUNT
from ..features.batches import MAX_ENTITY_RANKS, PassageBatch
from ..features.passages import NAME_OVERLAP_COUNT
from ..features.paths import PATH_KINDS
from ..features.sentence_table import CATEGORY_COUNT
from ..layers.convolution import TableConvolution
from ..layers.dropout import Dropout
from ..layers.embeddings import FeatureEmbedding, bucket_distance
from ..layers.linear import Dense
from ..layers.lstm import PackedBiLSTM
from ..layers.segments import Segments, gather_sum, scatter_max
from .centred_encoder import PairConvolution, PhraseEncoder, merge_categories_and_types
from .word_encoders import PositionEmbedding

_RANK_COUNT = 8
_MAX_SENTENCE_DISTANCE, _MAX_ITEM_DISTANCE = 5, 16
_ITEMS_PER_CHUNK = 400_000


class ItemLayer(nn.Module):
    """A residual convolution over each sentence's items.

    Each item is also updated from its sentence and the passage's first entity, and each mention from its entity.
    """

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        size = config.num_filters
        self.norm = nn.LayerNorm(size)
        self.convolution = TableConvolution(size, size, config.kernel_size)
        self.sentence = Dense(2 * size, size)
        self.entity = Dense(size, size)
        self.dropout = Dropout(config.dropout)

    def forward(self, items: Tensor, batch: PassageBatch) -> Tensor:
        normed, sequences = self.norm(items), batch.item_segments
        entities = batch.average_mentions(normed.index_select(0, batch.mention_items))
        topics = batch.sentence_segments.broadcast_to_rows(entities.index_select(0, batch.entity_segments.starts))
        sentences = self.sentence(torch.cat([sequences.max(normed), topics], 1))
        indices = torch.arange(len(items), device=items.device)
        update = self.convolution(normed, indices, sequences, (sentences, sequences.segment_ids[:, None]))
        update = update.index_add(0, batch.mention_items, self.entity(entities).index_select(0, batch.mention_entities))
        return items + self.dropout(nn.functional.gelu(update))


class CentredPathEncoder(nn.Module):
    """Encodes each sentence once, cut around all its mentions. A path sums the vectors of its parts."""

    batch_budget = 6000
    runs_concurrently = True

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        filter_count, size, type_count = config.num_filters, config.hidden_size, config.num_entity_types + 1
        self.output_size = size
        self.shapes = FeatureEmbedding([WORD_SHAPE_COUNT], config.word_size)
        self.phrases = PhraseEncoder(config)
        self.item_features = FeatureEmbedding(
            [CATEGORY_COUNT + type_count, _RANK_COUNT**2 + 1, _RANK_COUNT], filter_count
        )
        self.layers = nn.ModuleList(ItemLayer(config) for _ in range(config.item_layers))
        self.norm = nn.LayerNorm(filter_count)
        self.dropout = Dropout(config.dropout)
        self.mentions = Dense(3 * filter_count, 4 * size)
        self.sentences = Dense(filter_count, size)
        self.reader = PairConvolution(config, filter_count, filter_count // 3, use_tree_distances=True)
        self.same_sentence = Dense(PairConvolution.PIECE_COUNT * (filter_count // 3), size)
        distance_count = (2 * _MAX_SENTENCE_DISTANCE + 1) * (2 * _MAX_ITEM_DISTANCE + 1)
        self.path_features = FeatureEmbedding(
            [distance_count, 2 ** len(PATH_KINDS) * NAME_OVERLAP_COUNT, type_count**2], size
        )

    def forward(self, forms: Tensor, batch: PassageBatch) -> Tensor:
        """Map (forms, word_size) to (paths, hidden_size)."""
        forms = forms + self.shapes(batch.form_shapes)
        phrases = self.dropout(self.phrases(forms, batch).index_select(0, batch.item_phrases))
        items = phrases + self._embed_item_features(batch)
        for layer in self.layers:
            items = layer(items, batch)
        items = self.norm(items)

        mentions = items.index_select(0, batch.mention_items)
        pooled = scatter_max(mentions, batch.mention_entities, len(batch.mention_counts))
        names = batch.average_mentions(phrases.index_select(0, batch.mention_items))
        mentions = torch.cat([mentions, torch.cat([pooled, names], 1).index_select(0, batch.mention_entities)], 1)
        # Each mention has four consecutive rows: additive as head and as tail, then multiplicative as head and as tail.
        roles = self.mentions(self.dropout(mentions)).view(4 * len(mentions), -1)
        heads, tails = 4 * batch.path_heads, 4 * batch.path_tails
        sentences = self.sentences(self.dropout(batch.item_segments.max(items)))

        index = torch.cat([torch.stack([heads, tails + 1], 1), self._index_path_features(batch) + len(roles)], 1)
        paths = gather_sum(torch.cat([roles, self.path_features.weight]), index)
        paths = torch.addcmul(paths, roles.index_select(0, heads + 2), roles.index_select(0, tails + 3))
        paths = paths + nn.functional.embedding_bag(
            batch.path_sentences, sentences, Segments(batch.path_lengths).starts
        )
        paths.index_add_(0, *self._encode_shared_sentences(items, batch))
        return nn.functional.gelu(paths)

    def _embed_item_features(self, batch: PassageBatch) -> Tensor:
        """Embed the category or entity type, the entity's rank and mention count, and the sentence's position."""
        categories = merge_categories_and_types(batch.items)
        ranks = batch.entity_segments.positions.clamp(max=_RANK_COUNT - 1)
        salience = ranks * _RANK_COUNT + batch.mention_counts.clamp(max=_RANK_COUNT)
        item_salience = torch.zeros_like(categories).index_copy_(
            0, batch.mention_items, salience[batch.mention_entities]
        )
        sentence_positions = batch.item_segments.broadcast_to_rows(batch.sentence_segments.positions)
        return self.item_features(categories, item_salience, sentence_positions)

    def _index_path_features(self, batch: PassageBatch) -> Tensor:
        """Index the distance in sentences and items, the path kinds with the name overlap, and the two entity types."""
        heads, tails = batch.path_heads, batch.path_tails
        sentence_distances = batch.mention_sentences[tails] - batch.mention_sentences[heads]
        item_distances = batch.mention_items[tails] - batch.mention_items[heads]
        item_distances = torch.where(sentence_distances == 0, item_distances, item_distances // 8)
        distances = bucket_distance(sentence_distances, _MAX_SENTENCE_DISTANCE) * (2 * _MAX_ITEM_DISTANCE + 1)
        distances += bucket_distance(item_distances, _MAX_ITEM_DISTANCE)
        kinds = batch.path_kinds * NAME_OVERLAP_COUNT + batch.path_segments.broadcast_to_rows(batch.link_name_overlaps)
        types = batch.item_types[batch.mention_items]
        # This pairing function keeps existing indices unchanged when fine-tuning adds types.
        larger = torch.maximum(types[heads], types[tails])
        return self.path_features.compute_indices(distances, kinds, larger * (larger + 1) + types[heads] - types[tails])

    def _encode_shared_sentences(self, items: Tensor, batch: PassageBatch) -> tuple[Tensor, Tensor]:
        """Return the paths whose mentions share a sentence, and level 2's encoding of that sentence for each."""
        sentences, segments = batch.mention_sentences[batch.path_heads], batch.item_segments
        paths = torch.nonzero(sentences == batch.mention_sentences[batch.path_tails])[:, 0]
        item_features = batch.items._replace(phrases=torch.arange(len(items), device=items.device))
        # Pairs times items is cubic in the mentions of a sentence, so pairs are processed in chunks.
        pieces = []
        for chunk in paths.split(max(1, _ITEMS_PER_CHUNK // int(segments.lengths.max()))):
            sequences = Segments(segments.lengths[sentences[chunk]])
            selected = item_features.select(sequences.offset_positions(segments.starts[sentences[chunk]]))
            heads, tails = (batch.mention_positions[side[chunk]] for side in (batch.path_heads, batch.path_tails))
            pieces.append(self.reader(items, selected, sequences, heads, tails))
        return paths, self.same_sentence(self.dropout(torch.cat(pieces)))


class LSTMPathEncoder(nn.Module):
    """Huang et al., 2021: a BiLSTM over the words of each path, then an MLP over [h, t, |h - t|, h * t]."""

    def __init__(self, config: TreeCNNConfig) -> None:
        super().__init__()
        self.output_size = config.hidden_size
        self.words = PositionEmbedding(config)
        self.types = nn.Embedding(config.num_entity_types + 2, config.position_size)
        self.entities = nn.Embedding(MAX_ENTITY_RANKS + 1, config.position_size)
        self.lstm = PackedBiLSTM(self.words.output_size + 2 * config.position_size, config.num_filters)
        self.dropout = Dropout(config.dropout)
        self.hidden = Dense(4 * self.lstm.output_size, config.hidden_size)

    def forward(self, forms: Tensor, batch: PassageBatch) -> Tensor:
        first_words, lengths = batch.mention_words
        types, ranks = batch.compute_word_marks()
        words = torch.cat([forms.index_select(0, batch.word_forms), self.types(types), self.entities(ranks)], 1)

        sentences = Segments(batch.word_counts[batch.path_sentences])
        path_words = sentences.offset_positions(batch.word_segments.starts[batch.path_sentences])
        paths = Segments(Segments(batch.path_lengths).sum(sentences.lengths))
        mentions = torch.stack([batch.path_heads, batch.path_tails], 1)
        starts = paths.sum((path_words[:, None] < paths.broadcast_to_rows(first_words[mentions])).long())
        spans = torch.stack([starts, starts + lengths[mentions]], 2)
        states = self.lstm(self.words(words.index_select(0, path_words), paths, spans), paths)

        mention_segments = Segments(lengths[mentions].flatten())
        mention_words = mention_segments.offset_positions((paths.starts[:, None] + starts).flatten())
        head, tail = mention_segments.mean(states.index_select(0, mention_words)).view(len(paths), 2, -1).unbind(1)
        return self.hidden(self.dropout(torch.cat([head, tail, (head - tail).abs(), head * tail], 1))).relu()
