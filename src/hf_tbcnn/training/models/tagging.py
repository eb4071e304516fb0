"""Training of a checkpoint's own tagger, for entities that the bundled one does not find."""

import copy
import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from datasets import Dataset
from tqdm.auto import tqdm
from transformers import get_linear_schedule_with_warmup

from ...configuration_tbcnn import TreeCNNConfig
from ...data.corpora import SAMPLE
from ...data.readers import read_documents
from ...data.schema import iter_documents
from ...layers.threads import get_default_device
from ...layers.word_encoder import batch_by_length
from ...processing_tbcnn import TreeCNNProcessor
from ...text.known_names import MAX_NAME_WORDS, KnownNames, hash_name
from ...text.mentions import TypedSpan, locate_mentions, normalize_entity_type
from ...text.splitting import split_document
from ...text.tagger import MentionTagger
from ...text.tagger_head import TaggerHead

logger = logging.getLogger(__name__)

_UNTYPED = "ENTITY"
_SAMPLE_ROWS, _MAX_ROWS, _MAX_WORDS, _WORD_BUDGET = 300, 20_000, 300_000, 900_000
_MIN_NEW_TYPE_SHARE, _MIN_BUNDLED_RECALL, _MIN_MARKED_SHARE = 0.02, 0.5, 0.25
_LEARNING_RATE, _MAX_REHEARSAL_WORDS, _REHEARSAL_STRIDE = 3e-3, 20_000, 4


class MarkedSentence(NamedTuple):
    words: tuple[str, ...]
    spans: list[TypedSpan]
    is_complete: bool  # False if only the mentions of some pairs are marked


def add_tagger(
    config: TreeCNNConfig, processor: TreeCNNProcessor, train: Dataset, is_requested: bool | None, seed: int | None
) -> None:
    """Give `processor` a tagger that is trained on `train`, if requested or, by default, if the data needs one.

    A relation then joins only the entity types that it joins in `train`, so `config.relation_types` is set too.
    """
    if is_requested is False:
        return
    base = processor.tagger or MentionTagger.load_bundled(processor.get_word_encoder())
    if not (is_requested or _needs_training(base, _read_sentences(train, base, _SAMPLE_ROWS))):
        return
    sentences = _read_sentences(train, base, _MAX_ROWS)
    logger.warning("Training a tagger for the data's entities, on %d sentences.", len(sentences))
    with torch.random.fork_rng():
        generator = random.Random(int(torch.randint(1 << 31, ())) if seed is None else seed)
        torch.manual_seed(generator.getrandbits(31))
        processor.tagger = _train_tagger(base, sentences, config.kept_labels is not None, generator)
    processor.numeric_entities = True  # the tagger reports only the data's types
    config.relation_types = _find_relation_types(train, processor) | (config.relation_types or {}) or None


