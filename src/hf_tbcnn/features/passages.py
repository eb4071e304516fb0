"""Passages: windows of a document's sentences, with their entities, pairs and paths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from transformers import BatchFeature

from ..core.ragged import Ragged, compute_starts, concatenate_ranges, create_records
from .cuts import cut_trees
from .examples import BagKeyFunction, ExampleBuilder, Examples
from .packing import WindowFormat, pack_items, pack_words, to_batch
from .paths import MAX_SENTENCES, MENTION, PATH, SentenceWindow, encode_path_kinds, find_windows
from .sentence_table import SentenceTable
from .tokenized_documents import TokenizedDocument

NAME_OVERLAP_COUNT = 5

SENTENCE = np.dtype([(name, "<i4") for name in ("table_row", "index", "start", "end")])
ENTITY = np.dtype([(name, "<i4") for name in ("document", "index", "type")])
LINK = np.dtype(
    [("head", "<i2"), ("tail", "<i2"), ("name_overlap", "<i2"), ("is_scored", "<i2"), ("path_count", "<i4")]
)
PASSAGE_DTYPES = (SENTENCE, ENTITY, MENTION, LINK, PATH)


class Passages(NamedTuple):
    """Records of `PASSAGE_DTYPES`, with one row per passage.

    An `index` field is relative to the document. All other references are relative to the passage.
    """

    sentences: Ragged
    entities: Ragged
    mentions: Ragged
    links: Ragged
    paths: Ragged

    def take(self, indices: np.ndarray) -> "Passages":
        return Passages(*(field.take(indices) for field in self))

    def filter_links(self, mask: np.ndarray) -> "Passages":
        """Keep the links at which `mask` is true, and their paths."""
        path_mask = mask.repeat(self.links.values["path_count"])
        return self._replace(links=self.links.filter(mask), paths=self.paths.filter(path_mask))

    def find_pairs(self) -> Ragged:
        """Return the document, head and tail of each passage's scored links, with the document's entity indices."""
        links = self.links.filter(self.links.values["is_scored"] > 0)
        offsets, entities = links.broadcast(self.entities.starts), self.entities.values
        heads, tails = links.values["head"] + offsets, links.values["tail"] + offsets
        pairs = np.column_stack([entities["document"][heads], entities["index"][heads], entities["index"][tails]])
        return Ragged(pairs, links.lengths)


@dataclass
class PassageExamples(Examples):
    """One example per passage that has a pair to score."""

    passages: Passages

    def __len__(self) -> int:
        return len(self.passages.sentences)

    def get_first_pairs(self) -> np.ndarray:
        pairs = self.passages.find_pairs()
        return pairs.values[pairs.starts]

    def sum_over_sentences(self, table_values: np.ndarray) -> np.ndarray:
        """Sum a value per table row over the sentences of each passage."""
        sentences = self.passages.sentences
        return np.bincount(sentences.row_ids, table_values[sentences.values["table_row"]], len(self)).astype(np.int64)

    def compute_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """Order passages by entity count, which minimises the padding of their pair grids."""
        costs = self.passages.paths.lengths + 2 * self.sum_over_sentences(self.table.words.lengths)
        return np.argsort(self.passages.entities.lengths, kind="stable"), costs

    def pack(self, indices: np.ndarray) -> BatchFeature:
        return self.pack_passages(self.passages.take(indices))

    def pack_passages(self, passages: Passages, blank_entities: np.ndarray | None = None) -> BatchFeature:
        """Pack `passages`. `blank_entities` is a mask of the entities whose words are replaced by `BLANK_FORM`."""
        sentences, entities, mentions, links, paths = passages
        table_rows, starts, ends = sentences.values["table_row"], mentions.values["start"], mentions.values["end"]
        mention_sentences = mentions.values["sentence"] + mentions.broadcast(sentences.starts)
        mention_entities = mentions.values["entity"] + mentions.broadcast(entities.starts)
        blank_words = None
        if blank_entities is not None:
            first_words = compute_starts(self.table.words.lengths[table_rows])[mention_sentences] + starts
            blank_words = concatenate_ranges(first_words, (ends - starts) * blank_entities[mention_entities])
        words = pack_words(self.table, table_rows, sentences.lengths, self.window_format, blank_words)
        items, mention_positions = cut_trees(self.table, table_rows, mention_sentences, starts, ends)
        item_types = np.zeros(len(items.values), np.int64)
        item_types[items.starts[mention_sentences] + mention_positions] = entities.values["type"][mention_entities]

        bits = np.unpackbits(paths.values["sentences"].copy().view(np.uint8), bitorder="little")
        path_ids, path_sentences = np.divmod(np.flatnonzero(bits.view(bool)), MAX_SENTENCES)
        entity_offsets, mention_offsets = links.broadcast(entities.starts), paths.broadcast(mentions.starts)
        return to_batch(
            {
                **words,
                **pack_items(items, np.arange(len(table_rows)), item_types, words),
                "pairs": passages.find_pairs().values,
                "sentence_counts": sentences.lengths,
                "entity_counts": entities.lengths,
                "mention_entities": mention_entities,
                "mention_sentences": mention_sentences,
                "mention_positions": mention_positions,
                "link_heads": links.values["head"] + entity_offsets,
                "link_tails": links.values["tail"] + entity_offsets,
                "link_name_overlaps": links.values["name_overlap"],
                "path_counts": links.values["path_count"],
                "path_heads": paths.values["head"] + mention_offsets,
                "path_tails": paths.values["tail"] + mention_offsets,
                "path_kinds": paths.values["kinds"],
                "path_lengths": np.bincount(path_ids, minlength=len(paths.values)),
                "path_sentences": path_sentences + paths.broadcast(sentences.starts)[path_ids],
                "scored_links": np.flatnonzero(links.values["is_scored"]),
            }
        )


class PassageBuilder(ExampleBuilder):
    def __init__(self, get_bag_key: BagKeyFunction, path_kinds: Sequence[str]) -> None:
        super().__init__(get_bag_key, path_kinds)
        self._passages: list[tuple[np.ndarray, ...]] = []

    def add_document(self, document_index: int, tokenized: TokenizedDocument) -> None:
        segmentation = tokenized.segmentation
        kinds = encode_path_kinds(self.path_kinds)
        for window in find_windows(tokenized.mentions, segmentation, kinds, tokenized.find_articles()):
            links, paths = _create_links(window, tokenized)
            if links["is_scored"].any():
                sentences = [
                    (tokenized.register_sentence(index), index, *segmentation.get_sentence_span(index))
                    for index in window.sentences
                ]
                entities = [(document_index, index, tokenized.type_ids[index]) for index in window.entities.tolist()]
                self._passages.append(
                    (np.array(sentences, SENTENCE), np.array(entities, ENTITY), window.mentions, links, paths)
                )

    def build_examples(self, table: SentenceTable, window_format: WindowFormat | None) -> PassageExamples:
        fields = (
            Ragged.from_arrays([passage[index] for passage in self._passages], dtype)
            for index, dtype in enumerate(PASSAGE_DTYPES)
        )
        return PassageExamples(table, window_format, Passages(*fields))


def _create_links(window: SentenceWindow, tokenized: TokenizedDocument) -> tuple[np.ndarray, np.ndarray]:
    """Return the `LINK` records of both directions of each pair, and their `PATH` records in the same order."""
    paths, path_count = np.tile(window.paths, 2), len(window.paths)
    paths["head"][path_count:], paths["tail"][path_count:] = window.paths["tail"], window.paths["head"]
    entity_count, mention_entities = len(window.entities), window.mentions["entity"]
    path_keys = mention_entities[paths["head"]] * entity_count + mention_entities[paths["tail"]]
    link_keys, path_counts = np.unique(path_keys, return_counts=True)
    heads, tails = np.divmod(link_keys, entity_count)
    pairs = window.entities[heads].tolist(), window.entities[tails].tolist()
    links = create_records(
        LINK,
        head=heads,
        tail=tails,
        name_overlap=_compute_name_overlaps([tokenized.entity_names[index] for index in window.entities.tolist()])[
            heads, tails
        ],
        is_scored=tokenized.scores_all_pairs or list(map(tokenized.is_candidate, *pairs)),
        path_count=path_counts,
    )
    return links, paths.take(np.argsort(path_keys, kind="stable"))


def _compute_name_overlaps(names: list[str]) -> np.ndarray:
    """Return (entities, entities): 0 if two names share no stem, 1 if some, 2 or 3 if all of one, 4 if all of both."""
    stem_ids: dict[str, int] = {}
    name_stems = [[stem_ids.setdefault(word[:4], len(stem_ids)) for word in name.casefold().split()] for name in names]
    has_stem = np.zeros((len(names), len(stem_ids)), np.float32)
    stems = Ragged.from_lists(name_stems)
    has_stem[stems.row_ids, stems.values] = 1
    shared = has_stem @ has_stem.T
    is_subset = shared == shared.diagonal()[:, None]
    return np.where(shared > 0, 1 + is_subset + 2 * is_subset.T, 0)
