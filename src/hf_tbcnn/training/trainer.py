"""`Trainer` for bags and documents."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import TrainingArguments
from transformers.trainer_utils import HubStrategy, TrainOutput

from ..core.errors import InputError, summarize_error
from ..layers.linear import has_native_bfloat16
from ..network.backbone import use_unfused_attention
from ..preparation.collator import TreeCNNCollator
from ..preparation.prepare import check_trainable, count_source_rows, create_codec
from .callbacks import DivergenceGuard, HeapTrimmer, LossTieBreaker, SaveHook
from .cross_validation import cross_validate
from .evaluating import EvaluatingTrainer
from .output_directory import OutputDirectory
from .recipes import get_recipe, training_arguments
from .resuming import Signature, check_signature, create_signature, find_checkpoint
from .saving import override_attributes
from .steps.concurrency import PARTS, accumulate_gradients, count_batch_parts
from .steps.optimizer import add_muon, split_parameter_groups
from .steps.retention import RetentionLoss
from .steps.sampling import EpochSampler, TrainingBatches, return_unchanged

logger = logging.getLogger(__name__)


class TreeCNNTrainer(EvaluatingTrainer):
    """Trains and evaluates a `TreeCNNForRelationExtraction`.

    It adds the task's metrics, augmentation, optimizer and model card to `Trainer`, and takes the same arguments.
    Training selects the model's threshold on `eval_dataset`. Nothing else changes the threshold.

    Args:
        train_dataset, eval_dataset: prepared rows, or data in any supported form. If `eval_dataset` is a dictionary,
            the set that `metric_for_best_model` names, or else the first, is the validation data.
        processing_class: the model's `TreeCNNProcessor`.
        compute_metrics: gets the (pairs, relations) scores and multi-hot labels. Its results are added to the task's.
        backbone_learning_rate: the learning rate of the backbone. By default, 2e-4 at width 384, and less if wider.
        cpu_bf16: multiply in bfloat16 while training on a CPU. By default, if the CPU has the instructions.
        muon: orthogonalise AdamW's updates of hidden matrices. By default, for documents, unless fine-tuning.
        negative_share: see `TreeCNNCollator`.
        fold_count: without an `eval_dataset`, `train` first cross-validates with this many folds. That selects the
            threshold, and `evaluate()` returns its metrics. With 0, it returns none.
        data_name: the name of the data in the model card.
        run_settings: further JSON values that must be equal in a resumed run.

    Example:
        >>> trainer = TreeCNNTrainer(model, args, train_dataset=train, processing_class=processor)  # doctest: +SKIP
        >>> trainer.train()  # doctest: +SKIP
    """

    optimizer: Any

    def __init__(
        self,
        model: Any = None,
        args: TrainingArguments | None = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        *trainer_args: Any,
        backbone_learning_rate: float | None = None,
        cpu_bf16: bool | None = None,
        muon: bool | None = None,
        negative_share: float = 1.0,
        fold_count: int | None = None,
        run_settings: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if processing_class is None:
            raise InputError("processing_class must be the model's TreeCNNProcessor, got None.")
        use_recipe = args is None
        args = args or TrainingArguments(use_cpu=not torch.cuda.is_available())
        args.remove_unused_columns = False
        if args.n_gpu > 1:
            args._n_gpu = 1  # DataParallel would split packed tensors; several GPUs require several processes
        self.cpu_bf16 = (
            args.device.type == "cpu" and not args.bf16 and (has_native_bfloat16() if cpu_bf16 is None else cpu_bf16)
        )
        super().__init__(model, args, data_collator, None, eval_dataset, processing_class, *trainer_args, **kwargs)
        self._configure_model(self.model)
        uses_muon = get_recipe(self._config.task, "default").use_muon and not self._config.is_fine_tuned
        self.muon, self.fold_count = uses_muon if muon is None else muon, fold_count
        self.backbone_learning_rate, self.negative_share = backbone_learning_rate, negative_share
        self._run_settings, self._custom_collator = dict(run_settings or {}), data_collator
        self.data_collator = data_collator or TreeCNNCollator(processing_class, self._config, negative_share)
        self.train_dataset = self._prepare_dataset(train_dataset)
        if self.train_dataset is not None:
            check_trainable(self.train_dataset, self._config)
        if isinstance(eval_dataset, Mapping):
            self.eval_dataset = {name: self._prepare_dataset(dataset) for name, dataset in eval_dataset.items()}
        else:
            self.eval_dataset = self._prepare_dataset(eval_dataset)
        if use_recipe:
            row_count = 0 if self.train_dataset is None else count_source_rows(self.train_dataset)
            self.args = training_arguments(
                self._config, row_count, eval_strategy="no" if eval_dataset is None else "epoch"
            )
            self._train_batch_size = self.args.train_batch_size
        self._weigh_loss = lambda batch: 1.0
        self._retention_loss: RetentionLoss | None = None
        self._training_batches: TrainingBatches | None = None

    def call_model_init(self, trial: Any = None) -> Any:
        return self._configure_model(super().call_model_init(trial))

    def train(
        self, resume_from_checkpoint: Any = None, trial: Any = None, *args: Any, overwrite: bool = False, **kwargs: Any
    ) -> TrainOutput:
        """Train, and then select the threshold on the validation data.

        Args:
            resume_from_checkpoint: a checkpoint, or `latest` or True for the newest complete one, if there is one.
                It must have been written with the same data, labels and settings.
            overwrite: unless resuming, first delete the checkpoints and reports of an earlier run.
        """
        self.train_dataset = self._prepare_dataset(self.train_dataset)
        self._set_default_best_metric()
        directory = OutputDirectory(self._get_output_dir(trial))
        directory.check_collisions()
        checkpoint = find_checkpoint(directory, resume_from_checkpoint)
        self.checkpoint_signature = self._create_signature()
        if checkpoint is not None:
            check_signature(checkpoint, self.checkpoint_signature)
            logger.warning("Resuming from %s.", checkpoint)
        elif resume_from_checkpoint:
            logger.warning("%s has no complete checkpoint, so training starts from the beginning.", directory.path)
        self.accelerator.wait_for_everyone()
        if overwrite and checkpoint is None and self.args.should_save:
            directory.remove_results()
        if self.fold_count and self.eval_dataset is None:
            self._cross_validate(self.fold_count)
        if self._config.kept_labels and self._retention_loss is None:
            self._retention_loss = RetentionLoss(self.model)
        batches = self._get_training_batches()  # data preparation is not part of `train_runtime`
        is_customized = (
            type(self) is not TreeCNNTrainer or self._custom_collator or self.compute_loss_func or self.model_init
        )
        part_count = 1 if is_customized else count_batch_parts(self.model, self.args)
        with self._manage_checkpoints(directory), override_attributes(batches, part_count=part_count):
            output = super().train(checkpoint and str(checkpoint), trial, *args, **kwargs)
        if (validation := self._get_validation_dataset()) is not None and not self._config.kept_labels:
            self.model.config.threshold = self._evaluate_dataset(validation, None).threshold
        return output

    def get_train_dataloader(self) -> Any:
        """Return a loader that groups the rows that batch efficiently, and seeds their augmentation."""
        if self.train_dataset is None:
            raise InputError("training requires a train_dataset.")
        if (
            self._custom_collator is None and type(self.data_collator) is TreeCNNCollator
        ):  # `model_init` may change the config
            self.data_collator = TreeCNNCollator(self.processing_class, self._config, self.negative_share)
        dataset, codec = self.train_dataset, create_codec(self.processing_class, self._config)
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        if self.args.train_sampling_strategy == "random":
            self._weigh_loss = codec.create_loss_weigher(dataset, getattr(self.data_collator, "negative_share", 1.0))
            shuffle_rows = codec.create_shuffler(dataset)
            sampler = EpochSampler(
                lambda generator: shuffle_rows(generator, self._train_batch_size), len(dataset), seed
            )
        elif self.args.train_sampling_strategy == "batch_rebalance":
            raise InputError(
                "train_sampling_strategy must be random, sequential or group_by_length, got batch_rebalance."
            )
        else:
            sampler = EpochSampler(lambda _: np.array(list(self._get_train_sampler(dataset))), len(dataset), seed)
        batches = self._get_training_batches()
        batches.collator, batches.seed = self.data_collator, seed

        with override_attributes(self, data_collator=return_unchanged):
            return self._get_dataloader(
                batches, "Training", self._train_batch_size, lambda _: sampler, is_training=True
            )

    def create_optimizer(self, model: Any = None) -> Any:
        """Create the optimizer that `args` names, with a separate backbone learning rate and, optionally, Muon."""
        if self.optimizer is not None:
            return self.optimizer
        self.optimizer = super().create_optimizer(model)
        if (backbone := self.model.words.backbone) is not None:
            default_rate = 2e-4 * min(1.0, 384 / self.model.config.word_size) ** 2
            learning_rate = default_rate if self.backbone_learning_rate is None else self.backbone_learning_rate
            split_parameter_groups(self.optimizer, set(backbone.parameters()), lr=learning_rate)
        if self.muon and type(self.optimizer) is torch.optim.AdamW:
            precision = torch.bfloat16 if self.cpu_bf16 or self.args.bf16 else torch.float32
            self.optimizer = add_muon(self.optimizer, self.model.network, precision)
        return self.optimizer

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        if PARTS not in inputs:
            return super().training_step(model, inputs, num_items_in_batch)
        scale = 1 / (sum(len(part["labels"]) for part in inputs[PARTS]) * self.current_gradient_accumulation_steps)

        def compute_part_loss(part: Any) -> torch.Tensor:
            with self.autocast_smart_context_manager():
                return self.compute_loss(model, part) * (len(part["labels"]) * scale)

        return accumulate_gradients(compute_part_loss, inputs[PARTS], model if model.training else model.train())

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if self._retention_loss is not None and self.compute_loss_func is None:
            loss, outputs = self._retention_loss(model, inputs)
        else:
            loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if self.compute_loss_func is None and (weight := self._weigh_loss(inputs)) != 1:
            loss = loss * weight
        return (loss, outputs) if return_outputs else loss

    def autocast_smart_context_manager(self, cache_enabled: bool | None = True) -> Any:
        return torch.autocast("cpu") if self.cpu_bf16 else contextlib.nullcontext()

    def floating_point_ops(self, inputs: Any) -> int:
        """Return 0. The base estimate is for transformers, and counts the parameters at every step."""
        return 0

    def _cross_validate(self, fold_count: int) -> None:
        names = ("backbone_learning_rate", "cpu_bf16", "muon", "negative_share", "compute_loss_func")
        options = {name: getattr(self, name) for name in names}
        report = self.reports["eval"] = cross_validate(
            self.model,
            self.args,
            self.train_dataset,
            self._get_evaluator(self.train_dataset),
            fold_count,
            lambda model, args, rows: TreeCNNTrainer(
                model, args, self._custom_collator, rows, None, self.processing_class, **options
            ),
        )
        self.model.config.threshold = report.threshold
        logger.warning(
            "%d-fold cross-validation gives F1 %.2f, with a 90%% interval of %.2f to %.2f, on data with this share of "
            "negatives. The model is trained on all rows.",
            fold_count,
            *map(report.metrics.get, ("f1", "f1_low", "f1_high")),
        )

    def _configure_model(self, model: Any) -> Any:
        self._config, backbone = model.config, model.words.backbone
        if self.args.ddp_find_unused_parameters is None:
            self.args.ddp_find_unused_parameters = backbone is not None
        if self.cpu_bf16 and backbone is not None:
            use_unfused_attention(backbone)
        return model

    def _get_training_batches(self) -> TrainingBatches:
        if self._training_batches is None or self._training_batches.dataset is not self.train_dataset:
            self._training_batches = TrainingBatches(self.train_dataset, self.data_collator)
        return self._training_batches

    def _create_signature(self) -> Signature:
        datasets = {"training": self.train_dataset, "validation": self._prepare_dataset(self._get_validation_dataset())}
        options = {name: getattr(self, name) for name in ("muon", "backbone_learning_rate", "negative_share")}
        datasets = {name: dataset for name, dataset in datasets.items() if dataset is not None}
        return create_signature(
            self._config, self.processing_class, self.args, datasets, **options, **self._run_settings
        )

    @contextlib.contextmanager
    def _manage_checkpoints(self, directory: OutputDirectory) -> Iterator[None]:
        """Replace the base class's rotation and uploads, which act on files that no run wrote, during training."""
        max_count, hub_strategy = self.args.save_total_limit, self.args.hub_strategy

        def handle_checkpoint() -> None:
            checkpoint = directory.path / f"checkpoint-{self.state.global_step}"
            if self.args.push_to_hub:
                self.push_checkpoint(checkpoint, hub_strategy.value)
            if self.args.should_save:
                directory.rotate_checkpoints(max_count, [checkpoint, self.state.best_model_checkpoint])

        callbacks = [DivergenceGuard(), LossTieBreaker(), HeapTrimmer(), SaveHook(handle_checkpoint)]
        for callback in callbacks:
            self.add_callback(callback)
        try:
            with override_attributes(self.args, save_total_limit=None, hub_strategy=HubStrategy.END):
                yield
        except (OSError, RuntimeError, SafetensorError) as error:  # each writer reports a full disk differently
            if not self.control.should_save or self.control.should_evaluate:
                raise
            raise OSError(
                f"cannot write a checkpoint in {directory.path} ({summarize_error(error)}). "
                "If the disk is full, free some space, then add --resume_from_checkpoint latest."
            ) from error
        finally:
            self.is_in_train = False
            for callback in callbacks:
                self.remove_callback(callback)
        self.accelerator.wait_for_everyone()
        if self.args.should_save and self.state.best_model_checkpoint:
            directory.rotate_checkpoints(max_count, [self.state.best_model_checkpoint])
