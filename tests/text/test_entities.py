import json

import pytest
import torch
import transformers

from hf_tbcnn import (
    InputError,
)
from hf_tbcnn.text.entity_finder import EntityFinder
from hf_tbcnn.text.grouping import group_mentions
from hf_tbcnn.text.hub_tagger import decode_tags
from hf_tbcnn.text.mentions import TypedSpan

from helpers import (
    ROOT,
    download_hub_model,
    save_byte_level_encoder,
)


@pytest.mark.slow
def test_hub_tagger_covers_long_text():
    text = "It rained and rained. " * 120 + "Angela Merkel was born in Hamburg in 1954."
    (document,) = EntityFinder(download_hub_model("dslim/bert-base-NER"))([text])
    found = {
        (text[entity["mentions"][0]["start"] : entity["mentions"][0]["end"]], entity["type"])
        for entity in document["entities"]
    }
    assert found == {("Angela Merkel", "PER"), ("Hamburg", "LOC"), ("1954", "TIME")}


def test_short_forms_join_full_names():
    names = [
        ("Jack London", "PER"),
        ("London", "LOC"),
        ("Ada Lovelace", "PER"),
        ("Lovelace", "ORG"),
        ("Royal Air Force", "ORG"),
        ("RAF", "ORG"),
    ]
    text, spans = "", []
    for name, kind in names:
        spans.append(TypedSpan(len(text), len(text) + len(name), kind))
        text += name + " "
    assert [(entity["type"], len(entity["mentions"])) for entity in group_mentions(text, spans)] == [
        ("PER", 1),
        ("LOC", 1),
        ("PER", 2),
        ("ORG", 2),
    ]


@pytest.mark.parametrize(
    "tags",
    ["B-P I-P B-P O B-L", "B-P E-P S-P O S-L", "B-P L-P U-P O U-L", "I-P I-P B-P O I-L", "B_P E_P B_P O L"],
)
def test_tag_schemes_decode_to_the_same_spans(tags):
    assert list(decode_tags(tags.split())) == [(0, 2, "P"), (2, 3, "P"), (4, 5, "L")]


def test_byte_level_tagger_excludes_attached_punctuation(tmp_path):
    model_class = transformers.AutoModelForTokenClassification
    model = model_class.from_pretrained(
        save_byte_level_encoder(tmp_path, model_class=model_class, id2label={0: "O", 1: "U-LOC"})
    )
    model.classifier.bias.data = torch.tensor([0.0, 99.0])
    model.save_pretrained(tmp_path)
    text = "in Warsaw. " + "zqxj " * 100
    (document,) = EntityFinder(str(tmp_path))([text])
    names = [
        text[mention["start"] : mention["end"]] for entity in document["entities"] for mention in entity["mentions"]
    ]
    assert names == ["in", "Warsaw", *["zqxj"] * 100]


def test_tagger_without_a_trained_classifier_is_refused(tiny_encoder):
    with pytest.raises(InputError, match="no trained token classifier"):
        EntityFinder(str(tiny_encoder))


def test_entities_command_lists_mentions(run_cli):
    (line,) = run_cli("entities", ROOT / "examples/article.txt", "--format", "jsonl")[1].splitlines()
    entity = json.loads(line)["entities"][0]
    assert (entity["text"], entity["type"], entity["mentions"][0]) == ("Ada Lovelace", "PER", {"start": 0, "end": 12})
    assert "Ada Lovelace [0:12]" in run_cli("entities", ROOT / "examples/article.txt")[1]
