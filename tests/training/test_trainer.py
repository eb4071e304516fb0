import importlib.util

import pytest
import torch
from transformers import (
    EarlyStoppingCallback,
    TrainingArguments,
)

from hf_tbcnn import (
    TreeCNNCollator,
    TreeCNNTrainer,
    choose_threshold,
    evaluate_model,
    prepare_dataset,
)
from hf_tbcnn.preparation.collator import AUGMENTATION_SEED
from hf_tbcnn.preparation.prepare import create_codec

from helpers import (
    create_docred_records,
    create_random_model,
    create_small_model,
    get_records,
)


def create_trainer(task, output_dir, model_settings=None, eval_dataset="validation", arguments=None, **options):
    model, processor = create_small_model(task, **(model_settings or {}))
    defaults = {
        "learning_rate": 1e-2,
        "num_train_epochs": 2,
        "per_device_train_batch_size": 32 if task == "bags" else 4,
    }
    args = TrainingArguments(output_dir, use_cpu=True, disable_tqdm=True, **defaults | (arguments or {}))
    eval_dataset = get_records(task, eval_dataset) if isinstance(eval_dataset, str) else eval_dataset
    model = None if "model_init" in options else model
    return TreeCNNTrainer(
        model, args, train_dataset=get_records(task), eval_dataset=eval_dataset, processing_class=processor, **options
    )


EVERY_EPOCH = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}


def test_compute_metrics_gets_aligned_scores_and_labels(task, tmp_path):
    def compute_metrics(prediction):
        accepted, gold = prediction.predictions[:, 1:] >= trainer.model.config.threshold, prediction.label_ids[:, 1:]
        return {"own_f1": 2 * (accepted & gold).sum() / (accepted.sum() + gold.sum())}

    trainer = create_trainer(task, tmp_path, arguments={"num_train_epochs": 5}, compute_metrics=compute_metrics)
    trainer.train()
    output = trainer.predict(get_records(task, "test"))
    assert output.predictions.shape == output.label_ids.shape
    assert output.metrics["test_own_f1"] == pytest.approx(output.metrics["test_f1"]) and output.metrics["test_f1"] > 0.5


def test_custom_collator_packs_training_and_evaluation_rows(task, tmp_path):
    model, processor = create_small_model(task)
    collator, row_counts = TreeCNNCollator(processor, model.config), []
    trainer = create_trainer(
        task,
        tmp_path,
        arguments={"num_train_epochs": 1},
        data_collator=lambda rows: row_counts.append(len(rows)) or collator(rows),
    )
    trainer.train()
    assert sum(row_counts) == len(trainer.train_dataset) + len(trainer.eval_dataset)


def test_first_of_several_evaluation_sets_is_the_validation_data(task, tmp_path):
    datasets = {"dev": get_records(task, "validation"), "other": get_records(task, "test")}
    trainer = create_trainer(
        task, tmp_path, eval_dataset=datasets, arguments=EVERY_EPOCH | {"metric_for_best_model": "f1"}
    )
    trainer.train()
    metrics = trainer.evaluate()
    assert (
        metrics["eval_dev_f1"] == trainer.state.best_metric and metrics["eval_other_loss"] != metrics["eval_dev_loss"]
    )
    assert trainer.model.config.threshold == choose_threshold(trainer.model, trainer.processing_class, datasets["dev"])


@pytest.mark.slow
def test_hyperparameter_search_finds_the_working_learning_rate(task, tmp_path):
    trainer = create_trainer(task, tmp_path, model_init=lambda: create_small_model(task)[0], arguments=EVERY_EPOCH)
    best = trainer.hyperparameter_search(
        lambda trial: {"learning_rate": trial.suggest_categorical("learning_rate", [1e-7, 1e-2])},
        lambda metrics: metrics["eval_loss"],
        n_trials=2,
        backend="optuna",
        sampler=importlib.import_module("optuna").samplers.BruteForceSampler(),
    )
    assert best.hyperparameters == {"learning_rate": 1e-2}


def test_early_stopping_works_with_plain_arguments(task, tmp_path):
    arguments = EVERY_EPOCH | {"learning_rate": 0.0, "num_train_epochs": 9}
    trainer = create_trainer(task, tmp_path, arguments=arguments, callbacks=[EarlyStoppingCallback(1)])
    assert trainer.train().metrics["epoch"] == 2


