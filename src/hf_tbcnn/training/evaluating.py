"""How `TreeCNNTrainer` evaluates: with the task's metrics, on one or several datasets."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from transformers import EarlyStoppingCallback, EvalPrediction
from transformers.trainer_pt_utils import nested_numpify
from transformers.trainer_utils import PredictionOutput, denumpify_detensorize, speed_metrics

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..evaluation.evaluators import DatasetEvaluator, Report
from ..evaluation.predictions import create_evaluator
from ..inference.scoring import ScoredBatch
from ..preparation.prepare import is_prepared, prepare_dataset
from .callbacks import get_best_metric_key
from .saving import SavingTrainer


class EvaluatingTrainer(SavingTrainer):
    """Overrides the methods of `Trainer` that score a dataset."""

    fold_count: int | None
    _config: TreeCNNConfig
    _custom_collator: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._evaluators: dict[int, tuple[Any, DatasetEvaluator]] = {}

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Return the loss and the task's metrics. `eval_loss` covers the relation labels, without auxiliary terms."""
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        if dataset is None and self.fold_count is not None:
            report = self.reports.get("eval")
            return (
                {}
                if report is None
                else {f"{metric_key_prefix}_{name}": value for name, value in report.metrics.items()}
            )
        if isinstance(dataset, Mapping):
            results = (
                self.evaluate(part, ignore_keys, f"{metric_key_prefix}_{name}") for name, part in dataset.items()
            )
            return {name: value for metrics in results for name, value in metrics.items()}
        dataset = self.eval_dataset[dataset] if isinstance(dataset, str) else dataset
        metrics = self.predict(dataset, ignore_keys, metric_key_prefix).metrics
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """Score a dataset. `self.reports[metric_key_prefix]` gets the full `Report`.

        Returns:
            (pairs, relations) scores as `predictions`, in the order of the prepared rows, multi-hot `label_ids` of
            the same shape or None, and the metrics.
        """
        if test_dataset is None:
            raise InputError("there is no data to evaluate. Pass a dataset.")
        is_validating = self.is_in_train and test_dataset is self._get_validation_dataset()
        evaluator, start = self._get_evaluator(test_dataset), time.time()
        report = self.reports[metric_key_prefix] = self._evaluate_dataset(
            evaluator, None if is_validating and not self._config.kept_labels else self.model.config.threshold
        )
        self.model.config.threshold = report.threshold
        predictions, labels = report.scores, None if report.labels is None else report.labels.view(np.int8)
        if self.preprocess_logits_for_metrics is not None:
            tensors = torch.from_numpy(predictions), None if labels is None else torch.from_numpy(labels)
            predictions = nested_numpify(self.preprocess_logits_for_metrics(*tensors))
        metrics = {} if report.loss is None else {"loss": report.loss, **report.metrics}
        if self.compute_metrics is not None and labels is not None:
            options = {"compute_result": True} if self.args.batch_eval_metrics else {}
            metrics |= denumpify_detensorize(self.compute_metrics(EvalPrediction(predictions, labels), **options))
        metrics = {
            f"{metric_key_prefix}_{name.removeprefix(f'{metric_key_prefix}_')}": value
            for name, value in metrics.items()
        }
        return PredictionOutput(
            predictions, labels, metrics | speed_metrics(metric_key_prefix, start, len(evaluator.examples))
        )

    def _prepare_dataset(self, dataset: Any) -> Any:
        if dataset is None or is_prepared(dataset):
            return dataset
        with self.args.main_process_first(desc="preparing"):
            return prepare_dataset(dataset, self.processing_class, self._config)

    def _get_validation_dataset(self) -> Any:
        if not isinstance(self.eval_dataset, Mapping):
            return self.eval_dataset
        return self.eval_dataset[self._find_best_metric_set() or next(iter(self.eval_dataset))]

    def _find_best_metric_set(self) -> str | None:
        """Return the name of the evaluation set that `metric_for_best_model` refers to."""
        key = get_best_metric_key(self.args) or ""
        return max((name for name in self.eval_dataset if key.startswith(f"eval_{name}_")), key=len, default=None)

    def _set_default_best_metric(self) -> None:
        """Default to the loss for early stopping, and to the first evaluation set for a metric that names none."""
        args = self.args
        if args.metric_for_best_model is None and any(
            isinstance(callback, EarlyStoppingCallback) for callback in self.callback_handler.callbacks
        ):
            args.metric_for_best_model, args.greater_is_better = "loss", False
        if (
            args.metric_for_best_model
            and isinstance(self.eval_dataset, Mapping)
            and self._find_best_metric_set() is None
        ):
            args.metric_for_best_model = (
                f"{next(iter(self.eval_dataset))}_{args.metric_for_best_model.removeprefix('eval_')}"
            )

    def _get_evaluator(self, dataset: Any) -> DatasetEvaluator:
        """Return an evaluator. Those of the trainer's own evaluation sets are kept."""
        if isinstance(dataset, DatasetEvaluator):
            return dataset
        if id(dataset) in self._evaluators:
            return self._evaluators[id(dataset)][1]
        prepared = self._prepare_dataset(dataset)
        evaluator = create_evaluator(
            self._config, self.processing_class, prepared, self.train_dataset, self._custom_collator
        )
        own_datasets = self.eval_dataset.values() if isinstance(self.eval_dataset, Mapping) else [self.eval_dataset]
        if any(dataset is own for own in own_datasets):
            self._evaluators[id(dataset)] = dataset, evaluator
        return evaluator

    def _evaluate_dataset(self, dataset: Any, threshold: float | None) -> Report:
        """Score each process's share of the batches, and gather them as objects, so that no pair is truncated."""
        evaluator, shard = self._get_evaluator(dataset), (self.args.process_index, self.args.world_size)
        batches: Iterable[ScoredBatch] = evaluator.score_examples(
            self.model, self.args.per_device_eval_batch_size, shard
        )
        return evaluator.create_report(
            self.model, gather_object(list(batches)) if self.args.world_size > 1 else batches, threshold
        )
