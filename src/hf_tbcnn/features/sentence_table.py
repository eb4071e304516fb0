"""The distinct sentences of a corpus with their trees, as flat arrays."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import batched, chain

import numpy as np

from ..core.normalization import get_word_shape, unescape_word
from ..core.ragged import Ragged, create_records
from ..layers.word_encoder import BiLSTMWordEncoder
from ..syntax.trees import Tree
from ..text.splitting import Segmentation
from .vocabulary import Form

CATEGORY_COUNT = 512
BLANK_FORM = 0
"""The empty word, which has the unknown piece. Name dropout substitutes it for the words of a name."""

PHRASE = np.dtype([("start", "<i4"), ("end", "<i4"), ("category", "<i4")])

CorpusParser = Callable[[Sequence[Sequence[str]]], Iterable[tuple[int, Tree]]]


@cache
def hash_category(label: str) -> int:
    """Hash a constituent label or tag, so that a model accepts any parser's label set. 0 is reserved for mentions."""
    return 1 + zlib.crc32(label.split("+")[0].encode()) % (CATEGORY_COUNT - 1)


@dataclass
class SentenceTable:
    pieces: Ragged  # per form
    shapes: np.ndarray  # per form
    words: Ragged  # per sentence: forms
    tags: Ragged  # per sentence: the category of each word
    phrases: Ragged  # per sentence: `PHRASE` records in pre-order
    contexts: Ragged | None = None  # per sentence: the context vector of each word


class SentenceCollector:
    """Indexes distinct sentences, so that each is parsed and tokenised once.

    Args:
        preserve_spacing: whether a word's form depends on the character before it.
    """

    def __init__(self, preserve_spacing: bool = False) -> None:
        self._preserve_spacing = preserve_spacing
        self._interned_words: dict[str, str] = {}
        self._sentences: list[tuple[str, ...]] = []
        self._spaced_forms: list[tuple[Form, ...]] = []
        self._given_trees: dict[int, Tree] = {}
        self._indices: dict[object, int] = {}

    def add_sentence(self, text: str, segmentation: Segmentation, sentence: int, tree: Tree | None = None) -> int:
        """Return the table row of one sentence of `text`."""
        word_list = segmentation.get_words(text, sentence)
        words = tuple(map(self._interned_words.setdefault, word_list, word_list))
        spans = segmentation.get_word_spans(sentence) if self._preserve_spacing else ()
        forms = tuple(_create_form(text, word, start) for word, (start, _) in zip(words, spans, strict=False))
        index = self._indices.setdefault((words, forms, tree and repr(tree)), len(self._sentences))
        if index == len(self._sentences):
            self._sentences.append(words)
            self._spaced_forms.append(forms)
            if tree is not None:
                self._given_trees[index] = tree
        return index

    def build_table(
        self, parse: CorpusParser, tokenize: Callable[[list[Form]], Ragged], encoder: BiLSTMWordEncoder | None = None
    ) -> SentenceTable:
        """Parse and tokenise the sentences. With an `encoder`, the table also gets their context vectors."""
        sentences: Sequence[Sequence] = self._spaced_forms if self._preserve_spacing else self._sentences
        form_ids = {key: index for index, key in enumerate(dict.fromkeys(chain([""], chain.from_iterable(sentences))))}
        forms = [key if isinstance(key, Form) else Form(key) for key in form_ids]
        word_forms = np.fromiter(map(form_ids.__getitem__, chain.from_iterable(sentences)), np.int32)
        word_counts = list(map(len, sentences))
        return SentenceTable(
            tokenize(forms),
            np.array([get_word_shape(unescape_word(form.word)) for form in forms], np.int64),
            Ragged(word_forms, word_counts),
            *_flatten_trees(self._given_trees.items() or parse(self._sentences)),
            contexts=None if encoder is None else Ragged(encoder.compute_context_vectors(self._sentences), word_counts),
        )


def _create_form(text: str, word: str, start: int) -> Form:
    follows_space = start > 0 and text[start - 1].isspace()
    return Form(word, " " if follows_space else "", is_attached=start > 0 and not follows_space)


def _flatten_trees(indexed_trees: Iterable[tuple[int, Tree]]) -> tuple[Ragged, Ragged]:
    """Return the tags and the phrases, sorted by index."""
    order: list[int] = []
    tags, phrases = [Ragged(np.zeros(0, np.int32), [])], [Ragged(np.zeros(0, PHRASE), [])]
    for chunk in batched(indexed_trees, 4096):
        indices, trees = zip(*chunk, strict=True)
        order += indices
        tags.append(Ragged.from_lists([list(map(hash_category, tree.tags)) for tree in trees]))
        starts, ends, labels = zip(*[phrase for tree in trees for phrase in tree.phrases], strict=True)
        records = create_records(PHRASE, start=starts, end=ends, category=list(map(hash_category, labels)))
        phrases.append(Ragged(records, [len(tree.phrases) for tree in trees]))
    inverse_order = np.argsort(order)
    return Ragged.concatenate(tags).take(inverse_order), Ragged.concatenate(phrases).take(inverse_order)
