"""Training from the bundled extractor, on few rows, with users' entity types."""

import dataclasses
import json

import pytest
import torch
from transformers import pipeline

from hf_tbcnn import (
    InputError,
    RunOptions,
    TreeCNNTrainer,
    load_checkpoint,
    load_training_corpus,
    new_model,
    read_dataset,
    relabelled_model,
    to_dataset,
    training_arguments,
)
from hf_tbcnn.data.corpora import SAMPLE
from hf_tbcnn.training.models.building import MAX_PRETRAINED_ROWS
from hf_tbcnn.training.negatives import add_negatives, has_only_positives

from helpers import (
    ROOT,
    WITHOUT_THE_PACKAGE,
    create_pair,
    create_small_model,
    get_records,
    read_results,
    read_sample_rows,
    run_python,
    write_jsonl,
)

SAMPLES = ROOT / "tests/data/samples"


def test_bag_model_starts_with_the_extractors_scores_for_its_relations():
    rows = [create_pair("Ada Lovelace was born in London.", "Ada Lovelace", "London", relation="place_of_birth")]
    rows.append(create_pair("Paris was where Marie Curie died.", "Marie Curie", "Paris", relation="P20"))
    (bags, bag_processor), (documents, processor) = new_model(rows), load_checkpoint()
    with torch.no_grad():
        actual, expected = bags.eval()(**bag_processor(rows)).logits, documents(**processor(rows)).logits
    assert bags.config.task == "bags" and bags.config.labels == ["NA", "P20", "place_of_birth"]
    columns = [documents.config.label2id[label] for label in ("NA", "P20", "P19")]
    torch.testing.assert_close(actual - actual[:, :1], expected[:, columns], atol=1e-3, rtol=0)