@pytest.mark.slow
def test_activation_checkpointing_gives_the_same_backbone_weights(task, tmp_path, tiny_encoder):
    models = []
    for enabled in (False, True):
        arguments = {"max_steps": 2, "activation_checkpointing": enabled, "save_strategy": "no"}
        trainer = create_trainer(task, tmp_path, {"backbone": str(tiny_encoder)}, None, arguments)
        trainer.train()
        assert trainer.model.words.backbone.is_gradient_checkpointing == enabled
        models.append(trainer.model.state_dict())
    torch.testing.assert_close(*models)


@pytest.mark.slow
def test_data_loader_workers_give_the_same_weights(task, tmp_path):
    models = []
    for worker_count in (0, 1):
        arguments = {"dataloader_num_workers": worker_count, "num_train_epochs": 1, "save_strategy": "no"}
        trainer = create_trainer(task, tmp_path, eval_dataset=None, arguments=arguments)
        trainer.train()
        models.append(trainer.model.state_dict())
    torch.testing.assert_close(*models)


def test_only_training_changes_the_threshold(task, tmp_path):
    trainer = create_trainer(task, tmp_path, eval_dataset="test")
    trainer.model.config.threshold = 0.123
    expected = evaluate_model(trainer.model, trainer.processing_class, get_records(task, "test"))["f1"]
    assert trainer.evaluate()["eval_f1"] == expected and trainer.model.config.threshold == 0.123
    trainer.train()
    assert trainer.model.config.threshold == choose_threshold(
        trainer.model, trainer.processing_class, get_records(task, "test")
    )


def test_tied_metric_selects_the_lowest_validation_loss(task, tmp_path):
    arguments = EVERY_EPOCH | {"metric_for_best_model": "constant", "num_train_epochs": 3}
    trainer = create_trainer(task, tmp_path, arguments=arguments, compute_metrics=lambda _: {"constant": 1.0})
    trainer.train()
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    assert trainer.evaluate()["eval_loss"] == pytest.approx(min(losses)) and min(losses) < losses[0]


def test_augmentation_depends_on_seed_and_epoch(tmp_path):
    def read_first_batch(seed, epoch):
        arguments = {"seed": seed, "train_sampling_strategy": "sequential"}
        loader = create_trainer("documents", tmp_path, {"name_dropout": 0.5}, None, arguments).get_train_dataloader()
        loader.set_epoch(epoch)
        return next(iter(loader))["word_forms"].tolist()

    first, repeated, other_epoch, other_seed = (read_first_batch(*case) for case in ((1, 0), (1, 0), (1, 1), (2, 0)))
    assert first == repeated and other_epoch != first != other_seed


def test_dataset_on_disk_gives_the_same_batches(task, tmp_path, monkeypatch):
    trainer = create_trainer(task, tmp_path)
    in_memory = next(iter(trainer.get_train_dataloader()))
    monkeypatch.setattr("hf_tbcnn.training.steps.sampling._MAX_DECODED_BYTES", 0)
    on_disk = next(iter(create_trainer(task, tmp_path).get_train_dataloader()))
    torch.testing.assert_close(trainer.model.eval()(**on_disk).loss, trainer.model(**in_memory).loss)


def test_loss_weight_makes_pairs_count_equally_across_batches(tmp_path):
    model, processor = create_random_model("documents")
    records = create_docred_records(4)
    for record in records[:2]:
        record["vertexSet"], record["labels"] = record["vertexSet"][:3], record["labels"][:2]
    trainer = TreeCNNTrainer(
        model, TrainingArguments(tmp_path, use_cpu=True), processing_class=processor, train_dataset=records
    )
    trainer.get_train_dataloader()
    rows, collate = trainer.train_dataset.to_list(), trainer.data_collator
    sparse, dense, together = (trainer.compute_loss(model, collate(part)) for part in (rows[:2], rows[2:], rows))
    torch.testing.assert_close((sparse + dense) / 2, together)
    torch.testing.assert_close(together, model(**collate(rows)).loss)


def test_negative_sampling_keeps_positives_and_the_loss_scale():
    model, processor = create_random_model("documents")
    prepared = prepare_dataset(create_docred_records(100), processor, model.config)
    first, *others = prepared.to_list()
    batch = TreeCNNCollator(processor, model.config, 0.1)([first | {AUGMENTATION_SEED: [0]}, *others])
    assert (batch["labels"] == 1).sum() == 400 and len(batch["pairs"]) < 520
    assert create_codec(processor, model.config).create_loss_weigher(prepared, 0.1)(batch) == pytest.approx(1, abs=0.06)
