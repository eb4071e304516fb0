import pickle

import pytest
import torch
from datasets import load_from_disk
from transformers import (
    Trainer,
    TrainingArguments,
)

from hf_tbcnn import (
    InputError,
    TreeCNNCollator,
    new_model,
    prepare_dataset,
    read_dataset,
    relabelled_model,
)
from hf_tbcnn.preparation.collator import AUGMENTATION_SEED

from helpers import (
    PAIR,
    create_docred_records,
    create_pair,
    create_random_model,
    create_small_model,
    get_records,
    write_jsonl,
)


def score_rows(model, processor, rows):
    output = model(**TreeCNNCollator(processor, model.config)(rows))
    return output.scores


def test_prepared_rows_score_like_the_processor_in_any_order_and_format(task, tmp_path):
    model, processor = create_random_model(task)
    records = get_records(task, "test")
    prepared = prepare_dataset(records, processor, model.config)
    prepared.shuffle(seed=1).select(range(5)).save_to_disk(tmp_path)
    loaded = load_from_disk(tmp_path)
    sources = [[records[index] for index in row["source_rows"]] for row in loaded]
    expected = model(**processor([{"bag": rows} if task == "bags" else rows[0] for rows in sources])).scores
    for dataset in (loaded, loaded.with_format("numpy"), loaded.with_format("torch")):
        torch.testing.assert_close(score_rows(model, processor, [dataset[index] for index in range(5)]), expected)


def test_collator_is_picklable_and_deterministic(task):
    model, processor = create_random_model(task)
    rows = prepare_dataset(get_records(task), processor, model.config).to_list()[:6]
    collator = TreeCNNCollator(processor, model.config)
    torch.testing.assert_close(dict(collator(rows)), dict(pickle.loads(pickle.dumps(collator))(rows)))


def test_rows_of_another_label_set_are_refused(task):
    model, processor = create_random_model(task)
    prepared = prepare_dataset(get_records(task), processor, model.config)
    reordered, _ = relabelled_model(
        (model, processor), get_records(task), labels=model.config.labels[::-1], keep_labels=False
    )
    with pytest.raises(InputError, match="another processor or label set"):
        score_rows(reordered, processor, [prepared[0]])


def test_file_backed_data_is_prepared_on_disk(task, tmp_path):
    model, processor = create_small_model(task)
    records = get_records(task)
    on_disk = prepare_dataset(read_dataset(write_jsonl(tmp_path / "a.jsonl", records)), processor, model.config)
    assert on_disk.cache_files and on_disk.to_list() == prepare_dataset(records, processor, model.config).to_list()


def test_stock_trainer_learns_and_predicts_every_pair(task, tmp_path):
    model, processor = create_small_model(task)
    train, validation = (
        prepare_dataset(get_records(task, split), processor, model.config) for split in ("train", "validation")
    )
    args = TrainingArguments(
        tmp_path,
        learning_rate=1e-2,
        num_train_epochs=2,
        per_device_eval_batch_size=7,
        remove_unused_columns=False,
        use_cpu=True,
    )
    trainer = Trainer(model, args, TreeCNNCollator(processor, model.config), train, validation, processor)
    initial_loss = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.7 * initial_loss
    logits, labels, _ = trainer.predict(validation)
    logits = logits[labels[:, :, 0] != -100] if task == "documents" else logits
    expected = score_rows(model, processor, validation.to_list())
    torch.testing.assert_close(model.network.compute_scores(torch.from_numpy(logits)), expected)


def test_bag_with_several_labels_trains_as_one_bag_per_label():
    model, processor = create_random_model("bags")
    texts = ["Mara was born in Corvale .", "Mara founded Corvale .", "Corvale is where Mara was born ."]
    records = [
        create_pair(text, "Mara", "Corvale", relation=name)
        for text, name in zip(texts, ["born in", "founded", "born in"], strict=True)
    ]
    rows = prepare_dataset(records, processor, model.config).to_list()
    output = model(**TreeCNNCollator(processor, model.config)(rows))
    labels = torch.tensor([model.config.label2id[name] for name in ("born in", "founded")])
    torch.testing.assert_close(output.loss, model(**processor([{"bag": records[::2]}, records[1]]), labels=labels).loss)
    torch.testing.assert_close(output.logits, model(**processor({"bag": records})).logits)


def test_large_bag_is_sampled_only_in_training():
    model, processor = create_small_model("bags")
    (row,) = prepare_dataset(
        [create_pair(f"Mara saw Rome in {year} .", "Mara", "Rome", relation="NA") for year in range(300)],
        processor,
        model.config,
    )
    collator = TreeCNNCollator(processor, model.config)
    assert [collator([row | seed])["row_counts"].item() for seed in ({}, {AUGMENTATION_SEED: [0]})] == [300, 256]


def test_name_dropout_blanks_exactly_the_mentions():
    model, processor = create_random_model("documents", name_dropout=1.0)
    (record,) = create_docred_records(1)
    (row,), collator = prepare_dataset([record], processor, model.config), TreeCNNCollator(processor, model.config)
    batch = collator([row | {AUGMENTATION_SEED: [0]}])
    pieces = batch["input_ids"].split(batch["piece_counts"].tolist())
    names = {entity[0]["name"] for entity in record["vertexSet"]}
    expected = ["[UNK]" if word in names else word.lower() for words in record["sents"] for word in words]
    assert [processor.tokenizer.decode(pieces[form]) for form in batch["word_forms"]] == expected
    assert processor.tokenizer.unk_token_id not in collator([row])["input_ids"]


def test_piece_dropout_masks_all_but_special_pieces(tiny_encoder):
    records = create_docred_records(1)
    model, processor = new_model(records, backbone=str(tiny_encoder), piece_dropout=1.0, name_dropout=0.0)
    (row,), collator = prepare_dataset(records, processor, model.config), TreeCNNCollator(processor, model.config)
    plain, masked = collator([row])["window_ids"], collator([row | {AUGMENTATION_SEED: [0]}])["window_ids"]
    is_special = torch.isin(plain, torch.tensor(processor.tokenizer.all_special_ids))
    assert torch.equal(plain, processor(records)["window_ids"])
    assert torch.equal(masked, plain.where(is_special, processor.tokenizer.mask_token_id))


def test_partly_labelled_data_is_refused(task):
    model, processor = create_small_model(task)
    with pytest.raises(InputError, match="has no labels, though other rows have"):
        prepare_dataset([*get_records(task)[:2], PAIR], processor, model.config)
