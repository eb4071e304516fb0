import importlib.util
import json

import nltk
import pytest
import torch
import transformers

from hf_tbcnn import (
    InputError,
    RelationExtractionPipeline,
    TreeCNNProcessor,
    load_checkpoint,
    read_dataset,
)
from hf_tbcnn.data.treebanks import read_treebank
from hf_tbcnn.evaluation.brackets import compute_bracket_f1
from hf_tbcnn.records.validation import to_documents
from hf_tbcnn.syntax import cache as parse_cache
from hf_tbcnn.syntax.parsers import BuiltinParser, NoParser
from hf_tbcnn.syntax.registry import load_parser

from helpers import (
    PAIR,
    ROOT,
    SMALL,
    create_pair,
    create_random_model,
    download_hub_model,
    read_sample_rows,
    skip_unless,
    write_jsonl,
)


@pytest.fixture(scope="module")
def benepar_directory(tmp_path_factory):
    skip_unless(importlib.util.find_spec("benepar"), "benepar")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        save = importlib.import_module("benepar_peer").save_untrained_benepar
    return save(download_hub_model("google-t5/t5-small"), tmp_path_factory.mktemp("benepar"), small=True)


@pytest.fixture(params=["builtin", "none", "spacy", "benepar"])
def parser_name(request):
    if request.param == "spacy":
        skip_unless(importlib.util.find_spec("en_core_web_sm"), "spaCy's en_core_web_sm")
        return "spacy:en_core_web_sm"
    return f"benepar:{request.getfixturevalue('benepar_directory')}" if request.param == "benepar" else request.param


UNUSUAL_INPUT = [["(", " ", "\n", "\u200b", "x" * 900, "😀", "-lrb-", "new_york"], ["a"], ["zqxjkvwzqxjkvwzqxj"] * 60]


@pytest.mark.slow
def test_each_parser_trains_saves_reloads_and_predicts(run_cli, tmp_path, parser_name):
    limits = ["--max_train_samples", 30, "--max_eval_samples", 10, "--max_steps", 3]
    assert (
        run_cli(
            "train", "--dataset_name", "sample", "--parser", parser_name, "--output_dir", tmp_path, *limits, *SMALL
        )[0]
        == 0
    )
    model, processor = load_checkpoint(tmp_path)
    assert processor.loaded_parser.name == parser_name
    metrics = json.loads(
        run_cli(
            "evaluate",
            "--model",
            tmp_path,
            "--gold",
            write_jsonl(tmp_path / "gold.jsonl", read_sample_rows("test")[:10]),
        )[1]
    )
    assert metrics["auc"] == json.loads((tmp_path / "test_results.json").read_text())["test_auc"]
    assert model(**processor(PAIR)).scores.sum().item() == pytest.approx(1)


@pytest.mark.slow
def test_each_parser_accepts_any_words(parser_name):
    for words, tree in zip(UNUSUAL_INPUT, load_parser(parser_name).parse(UNUSUAL_INPUT), strict=True):
        assert tree.phrases[0][:2] == (0, len(words)) and len(tree.tags) == len(words)
        assert not any(a < c < b < d for a, b, _ in tree.phrases for c, d, _ in tree.phrases)


@pytest.mark.slow
def test_benepar_neither_patches_transformers_nor_unpickles(benepar_directory, tmp_path):
    load_parser(f"benepar:{benepar_directory}")
    assert not hasattr(
        transformers.AutoTokenizer.from_pretrained(benepar_directory), "build_inputs_with_special_tokens"
    )
    for file in benepar_directory.glob("*.json"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    torch.save({"weights": tmp_path}, tmp_path / "benepar_model.bin")
    with pytest.raises(InputError, match="more than weights"):
        load_parser(f"benepar:{tmp_path}")


def test_missing_parser_is_an_error_unless_overridden(tmp_path):
    processor = create_random_model("bags")[1]
    processor.parser = "spacy:xx_missing_sm"
    processor.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="python -m spacy download xx_missing_sm"):
        TreeCNNProcessor.from_pretrained(tmp_path)
    assert TreeCNNProcessor.from_pretrained(tmp_path, parser="builtin").loaded_parser.name == "builtin"


def test_checkpoint_uses_its_own_parser_weights(tmp_path):
    processor = create_random_model("bags")[1]
    processor.save_pretrained(tmp_path)
    network = processor.loaded_parser.scorer
    network.settings["bias"] = -100.0
    (tmp_path / "parser.safetensors").write_bytes(network.to_bytes())
    assert len(TreeCNNProcessor.from_pretrained(tmp_path)(PAIR)["brackets"]) == 1


