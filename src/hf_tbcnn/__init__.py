"""Relation extraction with tree-based CNNs and evidence paths.

Importing the package registers its Auto classes and the "relation-extraction" pipeline with Transformers.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.2.0"

# Public names are imported on first use, because `datasets` and `Trainer` take seconds to import.
_EXPORTS = {
    "core.errors": ["InputError"],
    "layers.segments": ["Segments"],
    "configuration_tbcnn": ["TreeCNNConfig"],
    "network.encoders": ["register_encoder"],
    "network.word_encoders": ["SentenceEncoder"],
    "processing_tbcnn": ["TreeCNNProcessor"],
    "pipeline_tbcnn": ["RelationExtractionPipeline"],
    "modeling_tbcnn": ["TreeCNNForRelationExtraction"],
    "registration": ["BUNDLED_MODEL"],
    "loading": ["load_checkpoint"],
    "data.corpora": ["SAMPLE", "hold_out", "load_corpus", "read_corpus"],
    "data.downloads": ["download_corpus"],
    "data.schema": ["FEATURES", "read_dataset", "to_dataset"],
    "preparation.collator": ["TreeCNNCollator"],
    "preparation.prepare": ["prepare_dataset"],
    "evaluation.docred": ["document_metrics"],
    "evaluation.held_out": ["held_out_metrics"],
    "evaluation.hub_evaluator": ["RelationExtractionEvaluator"],
    "evaluation.metrics": ["metric_path"],
    "evaluation.predictions": ["choose_threshold", "evaluate_model", "predict_dataset"],
    "training.models.building": ["new_model"],
    "training.models.fine_tuning": ["relabelled_model"],
    "training.options": ["RunOptions"],
    "training.recipes": ["get_schedule", "training_arguments"],
    "training.runs": [
        "build_model",
        "check_output_directory",
        "create_training_arguments",
        "get_trainer_options",
        "load_training_corpus",
    ],
    "training.trainer": ["TreeCNNTrainer"],
    "output.knowledge_graph": ["KnowledgeGraph", "extract_graph", "facts_to_pandas"],
    "cli.reporting": ["print_metrics", "report_errors"],
    "cli.train": ["parse_training_arguments"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def _is_command() -> bool:
    """Return whether this process is `hf-tbcnn` or `python -m hf_tbcnn`, whose commands import only what they need."""
    program = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else Path("".join(sys.argv[:1])).stem
    return program == (__name__ if sys.argv[:1] == ["-m"] else "hf-tbcnn")


if not _is_command():
    from . import registration  # noqa: F401