def _read_sentences(train: Dataset, base: MentionTagger, max_rows: int) -> list[MarkedSentence]:
    """Read evenly spaced rows. Rows that share a sentence pool their mentions."""
    base_types = {name.upper(): name for name in base.head.types}
    sentences: dict[tuple[str, ...], MarkedSentence] = {}
    word_count = 0
    for document in iter_documents(train.select(range(0, len(train), -(-len(train) // max_rows)), keep_in_memory=True)):
        segmentation, spans = split_document(document), defaultdict(list)
        for sentence, start, end, entity in locate_mentions(document, segmentation):
            name = document["entities"][entity]["type"] or _UNTYPED
            name = base_types.setdefault(normalize_entity_type(name, base_types), name)
            spans[sentence].append(TypedSpan(start, end, name))
        for index, words in enumerate(segmentation.get_sentences(document["text"])):
            word_count += len(words) * (words not in sentences)
            marked = sentences.setdefault(words, MarkedSentence(words, [], document["pairs"] != [[0, 1]]))
            marked.spans.extend(span for span in spans[index] if span not in marked.spans)
        if word_count > _MAX_WORDS:
            break
    return [sentence for sentence in sentences.values() if sentence.words]


def _needs_training(base: MentionTagger, sentences: list[MarkedSentence]) -> bool:
    """Return whether the data has types that `base` lacks, or mentions that it mostly misses."""
    types = [span.type for sentence in sentences for span in sentence.spans]
    known_types = {_UNTYPED, *base.head.types} - base.head.hidden_types
    if sum(name not in known_types for name in types) > _MIN_NEW_TYPE_SHARE * len(types):
        return True
    found_count = sum(
        any(span.start < found.end and found.start < span.end for found in tagged)
        for sentence, tagged in zip(sentences, base.tag_sentences([each.words for each in sentences]), strict=True)
        for span in sentence.spans
    )
    return found_count < _MIN_BUNDLED_RECALL * len(types)


def _train_tagger(
    base: MentionTagger, sentences: list[MarkedSentence], keeps_types: bool, generator: random.Random
) -> MentionTagger:
    """Fine-tune `base`. It keeps its own types for unmarked names, so that these do not become the data's types."""
    data_types = list(dict.fromkeys(span.type for sentence in sentences for span in sentence.spans))
    types = list(dict.fromkeys([*base.head.types, *data_types]))
    hidden_types = base.head.hidden_types if keeps_types or _UNTYPED in data_types else types
    entries = [*base.head.settings["known_names"], *_collect_names(sentences)]
    hidden_types = sorted(set(hidden_types) - set(data_types))
    head = TaggerHead(base.encoder.output_size, types, hidden_types, entries, base.head.settings["gender_axis"])
    for name, weight in head.state_dict().items():
        base_weight = base.head.state_dict()[name]
        weight[: len(base_weight)] = base_weight
    known_names = KnownNames(entries)
    base_spans = base.encoder.map_sentences(base.head.decode_spans, [sentence.words for sentence in sentences])
    masks = [
        _create_tag_masks(sentence, known_names, spans, types, data_types)
        for sentence, spans in zip(sentences, base_spans, strict=True)
    ]
    examples = dict(zip((sentence.words for sentence in sentences), masks, strict=True))
    if sum(map(len, examples)) < _MAX_REHEARSAL_WORDS:
        examples = _create_rehearsal_masks(base, _find_relabelled_types(sentences, base_spans), types) | examples
    tagger = MentionTagger(copy.deepcopy(base.encoder), head).to(get_default_device())
    _fit_tagger(tagger, list(examples), list(examples.values()), generator)
    return tagger.to("cpu")


def _find_relabelled_types(sentences: list[MarkedSentence], base_spans: list[list[TypedSpan]]) -> set[str]:
    """Return the base tagger's types whose mentions the data mostly marks, and may therefore subdivide."""
    margins: Counter[str] = Counter()
    for sentence, spans in zip(sentences, base_spans, strict=True):
        for span in spans:
            is_marked = any(span.start < marked.end and marked.start < span.end for marked in sentence.spans)
            margins[span.type] += 1 if is_marked else -1
    return {entity_type for entity_type, margin in margins.items() if margin > 0}


def _create_rehearsal_masks(
    base: MentionTagger, relabelled_types: set[str], types: list[str]
) -> dict[tuple[str, ...], list[int]]:
    """Label some of the sample's sentences with `base`. With little data, a tagger would forget ordinary names."""
    texts = {row["text"]: row for row in read_documents(SAMPLE / "train.jsonl")}
    sentences = [split_document(row).get_words(text, 0) for text, row in texts.items()][::_REHEARSAL_STRIDE]
    masks = {words: [1] * len(words) for words in sentences}
    for words, spans in zip(sentences, base.encoder.map_sentences(base.head.decode_spans, sentences), strict=True):
        for start, end, entity_type in spans:
            mask = -1 if entity_type in relabelled_types else 3 << (2 * types.index(entity_type) + 1)
            masks[words][start:end] = [mask] * (end - start)
    return masks


def _collect_names(sentences: list[MarkedSentence]) -> list[list]:
    """Return the `KnownNames` entries of the names that are marked in enough of their occurrences."""
    types: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for words, spans, _ in sentences:
        for start, end, entity_type in spans:
            if end - start <= MAX_NAME_WORDS:
                types[words[start:end]][entity_type] += 1
    occurrences = Counter(
        name
        for words, _, _ in sentences
        for start in range(len(words))
        for end in range(start + 1, min(start + MAX_NAME_WORDS, len(words)) + 1)
        if (name := words[start:end]) in types
    )
    return [
        [hash_name(name[:1]), hash_name(name), counts.most_common(1)[0][0]]
        for name, counts in types.items()
        if counts.total() >= _MIN_MARKED_SHARE * occurrences[name]
    ]


def _create_tag_masks(
    sentence: MarkedSentence, names: KnownNames, base_spans: list[TypedSpan], types: list[str], data_types: list[str]
) -> list[int]:
    """Return the bit mask of the tags that each word may have."""
    begin_bits = {name: 1 << (2 * index + 1) for index, name in enumerate(types)}
    data_mask, masks = sum(3 * begin_bits[name] for name in data_types), [1] * len(sentence.words)
    for start, end, entity_type in base_spans:
        if not sentence.is_complete:
            masks[start:end] = [3 * begin_bits[entity_type] | data_mask] * (end - start)
        elif entity_type not in data_types:
            masks[start:end] = [3 * begin_bits[entity_type]] * (end - start)
    spans = sentence.spans if sentence.is_complete else names.add_matches(sentence.words, sentence.spans)
    for start, end, entity_type in sorted(spans, key=lambda span: span.end - span.start):
        masks[start:end] = [begin_bits[entity_type]] + [2 * begin_bits[entity_type]] * (end - start - 1)
    return masks


def _fit_tagger(
    tagger: MentionTagger, sentences: Sequence[tuple[str, ...]], masks: list[list[int]], generator: random.Random
) -> None:
    word_count = sum(map(len, sentences))
    batch_words, batches = min(600, max(100, word_count // 30)), []
    for _ in range(min(8, max(3, _WORD_BUDGET // word_count))):
        order = generator.sample(range(len(sentences)), len(sentences))
        groups = list(batch_by_length([len(sentences[index]) for index in order], batch_words))
        batches += [[order[index] for index in group] for group in generator.sample(groups, len(groups))]
    network = torch.nn.ModuleList([tagger.encoder, tagger.head]).train()
    parameters = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(parameters, _LEARNING_RATE * batch_words / 600, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in tqdm(batches, desc="Training the tagger", unit=" batches", delay=4):
        states = tagger.encoder([sentences[index] for index in batch])
        (tagger.head.compute_loss(states, [masks[index] for index in batch]) / batch_words).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    network.eval().half().float()  # the precision of the saved file


def _find_relation_types(train: Dataset, processor: TreeCNNProcessor) -> dict[str, list[str]]:
    """Return the "HEAD TAIL" types of each relation whose facts all have typed entities."""
    known_types, pairs = {name.upper() for name in processor.entity_types}, defaultdict(set)
    for document in iter_documents(train):
        for fact in document["facts"] or []:
            names = (document["entities"][index]["type"] for index in (fact["head"], fact["tail"]))
            pairs[fact["relation"]].add(tuple(normalize_entity_type(name, known_types) for name in names))
    return {
        relation: sorted(map(" ".join, type_pairs))
        for relation, type_pairs in pairs.items()
        if all(name and " " not in name for names in type_pairs for name in names)
    }