@pytest.mark.slow
def test_given_trees_are_aligned_and_used(run_cli, tmp_path):
    texts = ['Mara (born "here") left Rome.', "Ines left Pellam."]
    trees = [
        "(ROOT\n (S (NP (NN Mara) (PRN (-LRB- -LRB-) (V born) (`` ``) (RB here) ('' '') (-RRB- -RRB-)))\n (VP (V left) (NN Rome)) (. .)))",
        "(S (NN Ines) (VP (V left) (NN Pellam)) (. .))",
    ]
    rows = [
        create_pair(texts[0], "Mara", "Rome", relation="left"),
        create_pair(texts[0], "Rome", "Mara", relation="NA"),
        create_pair(texts[1], "Ines", "Pellam", relation="left"),
    ]
    data, side = write_jsonl(tmp_path / "a.jsonl", rows), tmp_path / "a.trees"
    side.write_text("\n\n".join(trees))
    assert (
        run_cli("train", "--train", data, "--trees", side, "--output_dir", tmp_path / "out", "--max_steps", 2, *SMALL)[
            0
        ]
        == 0
    )
    model, processor = load_checkpoint(tmp_path / "out")
    batch = processor({**rows[0], "tree": trees[0]})
    assert batch["brackets"].tolist() == [[0, 10], [0, 7], [1, 7], [7, 9]] and len(model(**batch).logits) == 1
    with pytest.raises(InputError, match="there are none"):
        processor(rows[0])
    side.write_text("\n".join(trees).replace("Ines", "Yara"))
    with pytest.raises(InputError, match=r"a\.trees, line 4: the tree has 'Yara' where the text has 'Ines"):
        read_dataset(data, trees=side)


@pytest.mark.slow
def test_chinese_end_to_end(run_cli, tmp_path):
    skip_unless(importlib.util.find_spec("zh_core_web_sm"), "spaCy's zh_core_web_sm")
    patterns = {"出生地": "{}出生于{}的一个小村庄。", "工作地": "如今{}在{}担任工程师。", "NA": "{}从来没有去过{}。"}
    people, cities = ["张伟", "王芳", "李娜", "刘洋", "陈静", "杨磊"], ["北京", "上海", "广州", "成都", "武汉", "西安"]
    rows = [
        create_pair(patterns[relation].format(person, city), person, city, relation=relation)
        for a, person in enumerate(people)
        for b, city in enumerate(cities)
        for relation in [list(patterns)[(a + b) % 3]]
    ]
    data = write_jsonl(tmp_path / "a.jsonl", rows)
    assert (
        run_cli(
            "train",
            "--train",
            data,
            "--validation",
            data,
            "--parser",
            "spacy:zh_core_web_sm",
            "--output_dir",
            tmp_path / "out",
            "--max_steps",
            60,
            "--eval_steps",
            60,
        )[0]
        == 0
    )
    model, processor = load_checkpoint(tmp_path / "out")
    text = "今天下雨了。王芳出生于成都的一个小村庄。"
    record = {"text": text, "entities": [{"start": 6, "end": 8}, {"start": 11, "end": 13}]}
    facts = RelationExtractionPipeline(model=model, processor=processor)(record, threshold=0)
    fact = next(fact for fact in facts if fact["head"]["text"] == "王芳")
    assert (fact["relation"], fact["tail"]["text"], fact["evidence"][0]["start"]) == ("出生地", "成都", 6)
    assert "村庄" in processor.format_trees(to_documents(record))[0][6, len(text)]


@pytest.mark.slow
def test_builtin_parser_bracket_f1(corpora):
    sentences, gold = zip(*read_treebank(corpora / "treebanks/gum-test.ptb.gz"), strict=True)
    parser = BuiltinParser.load()
    cased = compute_bracket_f1(parser.parse(sentences), gold)
    assert cased >= 0.87
    assert (
        compute_bracket_f1(parser.parse([[word.lower() for word in words] for words in sentences]), gold)
        >= cased - 0.015
    )


def test_parse_command_prints_valid_trees(run_cli, tmp_path):
    lines = ["karl_lagerfeld lives in paris ( france ) .", "", " ".join(["the dog saw a cat and"] * 340)]
    (tmp_path / "a.txt").write_text("\r\n".join(lines))
    short, blank, long = run_cli("parse", tmp_path / "a.txt", "--pretokenized")[1].splitlines()
    tree = nltk.Tree.fromstring(short)
    assert tree.leaves() == ["karl_lagerfeld", "lives", "in", "paris", "-LRB-", "france", "-RRB-", "."]
    assert (tree[0].label(), tree[1].label(), blank) == ("NP", "VP", "")
    assert nltk.Tree.fromstring(long).leaves() == lines[2].split()


def test_cache_resumes_and_is_keyed_by_parser(monkeypatch):
    class Counting(NoParser):
        fingerprint, parsed, limit = "one", 0, 4

        def parse(self, sentences):
            if self.parsed + len(sentences) > self.limit:
                raise KeyboardInterrupt
            self.parsed += len(sentences)
            return super().parse(sentences)

    monkeypatch.setattr(parse_cache, "_CHUNK_SIZE", 2)
    parser, sentences = Counting(), [("word",) * size for size in range(1, 8)]
    with pytest.raises(KeyboardInterrupt):
        list(parse_cache.parse_corpus(parser, sentences, use_cache=True))
    parser.limit = 99
    assert [tree for _, tree in parse_cache.parse_corpus(parser, sentences, use_cache=True)] == NoParser().parse(
        sentences
    )
    assert parser.parsed == 7
    parser.fingerprint = "two"
    list(parse_cache.parse_corpus(parser, sentences, use_cache=True))
    assert parser.parsed == 14
