"""The steps of a training run, shared by `hf-tbcnn train` and the example scripts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from datasets import DatasetDict
from transformers import TrainingArguments

from ..core.errors import InputError
from ..core.files import is_same_file
from ..core.hub import strip_local_path
from ..data.corpora import (
    SAMPLE,
    Corpus,
    add_validation_split,
    is_labelled,
    load_corpus,
    name_numbered_labels,
    read_corpus,
)
from ..data.downloads import SOURCES, download_corpus
from ..data.labels import read_column, read_labels
from ..data.profile import infer_task
from ..data.schema import read_dataset
from ..data.text_files import use_read_options
from ..features.paths import DEFAULT_KINDS
from ..loading import ModelAndProcessor, load_checkpoint
from ..preparation.prepare import prepare_dataset
from ..records.flat import parse_column_mapping
from .models.building import new_model
from .models.fine_tuning import relabelled_model
from .negatives import add_negatives, has_only_positives
from .options import RunOptions, parse_list_option
from .output_directory import OutputDirectory
from .rare_words import remove_rare_word_rows
from .recipes import get_recipe, training_arguments
from .resuming import find_checkpoint
from .trainer import TreeCNNTrainer

_MIN_HOLDOUT_FACTS, _FOLD_COUNT, _MAX_FOLD_CHARACTERS = 200, 5, 100_000
_VALIDATION_ARGUMENTS = (
    "eval_strategy",
    "eval_steps",
    "eval_on_start",
    "load_best_model_at_end",
    "metric_for_best_model",
)


def check_output_directory(options: RunOptions, arguments: Mapping[str, Any]) -> None:
    """Raise, before any work is done, if the run could destroy something.

    Args:
        arguments: the given `TrainingArguments` fields. `output_dir` and `resume_from_checkpoint` are used.

    Example:
        >>> check_output_directory(RunOptions(), {"output_dir": "new-directory"})
    """
    directory = OutputDirectory(arguments["output_dir"])
    directory.check_collisions()
    requested = arguments.get("resume_from_checkpoint")
    checkpoint, checkpoints = find_checkpoint(directory, requested), directory.list_checkpoints()
    for option in ("model", "backbone", "vectors"):
        if (path := getattr(options, option)) and any(
            is_same_file(path, owned) for owned in [directory.path, *checkpoints]
        ):
            raise InputError(
                f"the run would replace or delete {path}, which --{option} reads. Choose another --output_dir."
            )
    is_continuation = checkpoint is not None and is_same_file(checkpoint.resolve().parent, directory.path)
    # Without a complete checkpoint, `latest` restarts a run that was interrupted during its first save.
    has_earlier_run = directory.has_model() or (bool(checkpoints) and not (requested and checkpoint is None))
    if has_earlier_run and not is_continuation and not options.overwrite_output_dir:
        remedy = "--overwrite_output_dir" if requested else "--resume_from_checkpoint latest or --overwrite_output_dir"
        raise InputError(f"{directory.path} already holds a run. Choose another --output_dir, or add {remedy}.")


def load_training_corpus(options: RunOptions, arguments: Mapping[str, Any] | None = None) -> Corpus:
    """Load the data that the options name. Without a validation split, one is held out of training.

    Args:
        arguments: the given `TrainingArguments` fields. One that needs a validation split prevents cross-validation.

    Returns:
        A `Corpus` with the `splits` `train` and possibly `validation` and `test`. With `folds`, or with too few
        facts to hold some out, it has no `validation`, and its `fold_count` is that of cross-validation.

    Example:
        >>> corpus = load_training_corpus(RunOptions(dataset_name="sample"))
    """
    corpus = _load_splits(options)
    if options.add_negatives and has_only_positives(corpus.splits["train"]):
        corpus.splits["train"] = add_negatives(corpus.splits["train"])
    corpus.fold_count = _choose_fold_count(options, corpus, arguments or {})
    if corpus.fold_count is None:
        corpus = add_validation_split(corpus)
    if corpus.fold_count is None and not is_labelled(corpus.splits["validation"]):
        raise InputError("the validation data has no labels. Give labelled data, or none to have some held out.")
    recipe = get_recipe(options.task or infer_task(corpus.splits["train"]), options.recipe)
    if min_count := recipe.min_word_count if options.min_word_count is None else options.min_word_count:
        normalizers = recipe.normalize if options.normalize is None else parse_list_option(options.normalize) or []
        adapt = options.min_word_count is None
        corpus.splits["train"] = remove_rare_word_rows(corpus.splits["train"], min_count, normalizers, adapt)
    return corpus


def build_model(options: RunOptions, corpus: Corpus, seed: int | None = None) -> ModelAndProcessor:
    """Call `relabelled_model` if the options name a model to fine-tune, and else `new_model`.

    Returns:
        The model and its processor.

    Example:
        >>> options = RunOptions(dataset_name="sample")
        >>> model, processor = build_model(options, load_training_corpus(options), seed=42)
    """
    train = corpus.splits["train"]
    settings = {
        "labels": corpus.labels,
        "tagger": options.tagger,
        "seed": seed,
        "relation_names": corpus.relation_names,
        **options.parse_config_overrides(),
    }
    if options.model is None:
        if options.keep_labels:
            raise InputError("--keep_labels keeps the relations of a checkpoint. Name it with --model.")
        return new_model(
            train,
            task=options.task,
            recipe=options.recipe,
            parser=options.parser,
            vectors=options.vectors,
            backbone=options.backbone,
            normalize=parse_list_option(options.normalize),
            path_kinds=parse_list_option(options.paths) or DEFAULT_KINDS,
            pretrained=options.pretrained,
            context_vectors=options.context_vectors,
            **settings,
        )
    model, processor = load_checkpoint(options.model, options.parser)
    if (
        options.vectors
        or options.backbone
        or options.normalize
        or options.paths
        or options.context_vectors is not None
        or options.pretrained is not None
        or options.task not in (None, model.config.task)
    ):
        raise InputError(
            "a fine-tuned checkpoint keeps its task, vectors, backbone, normalisation and paths. Drop those options."
        )
    return relabelled_model((model, processor), train, keep_labels=options.keep_labels, **settings)


def create_training_arguments(
    options: RunOptions, arguments: Mapping[str, Any], corpus: Corpus, config: Any
) -> TrainingArguments:
    """Call `training_arguments` for the corpus. A run without a validation split saves only its final model.

    Example:
        >>> options = RunOptions(dataset_name="sample")
        >>> corpus = load_training_corpus(options)
        >>> args = create_training_arguments(options, {"output_dir": "out"}, corpus, model.config)
    """
    defaults = {"eval_strategy": "no", "save_strategy": "steps" if "save_steps" in arguments else "no"}
    defaults = {} if "validation" in corpus.splits else defaults
    return training_arguments(config, len(corpus.splits["train"]), options.recipe, **{**defaults, **arguments})


def get_trainer_options(options: RunOptions, corpus: Corpus, config: Any) -> dict[str, Any]:
    """Return the keyword arguments of `TreeCNNTrainer` that the options determine.

    Example:
        >>> options = RunOptions(dataset_name="sample")
        >>> get_trainer_options(options, load_training_corpus(options), model.config)["data_name"]
        'sample'
    """
    recipe = get_recipe(config.task, options.recipe)
    sources = {name: getattr(options, name) for name in ("model", "vectors", "backbone")}
    return {
        "backbone_learning_rate": options.backbone_learning_rate,
        "cpu_bf16": options.cpu_bf16,
        "muon": options.muon,
        "negative_share": recipe.negative_share if config.encoder == recipe.config.get("encoder") else 1.0,
        "fold_count": corpus.fold_count,
        "data_name": corpus.name,
        "run_settings": {f"--{name}": source and strip_local_path(source) for name, source in sources.items()},
    }


def train_and_evaluate(
    options: RunOptions, arguments: Mapping[str, Any]
) -> tuple[TreeCNNTrainer, dict[str, dict[str, float]]]:
    """Train, select the best checkpoint on validation data, and test once. Return the metrics of each split."""
    check_output_directory(options, arguments)
    corpus = load_training_corpus(options, arguments)
    model, processor = build_model(options, corpus, arguments.get("seed", 42))
    args = create_training_arguments(options, arguments, corpus, model.config)
    processor.to(args.device)
    with args.main_process_first(desc="preparing"):  # includes the test split, so that an error in it is found early
        splits = {name: prepare_dataset(split, processor, model.config) for name, split in corpus.splits.items()}
    trainer_options = get_trainer_options(options, corpus, model.config)
    trainer = TreeCNNTrainer(model, args, None, splits["train"], splits.get("validation"), processor, **trainer_options)
    metrics = {"train": trainer.train(args.resume_from_checkpoint, overwrite=options.overwrite_output_dir).metrics}
    metrics["eval"] = trainer.evaluate()
    if "test" in splits:
        metrics["test"] = trainer.predict(splits["test"]).metrics
    return trainer, metrics


def _choose_fold_count(options: RunOptions, corpus: Corpus, arguments: Mapping[str, Any]) -> int | None:
    """Return None to validate on a split. Long texts with few facts, such as corrections, are not cross-validated."""
    if options.folds is not None and (options.folds == 1 or options.folds < 0 or "validation" in corpus.splits):
        raise InputError(f"--folds must be 0 or at least 2, and replaces validation data. Got {options.folds}.")
    if validating := [name for name in _VALIDATION_ARGUMENTS if arguments.get(name) not in (None, False, "no")]:
        if options.folds is not None:
            raise InputError(f"--{validating[0]} needs a validation split, which --folds replaces. Drop one of them.")
        return None
    train = corpus.splits["train"]
    fact_count = len(pc.list_flatten(read_column(train, "facts")))
    if options.folds is not None or "validation" in corpus.splits or fact_count >= _MIN_HOLDOUT_FACTS:
        return options.folds
    if fact_count > 1 and pc.sum(pc.utf8_length(read_column(train, "text"))).as_py() <= _MAX_FOLD_CHARACTERS:
        return _FOLD_COUNT if len(train) > 1 else 0
    return 0 if options.model else None


def _load_splits(options: RunOptions) -> Corpus:
    with use_read_options(options.encoding, options.input_format):
        return _read_splits(options)


def _read_splits(options: RunOptions) -> Corpus:
    mapping, name = parse_column_mapping(options.column_mapping), options.dataset_name
    if options.data_dir and name:
        raise InputError("--data_dir and --dataset_name both name the data. Give one.")
    if options.data_dir:
        corpus = read_corpus(options.data_dir, mapping)
    elif name is None:
        corpus = Corpus(Path(options.train or "").name.split(".")[0], DatasetDict())
    elif name in ("sample", *SOURCES) and not Path(name).exists():
        corpus = read_corpus(
            SAMPLE if name == "sample" else download_corpus(name), mapping, distant=name.endswith("distant")
        )
    else:
        corpus = load_corpus(name, mapping)
    files = {split: getattr(options, split) for split in ("train", "validation", "test") if getattr(options, split)}
    tree_files = parse_list_option(options.trees) or [None] * len(files)  # type: ignore[list-item]
    if len(tree_files) != len(files):
        raise InputError("--trees takes one file for each of --train, --validation and --test that is given.")
    for (split, file), tree_file in zip(files.items(), tree_files, strict=True):
        corpus.splits[split] = read_dataset(file, mapping, tree_file)
    if "train" not in corpus.splits:
        raise InputError(
            "there is no training data. Give --train, or a --data_dir or --dataset_name with a train split."
        )
    if options.labels:
        corpus.labels = read_labels(options.labels)
    name_numbered_labels(corpus, options.labels)
    for split, dataset in corpus.splits.items():
        max_count = options.max_train_samples if split == "train" else options.max_eval_samples
        corpus.splits[split] = dataset if max_count is None else dataset.select(range(min(max_count, len(dataset))))
    return corpus
