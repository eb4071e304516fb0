"""Validation for training sets that are too small to hold part of them out."""

import copy
import dataclasses
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from datasets import Dataset
from transformers import PrinterCallback

from ..evaluation.evaluators import DatasetEvaluator, Report
from ..inference.scoring import ScoredBatch

_RESAMPLE_COUNT, _CONFIDENCE = 1000, 0.9


def cross_validate(
    model: Any,
    args: Any,
    dataset: Dataset,
    evaluator: DatasetEvaluator,
    fold_count: int,
    create_trainer: Callable[[Any, Any, Dataset], Any],
) -> Report:
    """Score each prepared row with a copy of `model` that was trained on the other folds.

    Args:
        evaluator: that of `dataset`.
        create_trainer: takes a model, its `TrainingArguments` and its training rows.

    Returns:
        The report of all rows. `f1_low` and `f1_high` bound the 90% bootstrap interval of its F1.
    """
    groups = _group_rows(dataset)
    folds, batches = _assign_folds(groups, evaluator, fold_count, np.random.default_rng(args.seed)), list[ScoredBatch]()
    for fold in np.unique(folds):
        with tempfile.TemporaryDirectory() as output_directory:
            silent = {"save_strategy": "no", "logging_strategy": "no", "report_to": "none", "push_to_hub": False}
            fold_args = dataclasses.replace(args, output_dir=output_directory, disable_tqdm=True, **silent)
            rows = dataset.select(np.flatnonzero(folds != fold), keep_in_memory=True)
            trainer = create_trainer(copy.deepcopy(model), fold_args, rows)
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        batches += evaluator.score_rows(trainer.model, np.flatnonzero(folds == fold))
    report = evaluator.create_report(model, batches, model.config.threshold if model.config.kept_labels else None)
    report.metrics.pop("ign_f1", None)  # the evaluator counts every row as training data
    report.metrics["f1_low"], report.metrics["f1_high"] = _bootstrap_f1(report, evaluator, groups)
    return report


def _group_rows(dataset: Dataset) -> np.ndarray:
    """Group the bags by their first sentence, and the passages by their document."""
    columns = dataset.select_columns(["sentence_hashes", "source_rows"]).with_format(None)[:]
    keys = [(hashes or rows)[0] for hashes, rows in zip(*columns.values(), strict=True)]
    return np.unique(keys, return_inverse=True)[1]


def _assign_folds(
    groups: np.ndarray, evaluator: DatasetEvaluator, fold_count: int, generator: np.random.Generator
) -> np.ndarray:
    """Deal the groups to the folds in order of their highest label, so that each fold gets some of each label."""
    assert evaluator.labels is not None
    group_labels = np.zeros(groups.max() + 1, np.int64)
    np.maximum.at(group_labels, groups.repeat(evaluator.pair_counts), evaluator.labels.argmax(1))
    ranks = np.lexsort((generator.random(len(group_labels)), group_labels)).argsort()
    return ranks[groups] % fold_count


def _bootstrap_f1(report: Report, evaluator: DatasetEvaluator, groups: np.ndarray) -> tuple[float, float]:
    """Resample the groups. One imaginary group with an error keeps the interval open if all predictions are right."""
    assert report.labels is not None
    predicted, gold = evaluator.mask_unlabelled(report.scores)[:, 1:] >= report.threshold, report.labels[:, 1:]
    pair_groups = groups.repeat(evaluator.pair_counts)
    correct = np.append(np.bincount(pair_groups, (predicted & gold).sum(1)), 0)
    total = np.append(np.bincount(pair_groups, predicted.sum(1) + gold.sum(1)), 1)
    weights = np.random.default_rng(0).exponential(size=(_RESAMPLE_COUNT, len(total)))
    low, high = np.quantile(2 * (weights @ correct) / (weights @ total), [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2])
    return min(float(low), report.metrics["f1"]), max(float(high), report.metrics["f1"])
