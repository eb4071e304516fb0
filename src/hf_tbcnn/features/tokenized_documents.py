"""Documents that are segmented into words, with their mentions located."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise, starmap

from ..core.documents import Document, get_entity_name, iter_mention_spans
from ..syntax.parsers import Parser
from ..syntax.trees import Tree
from ..text.mentions import NUMERIC_TYPES, locate_mentions, normalize_entity_type
from ..text.splitting import BLANK_LINE, Segmentation
from .sentence_table import SentenceCollector

_MAX_CACHED_TEXTS = 20_000


@dataclass
class _SegmentedText:
    segmentation: Segmentation
    trees: list[Tree] | None
    table_rows: dict[int, int] = field(default_factory=dict)

    @cached_property
    def word_boundaries(self) -> set[int]:
        return {*self.segmentation.starts, *self.segmentation.ends}


class DocumentTokenizer:
    """Tokenises the documents of one corpus, and collects the sentences that they use.

    Args:
        entity_types: the model's types. Ids start at 1; any other type gets 0.
        pair_types: the (head type, tail type) combinations to score, or None for all.
    """

    def __init__(
        self,
        parser: Parser,
        entity_types: Sequence[str],
        pair_types: Sequence[Sequence[str]] | None,
        preserve_spacing: bool,
        split_articles: bool,
    ) -> None:
        self.sentences = SentenceCollector(preserve_spacing)
        self.type_ids = {name.upper(): type_id for type_id, name in enumerate(entity_types, 1)}
        self.pair_types = {tuple(map(str.upper, types)) for types in pair_types} if pair_types else None
        self._parser, self.splits_articles = parser, split_articles
        self._cache: dict[str, _SegmentedText] = {}

    def __call__(self, document: Document) -> "TokenizedDocument":
        return TokenizedDocument(document, self._segment_text(document), self)

    def _segment_text(self, document: Document) -> _SegmentedText:
        """Cache single sentences, because a corpus of bags repeats a sentence for each of its pairs."""
        text = document["text"]
        if not document["words"] and not document["trees"] and document["sentences"] == [[0, len(text)]]:
            if text not in self._cache:
                if len(self._cache) > _MAX_CACHED_TEXTS:
                    self._cache.clear()
                self._cache[text] = _SegmentedText(*self._parser.analyze_document({**document, "entities": []}))
            cached = self._cache[text]
            if all(map(cached.word_boundaries.issuperset, iter_mention_spans(document))):
                return cached
        return _SegmentedText(*self._parser.analyze_document(document))


class TokenizedDocument:
    """A document with its `segmentation`, its word-level `mentions` and the `type_ids` of its entities."""

    def __init__(self, document: Document, text: _SegmentedText, tokenizer: DocumentTokenizer) -> None:
        self.document, self.segmentation = document, text.segmentation
        self.mentions = locate_mentions(document, text.segmentation)
        self._types = [normalize_entity_type(entity["type"], tokenizer.type_ids) for entity in document["entities"]]
        self.type_ids = [tokenizer.type_ids.get(name, 0) for name in self._types]
        self._pairs = None if document["pairs"] is None else set(map(tuple, document["pairs"]))
        self._text, self._tokenizer = text, tokenizer

    @property
    def scores_all_pairs(self) -> bool:
        return self._pairs is None and self._tokenizer.pair_types is None

    @cached_property
    def entity_names(self) -> list[str]:
        return [get_entity_name(self.document, entity) for entity in self.document["entities"]]

    def is_candidate(self, head: int, tail: int) -> bool:
        """Return whether the pair is scored. An entity without a type is never excluded by `pair_types`."""
        if self._pairs is not None:
            return (head, tail) in self._pairs
        types, allowed = (self._types[head], self._types[tail]), self._tokenizer.pair_types
        return allowed is None or "" in types or types in allowed

    def find_articles(self) -> list[range]:
        """Return the sentences of each article, or of the whole document unless the tokenizer `splits_articles`.

        An article starts at each paragraph that has names, none of which the current article has.
        """
        segmentation, text = self.segmentation, self.document["text"]
        if not (self._tokenizer.splits_articles and BLANK_LINE.search(text)):
            return [range(segmentation.sentence_count)]
        paragraph_starts = [0] + [
            sentence
            for sentence, word in enumerate(segmentation.bounds[1:-1], 1)
            if BLANK_LINE.search(text, segmentation.ends[word - 1], segmentation.starts[word])
        ]
        article_starts: list[int] = [0]
        article_entities: set[int] = set()
        for paragraph, mentions in groupby(
            self.mentions, lambda mention: bisect_right(paragraph_starts, mention.sentence)
        ):
            entities = {mention.entity for mention in mentions if self._types[mention.entity] not in NUMERIC_TYPES}
            if entities and article_entities and entities.isdisjoint(article_entities):
                article_starts.append(paragraph_starts[paragraph - 1])
                article_entities = set()
            article_entities |= entities
        return list(starmap(range, pairwise([*article_starts, segmentation.sentence_count])))

    def register_sentence(self, sentence: int) -> int:
        """Add the sentence to the table, and return its row. Only registered sentences are parsed."""
        table_rows, trees = self._text.table_rows, self._text.trees
        if sentence not in table_rows:
            table_rows[sentence] = self._tokenizer.sentences.add_sentence(
                self.document["text"], self.segmentation, sentence, trees[sentence] if trees else None
            )
        return table_rows[sentence]
