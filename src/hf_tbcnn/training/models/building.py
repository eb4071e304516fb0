"""Creation of a model and a processor for a training set."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from ...configuration_tbcnn import TreeCNNConfig
from ...core.errors import InputError
from ...core.normalization import normalize_word, validate_normalizers
from ...data.labels import read_column
from ...data.profile import find_entity_types, find_labels, find_pair_types, has_numeric_entities, infer_task
from ...data.schema import iter_documents, to_dataset
from ...features.paths import DEFAULT_KINDS
from ...features.vocabulary import is_spacing_sensitive, tokenize_words
from ...loading import ModelAndProcessor, load_checkpoint
from ...processing_tbcnn import TreeCNNProcessor
from ...syntax.registry import load_parser
from ..recipes import get_recipe
from ..vectors.sources import (
    Vectors,
    load_bundled_vectors,
    load_file_vectors,
    load_hub_encoder,
    load_hub_vectors,
    train_corpus_vectors,
)
from .fine_tuning import FINE_TUNING_SETTINGS, adapt_checkpoint, initialize_model, name_relations
from .tagging import add_tagger

logger = logging.getLogger(__name__)

MAX_PRETRAINED_ROWS = {"bags": 50_000, "documents": 2000}
"""Larger training sets start from random weights, with which a model trains faster and owes nothing to other data."""
MAX_CONTEXT_DOCUMENTS = 20_000
"""Context vectors take about 40 kB per document in memory."""
_SAMPLE_SENTENCES = 300


def new_model(
    train: Any,
    *,
    task: str | None = None,
    recipe: str = "default",
    labels: Sequence[str] | None = None,
    parser: str | None = None,
    vectors: str | None = None,
    backbone: str | None = None,
    normalize: Sequence[str] | None = None,
    path_kinds: Sequence[str] = DEFAULT_KINDS,
    pretrained: bool | None = None,
    context_vectors: bool | None = None,
    tagger: bool | None = None,
    seed: int | None = None,
    **config_overrides: Any,
) -> ModelAndProcessor:
    """Create a model to train and its processor, with the labels and entity types of `train`.

    Args:
        train: a `Dataset` or records, in any supported form.
        task: `bags` or `documents`. By default, it is inferred from the data.
        recipe: `default` or `paper`.
        labels: relations in a fixed order. Any others in `train` are appended.
        parser: by default, `given` if the data has trees, and else `builtin`.
        vectors: `bundled`, `word2vec`, a GloVe or word2vec file, or a Hub model. By default, the bundled English
            vectors, or word2vec for text that they do not cover.
        backbone: a Hub encoder for contextual word vectors, instead of `vectors`.
        pretrained: start from the bundled extractor's weights. By default, for English text of at most
            `MAX_PRETRAINED_ROWS` rows, unless another argument changes the network or its inputs.
        context_vectors: without `pretrained`, add the pretrained word encoder's vectors to the static ones. By
            default, for up to `MAX_CONTEXT_DOCUMENTS` documents, where only their number rules out `pretrained`.
        tagger: train a tagger on the entities of `train`. By default, if the bundled one does not find them.
        seed: passed to `set_seed`. By default, the current random state is used.
        config_overrides: any field of `TreeCNNConfig`.

    Returns:
        The model and its processor.

    Example:
        >>> model, processor = new_model(read_dataset(SAMPLE / "train.jsonl"), encoder="pcnn")
    """
    train = to_dataset(train)
    task = task or infer_task(train)
    defaults = get_recipe(task, recipe)
    if unknown := set(config_overrides) - set(TreeCNNConfig.__annotations__):
        raise InputError(f"unknown model settings {sorted(unknown)}. See TreeCNNConfig for the list.")
    if backbone and vectors:
        raise InputError("vectors and backbone both supply word vectors. Give one.")
    parser = parser or ("given" if read_column(train, "trees").null_count < len(train) else "builtin")
    labels = find_labels(train, labels)
    changes = {"recipe": recipe != "default", "vectors": vectors, "backbone": backbone, "normalize": normalize}
    changes |= {"path_kinds": tuple(path_kinds) != DEFAULT_KINDS, "context_vectors": context_vectors}
    changes |= dict.fromkeys(set(config_overrides) - FINE_TUNING_SETTINGS, True)
    if _starts_pretrained(pretrained, [name for name, value in changes.items() if value], train, task, parser):
        settings = {"task": task, "encoder": "path" if task == "bags" else "centred", **config_overrides}
        return adapt_checkpoint(load_checkpoint(parser=parser), train, labels, tagger, seed, settings)
    if context_vectors is None:
        is_eligible = task == "documents" and pretrained is None and len(train) <= MAX_CONTEXT_DOCUMENTS
        context_vectors = is_eligible and not any(changes.values()) and _is_english(train, parser)
    settings = {**defaults.config, **(defaults.backbone_config if backbone else {}), **config_overrides, "task": task}
    normalize = validate_normalizers(defaults.normalize if normalize is None else normalize)
    entity_types, window_size = find_entity_types(train), None
    if backbone is None:
        sentences, size = _iter_sentences(train, parser), settings.get("word_size", defaults.vector_size)
        tokenizer, table = _load_vectors(vectors or defaults.vectors, size, sentences, normalize, seed)
        settings.update(vocab_size=table.shape[0], word_size=table.shape[1])
    else:
        tokenizer, encoder = load_hub_encoder(backbone)
        window_size = _configure_backbone(encoder.config, tokenizer.model_max_length)
        settings.update(
            backbone_config=encoder.config, vocab_size=encoder.config.vocab_size, word_size=encoder.config.hidden_size
        )
    processor = TreeCNNProcessor(
        tokenizer,
        parser=parser,
        task=task,
        entity_types=entity_types,
        pair_types=find_pair_types(train) if defaults.restricts_pair_types else None,
        path_kinds=path_kinds,
        normalize=normalize,
        window_size=window_size,
        numeric_entities=has_numeric_entities(train),
        preserve_spacing=backbone is not None and is_spacing_sensitive(tokenizer),
        context_vectors=context_vectors,
    )
    if context_vectors:
        settings["context_size"] = processor.builtin_parser.encoder.context_size
    settings["relation_names"] = name_relations(labels, settings.get("relation_names"))
    config = TreeCNNConfig(id2label=dict(enumerate(labels)), num_entity_types=len(entity_types), **settings)
    add_tagger(config, processor, train, tagger, seed)
    model = initialize_model(config, seed)
    if model.words.backbone is None:
        model.words.table.load_state_dict({"weight": table})
    else:
        weights = encoder.state_dict()
        model.words.backbone.load_state_dict({name: weights[name] for name in model.words.backbone.state_dict()})
    return model, processor


def _starts_pretrained(is_requested: bool | None, changes: list[str], train: Dataset, task: str, parser: str) -> bool:
    """`changes` names the arguments that the bundled extractor's weights do not fit."""
    if is_requested and changes:
        raise InputError(f"a pretrained model has the bundled extractor's {changes[0]}. Drop one of the two options.")
    if is_requested is not None:
        return is_requested
    if changes or len(train) > MAX_PRETRAINED_ROWS[task] or not _is_english(train, parser):
        return False
    logger.warning("Starting from the bundled extractor. --pretrained false starts from random weights.")
    return True


