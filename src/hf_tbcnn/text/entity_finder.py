"""Entity recognition in plain text."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ..core.documents import Document, create_document
from ..layers.word_encoder import BiLSTMWordEncoder
from .anaphora import add_anaphors
from .gender import GenderGuesser
from .grouping import group_mentions
from .hub_tagger import HubTagger
from .language import is_foreign
from .mentions import NUMERIC_TYPES, TypedSpan, map_entity_type
from .splitting import Segmentation, split_document
from .tagger import MentionTagger

logger = logging.getLogger(__name__)

_SEPARATORS = frozenset(".,;:-–—")


class EntityFinder:
    """Converts texts to documents with entities.

    The code in format 1 checkpoints imports this class from the package, and passes the first four arguments by
    position.

    Args:
        ner: a Hub token-classification model. By default, `tagger` is used.
        model_types: the relation model's entity types, to which the labels of `ner` are mapped.
        include_numeric: whether dates and numbers are entities.
        resolve_anaphors: whether pronouns and descriptions such as "the company" become mentions.
        tagger: a checkpoint's own tagger. By default, the bundled one.
        encoder: the parser's word encoder, which the bundled tagger shares if it can.
        hub_options: passed to `from_pretrained` for `ner`.
    """

    def __init__(
        self,
        ner: str | None = None,
        model_types: Sequence[str] = (),
        include_numeric: bool = True,
        device: Any = None,
        resolve_anaphors: bool = False,
        tagger: MentionTagger | None = None,
        encoder: BiLSTMWordEncoder | None = None,
        **hub_options: Any,
    ) -> None:
        self._model_types, self._include_numeric = model_types, include_numeric
        self._tagger = (tagger or MentionTagger.load_bundled(encoder)).to(device or "cpu")
        self._hub_tagger = None if ner is None else HubTagger(ner, device, **hub_options)
        self._resolves_anaphors, self._checks_language = resolve_anaphors, ner is None and tagger is None
        self._guess_gender = GenderGuesser(self._tagger.encoder, self._tagger.head.settings["gender_axis"])

    def __call__(self, texts: Sequence[str]) -> list[Document]:
        segmented = [(text, split_document(create_document(text, []))) for text in texts]
        text_sentences = [segmentation.get_sentences(text) for text, segmentation in segmented]
        self._check_language(texts, text_sentences)
        sentences = list(chain.from_iterable(text_sentences))
        spans = self._tagger.tag_sentences(sentences)
        if self._hub_tagger is not None:
            spans = list(self._tag_with_hub_model(self._hub_tagger, sentences, spans))
        remaining = iter(spans)
        return [
            self._create_document(text, segmentation, islice(remaining, segmentation.sentence_count))
            for text, segmentation in segmented
        ]

    def add_anaphors(self, document: Document, segmentation: Segmentation) -> Document:
        """Return a copy of `document` whose entities also have their pronouns and descriptions as mentions."""
        sentence_starts = [segmentation.starts[word] for word in segmentation.bounds[:-1]]
        return add_anaphors(document, segmentation.visible_text, sentence_starts, self._guess_gender)

    def _check_language(self, texts: Sequence[str], text_sentences: list[list[tuple[str, ...]]]) -> None:
        """Warn about the first text that is not English."""
        for text, sentences in zip(texts, text_sentences, strict=True):
            if self._checks_language and is_foreign(chain.from_iterable(sentences), self._tagger.encoder.tokenizer):
                self._checks_language = False
                logger.warning("The text %r is not English, the bundled tagger's language. Expect errors.", text[:40])

    def _create_document(self, text: str, segmentation: Segmentation, spans: Iterable[list[TypedSpan]]) -> Document:
        mentions = []
        for sentence, sentence_spans in enumerate(spans):
            word_spans = segmentation.get_word_spans(sentence)
            for start, end, entity_type in sentence_spans:
                words = _trim_mention(text, word_spans, start, end)
                if words and (self._include_numeric or entity_type not in NUMERIC_TYPES):
                    mentions.append(TypedSpan(words[0][0], words[-1][1], entity_type))
        document = create_document(text, group_mentions(text, mentions, self._guess_gender))
        document["segmentation"] = segmentation
        return self.add_anaphors(document, segmentation) if self._resolves_anaphors else document

    def _tag_with_hub_model(
        self, tagger: HubTagger, sentences: Sequence[Sequence[str]], bundled_spans: list[list[TypedSpan]]
    ) -> Iterator[list[TypedSpan]]:
        """Yield the Hub model's spans, plus the bundled tagger's dates and numbers if the Hub model lacks the type."""
        missing_types = NUMERIC_TYPES - set(map(map_entity_type, tagger.types))
        for words, spans, fallback_spans in zip(sentences, tagger.tag_sentences(sentences), bundled_spans, strict=True):
            yield [span._replace(type=map_entity_type(span.type, self._model_types)) for span in spans] + [
                fallback
                for fallback in fallback_spans
                if fallback.type in missing_types
                and any(map(str.isdigit, "".join(words[fallback.start : fallback.end])))
                and not any(span.start < fallback.end and fallback.start < span.end for span in spans)
            ]


def _trim_mention(text: str, word_spans: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    """Return the words of a mention, with balanced parentheses and without outer separators or emoji."""
    while start < end and text[slice(*word_spans[start])] in _SEPARATORS:
        start += 1
    while start < end and text[slice(*word_spans[end - 1])] in _SEPARATORS - {"."}:  # "Co ." keeps its stop
        end -= 1
    initials = "".join(text[offset] for offset, _ in word_spans[start : end + 1])
    inside, following = initials[: end - start], initials[end - start :]
    if inside.count("(") > inside.count(")"):
        end = end + 1 if following == ")" else start + inside.rindex("(")
    elif inside.count(")") > inside.count("("):
        end = start + inside.index(")")
    return [span for span in word_spans[start:end] if unicodedata.category(text[span[0]]) not in ("So", "Mn", "Cf")]