def test_batch_divided_among_threads_is_reproducible_and_equals_the_whole_batch(tmp_path):
    def train(thread_count, **dropout):
        model, processor = create_small_model("documents", **dropout)
        options = {"max_steps": 3, "optim": "sgd", "learning_rate": 0.1, "eval_strategy": "no", "save_strategy": "no"}
        args = training_arguments(model.config, 40, output_dir=tmp_path, use_cpu=True, **options)
        trainer = TreeCNNTrainer(model, args, None, get_records("documents"), None, processor, cpu_bf16=False)
        torch.set_num_threads(thread_count)
        try:
            trainer.train()
        finally:
            torch.set_num_threads(1)
        return model.state_dict()

    disabled = dict.fromkeys(["dropout", "word_dropout", "name_dropout", "type_dropout"], 0)
    torch.testing.assert_close(train(2, **disabled), train(1, **disabled), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(train(2), train(2), atol=0, rtol=0)


def test_other_network_settings_start_from_random_weights():
    rows = read_sample_rows()
    assert not new_model(rows, encoder="cnn")[0].config.is_fine_tuned
    assert not new_model(rows, pretrained=False)[0].config.is_fine_tuned
    with pytest.raises(InputError, match="encoder"):
        new_model(rows, encoder="cnn", pretrained=True)


def test_context_vectors_depend_on_the_sentence_and_need_no_parser(tmp_path):
    model, processor = new_model(read_sample_rows(), context_vectors=True, parser="none")
    model.save_pretrained(tmp_path), processor.save_pretrained(tmp_path)
    model, processor = load_checkpoint(tmp_path)
    rows = [create_pair(f"Ada {verb} the bank in Rome", "Ada", "Rome") for verb in ("robbed", "climbed")]
    words, _ = model(**processor(rows), output_hidden_states=True).hidden_states
    assert (words[3] - words[3 + 6]).abs().max() > 0.05


def test_labels_are_kept_unless_the_data_adds_one(caplog):
    checkpoint = load_checkpoint()
    known, new = ([create_pair("Ada was born in Rome.", "Ada", "Rome", relation=name)] for name in ("P19", "visited"))
    assert relabelled_model(checkpoint, known)[0].config.labels == checkpoint[0].config.labels
    assert relabelled_model(checkpoint, new, keep_labels=True)[0].config.labels == [
        *checkpoint[0].config.labels,
        "visited",
    ]
    assert not caplog.text
    assert relabelled_model(checkpoint, new)[0].config.labels == ["NA", "visited"]
    assert "drops 98 of the checkpoint's 98 relations" in caplog.text


def test_positive_rows_get_reversed_and_other_pairs_as_negatives():
    rows = [
        create_pair("Google bought YouTube, not Yahoo.", "Google", "YouTube", relation="bought"),
        create_pair("Ann Lee married Tom Ray.", "Ann Lee", "Tom Ray", relation="spouse"),
        create_pair("Tom Ray wed Ann Lee.", "Tom Ray", "Ann Lee", relation="spouse"),
        create_pair("Eva Berg wed Max Holm.", "Eva Berg", "Max Holm", relation="spouse"),
    ]
    assert has_only_positives(to_dataset(rows)) and not has_only_positives(to_dataset(read_sample_rows()))
    negatives = [row for row in add_negatives(to_dataset(rows)) if not row["facts"]]
    names = [
        [row["text"][slice(*map(entity["mentions"][0].get, ("start", "end")))] for entity in row["entities"]]
        for row in negatives
    ]
    assert names == [["YouTube", "Google"], ["Google", "Yahoo"], ["Yahoo", "YouTube"]]


@pytest.mark.slow
def test_few_rows_are_cross_validated_and_all_trained_on(run_cli, tmp_path):
    """The labels are arbitrary, so only a leak of held-out rows into training could give a high F1."""
    rows = [{**row, "relation": ("NA", "odd")[index % 2]} for index, row in enumerate(read_sample_rows()[::7])]
    status, _, errors = run_cli(
        "train", "--train", write_jsonl(tmp_path / "rows.jsonl", rows), "--output_dir", tmp_path / "out"
    )
    results = read_results(tmp_path / "out", "eval")
    assert status == 0 and "5-fold cross-validation" in errors and "held out" not in errors
    assert results["eval_f1_low"] < results["eval_f1"] < min(0.8, results["eval_f1_high"])
    assert (
        json.loads(run_cli("evaluate", "--gold", tmp_path / "rows.jsonl", "--model", tmp_path / "out")[1])[
            "max_micro_f1"
        ]
        > 0.9
    )


@pytest.mark.slow
def test_model_finds_the_entity_types_that_it_was_trained_on(run_cli, tmp_path):
    assert run_cli("train", "--train", SAMPLES / "typed_rows.csv", "--output_dir", tmp_path, "--folds", 0)[0] == 0
    text = (SAMPLES / "typed_probe.txt").read_text()
    facts = pipeline("relation-extraction", str(tmp_path))(text)
    assert {(fact["head"]["name"], fact["relation"], fact["tail"]["name"]) for fact in facts} == {
        ("metformin", "treats", "type 2 diabetes"),
        ("ibuprofen", "causes", "nausea"),
        ("Lipitor", "causes", "insomnia"),
        ("Humira", "treats", "arthritis"),
    }
    assert "Merkel" not in run_cli("entities", SAMPLES / "typed_probe.txt", "--model", tmp_path)[1]
    assert b"Keytruda" not in (tmp_path / "tagger.safetensors").read_bytes()
    program = f"from transformers import pipeline\nprint(len(pipeline('relation-extraction', {str(tmp_path)!r}, trust_remote_code=True)({text!r})))"
    assert run_python("-c", WITHOUT_THE_PACKAGE + program, HF_HOME=str(tmp_path / "home")).stdout == "4\n"


@pytest.mark.slow
def test_added_relation_leaves_the_checkpoints_relations_working(run_cli, tmp_path):
    people, towns = ["Ann Lee", "Tom Ray", "Eva Berg", "Max Holm", "Ida Ross"], ["Oslo", "Lima", "Cairo", "Quito"]
    rows = [
        create_pair(f"{person} {verb} {town}.", person, town, relation=relation)
        for person in people
        for town in towns
        for verb, relation in (("visited", "visited"), ("wrote about", "NA"))
    ]
    arguments = "--train", write_jsonl(tmp_path / "rows.jsonl", rows), "--output_dir", tmp_path / "out", "--folds", 0
    assert run_cli("train", "--model", "bundled", "--keep_labels", *arguments)[0] == 0
    facts = pipeline("relation-extraction", str(tmp_path / "out"))(
        ["Orla Venn visited Dublin.", "Orla Venn was born in Dublin."]
    )
    assert [[fact["relation"] for fact in found] for found in facts] == [["visited"], ["P19"]]


def test_options_that_need_validation_hold_out_rows_instead_of_folds():
    options = RunOptions(train=str(SAMPLE / "train.jsonl"))
    assert load_training_corpus(options).fold_count == 5
    assert "validation" in load_training_corpus(options, {"eval_steps": 10}).splits
    with pytest.raises(InputError, match="--eval_steps needs a validation split"):
        load_training_corpus(dataclasses.replace(options, folds=3), {"eval_steps": 10})


@pytest.mark.slow
def test_tagger_from_few_rows_finds_new_names_but_not_ordinary_words():
    _, processor = new_model(read_dataset(ROOT / "examples/own_data/annotations.jsonl"), seed=0)
    texts = ["Chen adds dill to the soljanka in Berlin .", "The weather was cold and the children played football ."]
    tagged = processor.tagger.tag_sentences([text.split() for text in texts])
    assert tagged == [[(2, 3, "INGREDIENT"), (5, 6, "DISH")], []]


def test_documents_too_many_for_the_extractor_get_context_vectors(monkeypatch):
    monkeypatch.setitem(MAX_PRETRAINED_ROWS, "documents", 10)
    documents = get_records("documents")
    config = new_model(documents, tagger=False)[0].config
    assert config.context_size and not config.is_fine_tuned
    for options in ({"context_vectors": False}, {"pretrained": False}, {"recipe": "paper"}):
        assert not new_model(documents, tagger=False, **options)[0].config.context_size
