"""Copies of a trained model for a new label set, or for bags."""

import copy
import logging
import re
from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from transformers import set_seed

from ...configuration_tbcnn import TreeCNNConfig
from ...core.errors import InputError
from ...data.profile import find_entity_types, find_labels, find_pair_types, has_numeric_entities
from ...data.schema import to_dataset
from ...data.wikidata import get_property_names
from ...loading import ModelAndProcessor
from ...modeling_tbcnn import TreeCNNForRelationExtraction
from ...text.mentions import normalize_entity_type
from ..recipes import get_recipe
from .tagging import add_tagger

logger = logging.getLogger(__name__)

FINE_TUNING_SETTINGS = frozenset(
    ["dropout", "word_dropout", "name_dropout", "type_dropout", "piece_dropout", "train_word_vectors", "relation_names"]
)


def relabelled_model(
    checkpoint: ModelAndProcessor,
    train: Any,
    *,
    labels: Sequence[str] | None = None,
    keep_labels: bool | None = None,
    tagger: bool | None = None,
    seed: int | None = None,
    **config_overrides: Any,
) -> ModelAndProcessor:
    """Copy a trained model with the labels of `train`, for fine-tuning. Shared labels keep their weights.

    Args:
        checkpoint: a model and its processor, as returned by `load_checkpoint`. They are not modified.
        train, labels, tagger, seed: as for `new_model`.
        keep_labels: keep the checkpoint's relations, and add those of `train`. `TreeCNNTrainer` then preserves their
            scores wherever the data does not label them. By default, if `train` has no new relation.
        config_overrides: dropout rates, `train_word_vectors` and `relation_names`.

    Returns:
        The new model and its processor.

    Example:
        >>> model, processor = relabelled_model(load_checkpoint(), read_dataset(SAMPLE / "train.jsonl"))
    """
    train, source_labels = to_dataset(train), checkpoint[0].config.labels
    if fixed := set(config_overrides) - FINE_TUNING_SETTINGS:
        raise InputError(
            f"fine-tuning keeps the checkpoint's {sorted(fixed)}. Only {sorted(FINE_TUNING_SETTINGS)} can change."
        )
    new_labels = find_labels(train, labels, allow_empty=keep_labels is not False)
    if keep_labels or (keep_labels is None and set(new_labels) <= set(source_labels)):
        new_labels = list(dict.fromkeys([*source_labels, *new_labels]))
        config_overrides["kept_labels"] = source_labels[1:]
    elif dropped := set(source_labels) - set(new_labels):
        logger.warning(
            "The new model drops %d of the checkpoint's %d relations, which the data lacks. --keep_labels keeps them.",
            len(dropped),
            len(source_labels) - 1,
        )
    return adapt_checkpoint(checkpoint, train, new_labels, tagger, seed, config_overrides)


def adapt_checkpoint(
    checkpoint: ModelAndProcessor,
    train: Dataset,
    labels: list[str],
    tagger: bool | None,
    seed: int | None,
    settings: dict[str, Any],
) -> ModelAndProcessor:
    """Copy a checkpoint with `labels`, the entity types of `train`, and the config fields in `settings`."""
    source, processor = checkpoint[0], copy.copy(checkpoint[1])
    config = TreeCNNConfig.from_dict(
        source.config.to_dict(), **{"kept_labels": None, "is_fine_tuned": True, **settings}
    )
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: index for index, label in config.id2label.items()}
    config.relation_names = name_relations(labels, (source.config.relation_names or {}) | (config.relation_names or {}))
    known_types = {name.upper() for name in processor.entity_types}
    processor.task, processor.entity_types = (
        config.task,
        processor.entity_types
        + [name for name in find_entity_types(train) if normalize_entity_type(name, known_types) not in known_types],
    )
    config.num_entity_types = len(processor.entity_types)
    if config.kept_labels is None:
        config.relation_types, config.threshold = None, TreeCNNConfig.threshold
        is_restricted = get_recipe(config.task, "default").restricts_pair_types
        processor.pair_types = find_pair_types(train, known_types) if is_restricted else None
        processor.numeric_entities = has_numeric_entities(train)
    add_tagger(config, processor, train, tagger, seed)
    model = initialize_model(config, seed)
    _copy_weights(source, model)
    return model, processor


def initialize_model(config: TreeCNNConfig, seed: int | None) -> TreeCNNForRelationExtraction:
    if seed is not None:
        set_seed(seed)
    return TreeCNNForRelationExtraction(config)


def name_relations(labels: Sequence[str], names: dict[str, str] | None) -> dict[str, str] | None:
    """Keep the names of `labels`. If all relations are Wikidata properties, add the missing names."""
    is_wikidata = all(re.fullmatch(r"P\d+", label) for label in labels[1:])
    names = (get_property_names(labels) if is_wikidata else {}) | (names or {})
    return {label: names[label] for label in labels if label in names} or None


def _copy_weights(source: TreeCNNForRelationExtraction, target: TreeCNNForRelationExtraction) -> None:
    """Match classifier rows by label. Tables that are indexed by entity type grow at their end."""
    target_rows, source_rows = map(list, zip(*_match_labels(source.config, target.config).items(), strict=True))
    source_weights, changes_task = source.state_dict(), source.config.task != target.config.task
    for name, target_weight in target.state_dict().items():
        source_name = name.replace("network.encoder.", "network.", 1) if changes_task else name
        if name.startswith("network.classifier."):
            target_weight[target_rows] = source_weights[name][source_rows].to(target_weight)
        elif source_name in source_weights:
            parts = (
                torch.atleast_1d(weight).split(getattr(model.get_submodule(key.rpartition(".")[0]), "sizes", 1 << 40))
                for model, key, weight in (
                    (source, source_name, source_weights[source_name]),
                    (target, name, target_weight),
                )
            )
            for source_part, target_part in zip(*parts, strict=True):
                target_part[: len(source_part)] = source_part


def _match_labels(source: TreeCNNConfig, target: TreeCNNConfig) -> dict[int, int]:
    """Map target label ids to source label ids, by label or else by readable name."""
    source_ids = {name.casefold(): source.label2id[label] for label, name in (source.relation_names or {}).items()}
    matches = {
        index: source.label2id.get(label, source_ids.get(label.replace("_", " ").casefold()))
        for index, label in enumerate(target.labels)
    }
    return {0: 0} | {index: source_id for index, source_id in matches.items() if source_id is not None}
