"""Bags: all sentences that mention one entity pair."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import permutations, product

import numpy as np
from transformers import BatchFeature

from ..core.ragged import Ragged, find_unique
from .cuts import cut_trees
from .examples import BagKeyFunction, ExampleBuilder, Examples
from .packing import WindowFormat, pack_items, pack_words, to_batch
from .sentence_table import SentenceTable
from .tokenized_documents import TokenizedDocument

BAG_ROW = np.dtype(
    [
        ("table_row", "<i4"),
        ("document", "<i4"),
        ("entities", "<i4", 2),  # this and the other pairs are (head, tail)
        ("types", "<i4", 2),
        ("word_spans", "<i4", (2, 2)),
        ("character_span", "<i4", 2),  # of the sentence in its document
        ("item_positions", "<i4", 2),
        ("item_count", "<i4"),
    ]
)
"""One sentence with one entity pair."""

_CUT_CHUNK_SIZE = 2048


@dataclass
class BagExamples(Examples):
    """One example per bag."""

    bags: Ragged  # per bag: `BAG_ROW` records
    items: Ragged  # per row: `ITEM` records
    bag_ids: dict[Hashable, int] = field(default_factory=dict)  # by bag key, if the examples were built from documents

    def __len__(self) -> int:
        return len(self.bags)

    def get_pairs(self, rows: np.ndarray) -> np.ndarray:
        """Return the document, head and tail of each of `rows`."""
        return np.column_stack([self.bags.values["document"][rows], self.bags.values["entities"][rows]])

    def get_first_pairs(self) -> np.ndarray:
        return self.get_pairs(self.bags.starts)

    def get_rows(self, indices: np.ndarray) -> Ragged:
        """Return the row indices of each bag at `indices`."""
        return Ragged.from_ranges(self.bags.starts[indices], self.bags.lengths[indices])

    def compute_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Order bags by their first sentence, so that a batch encodes a shared sentence once."""
        return np.argsort(self.bags.values["table_row"][self.bags.starts], kind="stable"), self.bags.lengths

    def pack(self, indices: np.ndarray) -> BatchFeature:
        return self.pack_rows(self.get_rows(indices))

    def pack_rows(self, bag_rows: Ragged) -> BatchFeature:
        """Pack bags that are given as lists of row indices."""
        rows, items = self.bags.values.take(bag_rows.values), self.items.take(bag_rows.values)
        sentences, row_sentences = find_unique(rows["table_row"], len(self.table.words))
        words = pack_words(self.table, sentences, np.ones_like(sentences), self.window_format)
        item_types = np.zeros(len(items.values), np.int32)
        item_types[items.starts[:, None] + rows["item_positions"]] = rows["types"]
        phrases = self.table.phrases.take(sentences)
        return to_batch(
            {
                **words,
                **pack_items(items, row_sentences, item_types, words),
                "pairs": self.get_pairs(bag_rows.values[bag_rows.starts]),
                "brackets": np.column_stack([phrases.values["start"], phrases.values["end"]]),
                "bracket_counts": phrases.lengths,
                "row_sentences": row_sentences,
                "row_spans": rows["word_spans"],
                "row_items": rows["item_positions"],
                "row_counts": bag_rows.lengths,
            }
        )


class BagBuilder(ExampleBuilder):
    def __init__(self, get_bag_key: BagKeyFunction, path_kinds: Sequence[str]) -> None:
        super().__init__(get_bag_key, path_kinds)
        self._bag_ids: dict[Hashable, int] = {}
        self._row_bags, self._row_fields = array("i"), array("i")

    def add_document(self, document_index: int, tokenized: TokenizedDocument) -> None:
        for sentence, head, tail, word_spans in _iter_sentence_pairs(tokenized):
            key = self.get_bag_key(document_index, tokenized.document, head, tail)
            self._row_bags.append(self._bag_ids.setdefault(key, len(self._bag_ids)))
            # The values follow the fields of `BAG_ROW`. The item fields are set by `build_examples`.
            self._row_fields.extend((tokenized.register_sentence(sentence), document_index, head, tail))
            self._row_fields.extend((tokenized.type_ids[head], tokenized.type_ids[tail], *word_spans))
            self._row_fields.extend((*tokenized.segmentation.get_sentence_span(sentence), 0, 0, 0))

    def build_examples(self, table: SentenceTable, window_format: WindowFormat | None) -> BagExamples:
        bags = Ragged.from_group_ids(np.array(self._row_bags, np.int32), len(self._bag_ids))
        rows = np.array(self._row_fields, "<i4").view(BAG_ROW).take(bags.values)
        items = []
        for start in range(0, len(rows) or 1, _CUT_CHUNK_SIZE):
            chunk = rows[start : start + _CUT_CHUNK_SIZE]
            starts, ends = chunk["word_spans"].reshape(-1, 2).T
            cut = cut_trees(table, chunk["table_row"], np.arange(len(starts)) // 2, starts, ends)
            chunk["item_positions"], chunk["item_count"] = cut.mention_positions.reshape(-1, 2), cut.items.lengths
            items.append(cut.items)
        return BagExamples(table, window_format, Ragged(rows, bags.lengths), Ragged.concatenate(items), self._bag_ids)


def _iter_sentence_pairs(tokenized: TokenizedDocument) -> Iterator[tuple[int, int, int, tuple[int, ...]]]:
    """Yield the sentence, head, tail and the word spans of their closest mentions, for each co-occurring pair."""
    spans_by_sentence: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(dict)
    for sentence, start, end, entity in tokenized.mentions:
        spans_by_sentence[sentence].setdefault(entity, []).append((start, end))
    for sentence, spans in spans_by_sentence.items():
        for head, tail in permutations(sorted(spans), 2):
            if tokenized.is_candidate(head, tail):
                first, second = min(product(spans[head], spans[tail]), key=lambda pair: abs(pair[0][0] - pair[1][0]))
                yield sentence, head, tail, first + second