def _is_english(train: Dataset, parser: str) -> bool:
    words = list(chain.from_iterable(islice(_iter_sentences(train, parser), _SAMPLE_SENTENCES)))
    return _covers_words(load_bundled_vectors(1), words)


def _configure_backbone(config: Any, tokenizer_max_length: int) -> int:
    """Disable attention dropout, which on a CPU costs as much as the layer, and return the window size."""
    if config.is_encoder_decoder:
        raise InputError(f"backbone must be an encoder such as BERT, got a {config.model_type} model with a decoder.")
    for name in ("attention_probs_dropout_prob", "attention_dropout"):
        if hasattr(config, name):
            setattr(config, name, 0.0)
    # RoBERTa's positions start at 2, and a tokenizer may not record its model's limit.
    position_count = getattr(config, "max_position_embeddings", 512)
    return min(512, tokenizer_max_length, position_count if position_count % 8 == 0 else position_count - 2)


def _iter_sentences(train: Dataset, parser_name: str) -> Iterator[tuple[str, ...]]:
    """Yield the sentences of the distinct texts."""
    parser, seen_hashes = load_parser("none" if parser_name == "builtin" else parser_name), set()
    for document in iter_documents(train):
        if hash(document["text"]) not in seen_hashes:
            seen_hashes.add(hash(document["text"]))
            yield from parser.split_document(document).get_sentences(document["text"])


def _load_vectors(
    source: str, size: int | None, sentences: Iterator[tuple[str, ...]], normalizers: Sequence[str], seed: int | None
) -> Vectors:
    sample = list(islice(sentences, _SAMPLE_SENTENCES)) if source == "auto" else []
    if source in ("auto", "bundled"):
        bundled = load_bundled_vectors(size)
        if source == "bundled" or _covers_words(bundled, list(chain.from_iterable(sample))):
            return bundled
        logger.warning("The bundled English vectors do not cover this text, so word2vec is trained on it.")
    elif source != "word2vec" and not Path(source).is_file():
        return load_hub_vectors(source, size or 256)
    normalize = cache(lambda word: normalize_word(word, normalizers))
    corpus = (list(map(normalize, words)) for words in chain(sample, sentences))
    if source in ("auto", "word2vec"):
        return train_corpus_vectors(corpus, size or 100, int(torch.randint(1 << 31, ())) if seed is None else seed)
    return load_file_vectors(Path(source), {word.lower() for words in corpus for word in words})


def _covers_words(vectors: Vectors, words: list[str]) -> bool:
    pieces = tokenize_words(vectors.tokenizer, words).values
    unknown_count = np.count_nonzero(pieces == vectors.tokenizer.unk_token_id)
    return bool(unknown_count <= 0.05 * len(pieces) and len(pieces) <= 2.5 * len(words))
