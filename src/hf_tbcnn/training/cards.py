"""The model card of a training run."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from ..configuration_tbcnn import PIPELINE_TASK
from ..core.hub import is_hub_id, strip_local_path
from ..features.paths import MAX_ENTITIES, MAX_SENTENCES
from ..preparation.prepare import count_source_rows
from ..records.validation import MAX_CHARACTERS

Names = str | Sequence[str] | None

SPLIT_NAMES = {"eval": "validation", "test": "test"}


def create_card(
    trainer: Any,
    language: Names = None,
    license: str | None = None,
    tags: Names = None,
    model_name: str | None = None,
    finetuned_from: str | None = None,
    tasks: Names = None,
    dataset_tags: Names = None,
    dataset: Names = None,
    dataset_args: Names = None,
) -> ModelCard:
    """Create the card, with the latest validation and test results. The arguments are those of `Trainer`'s method."""
    args, config = trainer.args, trainer.model.config
    model_name = model_name or Path(args.output_dir).resolve().name
    data_name = ", ".join(map(_strip_directories, _to_list(dataset or trainer.data_name))) or "custom"
    dataset_ids = _to_list(dataset_tags) or list(filter(is_hub_id, _to_list(dataset)))
    base_model = finetuned_from or (config.backbone_config.name_or_path if config.backbone_config else "")
    results = {name: report.metrics for name, report in name_reports(trainer.reports).items() if report.metrics}
    eval_results = [
        EvalResult(
            task_type=next(iter(_to_list(tasks)), PIPELINE_TASK),
            dataset_type=_to_dataset_type(next(iter(dataset_ids), data_name)),
            dataset_name=data_name,
            dataset_config=next(iter(_to_list(dataset_args)), None),
            dataset_split=split,
            metric_type=metric,
            metric_value=round(value, 4),
        )
        for split, metrics in results.items()
        for metric, value in metrics.items()
    ]
    metadata = ModelCardData(
        model_name=model_name,
        language=_to_list(language) or None,
        license=license,
        library_name="transformers",
        tags=[PIPELINE_TASK, "hf-tbcnn", "custom_code", *_to_list(tags), *_to_list(trainer.model.model_tags)],
        datasets=dataset_ids or None,
        base_model=base_model if is_hub_id(base_model) else None,
        eval_results=eval_results or None,
    )
    return ModelCard.from_template(
        metadata,
        template_path=str(Path(__file__).with_name("card.md.jinja")),
        name=model_name,
        repository=trainer.hub_model_id or args.hub_model_id or model_name,
        data=data_name,
        row_count=0 if trainer.train_dataset is None else count_source_rows(trainer.train_dataset),
        config=config,
        processor=trainer.processing_class.copy_for_upload(),
        args=args,
        results=results,
        limits={"characters": MAX_CHARACTERS, "sentences": MAX_SENTENCES, "entities": MAX_ENTITIES},
    )


def name_reports(reports: dict[str, Any]) -> dict[str, Any]:
    """Key reports by split name instead of metric prefix."""
    return {SPLIT_NAMES.get(prefix, prefix.removeprefix("eval_")): report for prefix, report in reports.items()}


def _to_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _strip_directories(name: str) -> str:
    return strip_local_path(name) if Path(name).is_absolute() or Path(name).exists() else name


def _to_dataset_type(name: str) -> str:
    r"""Return a slug that matches `^(?:[\w-]+/)?[\w-.]+$`, which the Hub requires."""
    if re.fullmatch(r"([\w-]+/)?[\w.-]+", name, re.ASCII):
        return name
    return re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip("-") or "custom"
