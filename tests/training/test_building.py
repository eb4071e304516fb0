import json
import logging

import pytest
import torch
from transformers import (
    set_seed,
)

import hf_tbcnn
from hf_tbcnn import (
    load_checkpoint,
    new_model,
    relabelled_model,
)
from hf_tbcnn.training.rare_words import remove_rare_word_rows

from helpers import (
    PAIR,
    create_docred_records,
    create_pair,
    create_small_model,
    read_sample_rows,
    write_jsonl,
)


def test_rare_word_filter_adapts_to_small_corpus(caplog):
    train = hf_tbcnn.to_dataset(read_sample_rows())
    with caplog.at_level(logging.WARNING):
        kept = remove_rare_word_rows(train, 100, ["lowercase"], adapt=True)
    assert 0.9 * len(train) <= len(kept) < len(train)
    assert f"Removed {len(train) - len(kept)} of {len(train)}" in caplog.text


@pytest.mark.slow
def test_fine_tuning_keeps_known_labels_and_learns_new_ones(run_cli, bag_model, tmp_path, caplog):
    rows = [{**row, "relation": row["relation"].replace("born in", "native of")} for row in read_sample_rows()]
    old = load_checkpoint(bag_model)
    new, _ = relabelled_model(old, rows)
    assert "drops 1 of the checkpoint's 4 relations" in caplog.text
    assert torch.equal(
        *(model.network.classifier.weight[model.config.label2id["works for"]] for model in (old[0], new))
    )
    assert (
        run_cli(
            "train",
            "--train",
            write_jsonl(tmp_path / "a.jsonl", rows),
            "--model",
            bag_model,
            "--output_dir",
            tmp_path / "out",
            "--num_train_epochs",
            3,
        )[0]
        == 0
    )
    model, processor = load_checkpoint(tmp_path / "out")
    assert model.config.labels[model(**processor(PAIR)).logits.argmax()] == "native of"


@pytest.mark.slow
def test_new_entity_types_preserve_scores(document_model):
    record = create_docred_records(1)[0]
    old, processor = load_checkpoint(document_model)
    before = old(**processor(record)).logits
    other = json.loads(json.dumps(record).replace("ORG", "FIRM"))
    new, processor = relabelled_model((old, processor), [other])
    assert "FIRM" in processor.entity_types
    torch.testing.assert_close(new.eval()(**processor(record)).logits, before)


def test_new_model_follows_the_users_seed():
    def create_weights(seed):
        set_seed(seed)
        return create_small_model("bags", seed=None)[0].network.classifier.weight

    assert torch.equal(create_weights(1), create_weights(1)) and not torch.equal(create_weights(1), create_weights(2))


def test_wikidata_labels_get_their_names():
    records = [create_pair(PAIR["text"], "Mara Vance", "Corvale", relation=relation) for relation in ("P19", "P17")]
    assert new_model(records, parser="none")[0].config.relation_names == {"P17": "country", "P19": "place of birth"}
