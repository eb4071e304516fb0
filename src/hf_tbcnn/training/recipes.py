"""Named settings for the model, the processor and the trainer."""

import math
from dataclasses import dataclass, field
from typing import Any

from transformers import TrainingArguments

from ..configuration_tbcnn import TreeCNNConfig
from ..core.errors import InputError
from ..layers.threads import get_default_device

RECIPE_NAMES = ("default", "paper")


@dataclass(frozen=True)
class Recipe:
    config: dict[str, Any] = field(default_factory=dict)
    backbone_config: dict[str, Any] = field(default_factory=dict)  # added to `config` if there is a backbone
    training: dict[str, Any] = field(default_factory=dict)
    vectors: str = "auto"
    vector_size: int | None = None
    normalize: tuple[str, ...] = ()
    min_word_count: int = 0
    negative_share: float = 1.0
    restricts_pair_types: bool = False  # score only the type combinations that the training pairs have
    use_muon: bool = False


_RECIPES = {
    ("bags", "default"): Recipe(
        config={"num_filters": 96, "position_size": 32}, backbone_config={"backbone_skip": True}, vector_size=144
    ),
    ("bags", "paper"): Recipe(
        config={"encoder": "recursive", "max_depth": 3, "num_filters": 60, "dropout": 0.0, "word_dropout": 0.1},
        training={
            "optim": "sgd",
            "learning_rate": 0.01,
            "lr_scheduler_type": "constant",
            "weight_decay": 0.0,
            "per_device_train_batch_size": 32,
            "num_train_epochs": 15,
        },
        vectors="word2vec",
        vector_size=50,
        normalize=("lemmas", "lowercase", "digits"),
        min_word_count=100,
    ),
    ("documents", "default"): Recipe(
        config={"num_filters": 192, "hidden_size": 192, "dropout": 0.25, "name_dropout": 0.15},
        backbone_config={
            "backbone_mix": True,
            "mark_mentions": True,
            "pair_context": True,
            "split_fused_attention": True,
            "piece_dropout": 0.1,
            "hidden_size": 256,
            "bridge_layers": 3,
        },
        restricts_pair_types=True,
        use_muon=True,
    ),
    ("documents", "paper"): Recipe(
        config={
            "encoder": "lstm",
            "pooling": "max",
            "num_filters": 256,
            "hidden_size": 256,
            "position_size": 20,
            "dropout": 0.2,
        },
        training={"num_train_epochs": 3},
        vector_size=100,
        negative_share=0.1,
        restricts_pair_types=True,
    ),
}


def get_recipe(task: str, name: str) -> Recipe:
    if (task, name) not in _RECIPES:
        raise InputError(
            f"no recipe {name!r} for the task {task!r}. Choose from {list(RECIPE_NAMES)}, for bags or documents."
        )
    return _RECIPES[task, name]


def _limit_weight_decay(max_decay: float, step_count: float) -> float:
    """Reduce weight decay for long runs, because it is applied at every step."""
    return min(max_decay, 1500 / step_count)


def _create_bag_schedule(config: TreeCNNConfig, row_count: int) -> dict[str, Any]:
    """Aim for at least 3,000 steps. Cap `batch_size` at 80 when `backbone_config` is set."""
    batch_size = min(80 if config.backbone_config else 160, max(16, row_count // 200))
    epochs = min(30, max(3, math.ceil(3000 * batch_size / row_count)))
    return {
        "per_device_train_batch_size": batch_size,
        "num_train_epochs": epochs,
        "weight_decay": _limit_weight_decay(0.5, epochs * row_count / batch_size),
        "max_grad_norm": 0.0,
        "metric_for_best_model": "auc",
    }


def _create_document_schedule(config: TreeCNNConfig, document_count: int) -> dict[str, Any]:
    batch_size = 8 if document_count >= 2000 else 4
    epochs = min(13 if config.backbone_config else 16, max(2, 100_000 // document_count))
    return {
        "per_device_train_batch_size": batch_size,
        "num_train_epochs": epochs,
        "weight_decay": _limit_weight_decay(0.25, epochs * document_count / batch_size),
        "max_grad_norm": 1.0,
        "metric_for_best_model": "f1",
    }


def _create_fine_tuning_schedule(config: TreeCNNConfig, row_count: int) -> dict[str, Any]:
    """Use fewer and smaller steps than from random weights, and the smallest if the labels are kept."""
    batch_size = min(32, max(8, row_count // 60)) if config.task == "bags" else 4
    return {
        "per_device_train_batch_size": batch_size,
        "num_train_epochs": min(12, max(3, round(300 / math.sqrt(row_count)))),
        "learning_rate": 5e-4 if config.kept_labels is None else 1e-4,
        "weight_decay": 0.01,
        "max_grad_norm": 1.0,
    }


_SCHEDULES = {"bags": _create_bag_schedule, "documents": _create_document_schedule}


def get_schedule(config: TreeCNNConfig, train_size: int) -> dict[str, Any]:
    """Return the default recipe's size-dependent `TrainingArguments` fields, for a custom training loop.

    Args:
        train_size: the number of training rows.

    Example:
        >>> get_schedule(TreeCNNConfig(), 80_000)["per_device_train_batch_size"]
        160
    """
    schedule = {"learning_rate": 4e-3, **_SCHEDULES[config.task](config, max(train_size, 1))}
    return schedule | (_create_fine_tuning_schedule(config, max(train_size, 1)) if config.is_fine_tuned else {})


def training_arguments(
    config: TreeCNNConfig, train_size: int, recipe: str = "default", **overrides: Any
) -> TrainingArguments:
    """Create `TrainingArguments` for a model and a training set. Small sets get smaller batches and more epochs.

    Args:
        train_size: the number of training rows.
        recipe: `default` or `paper`.
        overrides: any field of `TrainingArguments`.

    Returns:
        Arguments for `TreeCNNTrainer` or the stock `Trainer`.

    Example:
        >>> args = training_arguments(model.config, 340, output_dir="out", num_train_epochs=10)
    """
    on_cpu = get_default_device().type == "cpu"
    settings = {
        **get_schedule(config, train_size),
        "per_device_eval_batch_size": 4096,
        "warmup_steps": 0.05,
        "eval_strategy": "epoch",
        "logging_strategy": "epoch",
        "save_total_limit": 1,
        "report_to": "none",
        "remove_unused_columns": False,
        "use_cpu": on_cpu,
        "dataloader_pin_memory": not on_cpu,
        **get_recipe(config.task, recipe).training,
        **overrides,
    }
    # Selecting the best checkpoint requires saving and validating at the same steps.
    saves_by_steps = overrides.get("save_strategy", "steps" if "save_steps" in overrides else None) == "steps"
    if "eval_strategy" not in overrides and (saves_by_steps or "eval_steps" in overrides):
        settings["eval_strategy"] = "steps"
    if "logging_steps" in overrides and "logging_strategy" not in overrides:
        settings["logging_strategy"] = "steps"
    settings.setdefault("save_strategy", "epoch" if settings["eval_strategy"] == "no" else settings["eval_strategy"])
    if settings["eval_strategy"] == "steps":
        settings.setdefault("eval_steps", settings.get("save_steps", 500))
        settings.setdefault("save_steps", settings["eval_steps"])
    settings.setdefault("load_best_model_at_end", settings["eval_strategy"] == settings["save_strategy"] != "no")
    if settings["eval_strategy"] == "no" and "metric_for_best_model" not in overrides:
        del settings["metric_for_best_model"]
    try:
        return TrainingArguments(**settings)
    except ValueError as error:
        raise InputError(str(error)) from None
