import importlib.util
import json
from collections import Counter

import evaluate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc

import hf_tbcnn
from hf_tbcnn import (
    document_metrics,
    held_out_metrics,
    metric_path,
)
from hf_tbcnn.evaluation.f1 import compute_semeval_macro_f1

from helpers import (
    ROOT,
    create_docred_records,
    skip_unless,
    write_jsonl,
)


@given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from([3, 1000]), st.integers(0, 5))
def test_held_out_metrics_equal_the_full_ranking(seed, pairs, levels, missed):
    generator = np.random.default_rng(seed)
    scores, gold = generator.integers(levels, size=(pairs, 4)) / levels, generator.random((pairs, 4)) < 0.3
    gold[0, 1] = True
    hits = gold[:, 1:].ravel()[np.argsort(-scores[:, 1:].ravel(), kind="stable")]
    precision, recall = hits.cumsum() / np.arange(1, len(hits) + 1), hits.cumsum() / (hits.sum() + missed)
    metrics = held_out_metrics(scores, gold, missed=[0, 0, 0, 0, missed])
    assert metrics["auc"] == pytest.approx(auc(recall, precision))
    assert metrics["max_micro_f1"] == pytest.approx((2 * precision * recall / (precision + recall + 1e-20)).max())
    assert metrics["p@100"] == pytest.approx(precision[:100][-1])
    assert metrics["precision_at_recall_0.3"] == pytest.approx(next(iter(precision[recall >= 0.3]), 0))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_held_out_metrics_equal_opennre(tmp_path, monkeypatch):
    skip_unless(importlib.util.find_spec("opennre"), "OpenNRE: pip install --no-deps open-nre six")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    opennre = importlib.import_module("opennre_peer").import_opennre()
    generator, labels = np.random.default_rng(0), ["NA", "a", "b", "c", "never"]
    gold = np.eye(5, dtype=bool)[generator.choice(4, 400, p=[0.7, 0.1, 0.1, 0.1])]
    scores = (0.3 * gold + 0.7 * generator.random(gold.shape)).round(2).astype(np.float32)
    rows = [
        {"h": {"id": str(pair)}, "t": {"id": "t"}, "relation": labels[row.argmax()]} for pair, row in enumerate(gold)
    ]
    data = opennre.framework.BagREDataset(
        write_jsonl(tmp_path / "a", rows), {name: index for index, name in enumerate(labels)}, None, True
    )
    theirs = data.eval(
        [
            {"entpair": (str(pair), "t"), "relation": labels[index], "score": row[index]}
            for pair, row in enumerate(scores)
            for index in range(1, 5)
        ]
    )
    ours = held_out_metrics(scores, gold)
    for name in ("auc", "p@100", "p@200", "p@300", "max_micro_f1", "max_macro_f1", "macro_f1"):
        assert ours[name] == pytest.approx(theirs[name], abs=1e-12)
    assert ours["f1"] == pytest.approx(theirs["micro_f1"])


def test_evaluate_modules_equal_the_functions():
    scores = [[0.1, 0.8, 0.1], [0.5, 0.1, 0.4], [0.1, 0.3, 0.6]]
    result = evaluate.load(metric_path("held_out")).compute(predictions=scores, references=[[1], [2, 3], []])
    assert result == held_out_metrics(scores, [[0, 1, 0], [0, 0, 1], [0, 0, 0]], missed=[0, 0, 0, 1])
    gold = hf_tbcnn.to_dataset(create_docred_records(2))
    predicted = [gold[0]["facts"][:3], [{"head": 3, "tail": 0, "relation": "born", "evidence": []}]]
    result = evaluate.load(metric_path("documents")).compute(predictions=predicted, references=list(gold))
    assert (result["precision"], result["recall"]) == (3 / 4, 3 / 8)


def test_document_metrics_on_a_worked_example():
    gold = create_docred_records(1)
    born, _, _, workplace = gold[0]["labels"]
    train = [{**gold[0], "labels": [born]}]

    def record(label, evidence):
        return {"title": "Document 0", "h_idx": label["h"], "t_idx": label["t"], "r": label["r"], "evidence": evidence}

    predictions = [record(born, born["evidence"])] * 2 + [
        record(workplace, workplace["evidence"][:1]),
        record({**born, "r": "seat"}, [0, 1]),
    ]
    expected = {
        "f1": 4 / 7,
        "precision": 2 / 3,
        "recall": 1 / 2,
        "ign_f1": 1 / 2,
        "evidence_f1": 4 / 9,
        "intra_f1": 2 / 5,
        "inter_f1": 1,
    }
    assert document_metrics(predictions, gold, train) == pytest.approx(expected)


@pytest.mark.slow
def test_metrics_equal_the_official_scorers(run_cli, corpora):
    reference, docred = corpora / "reference", corpora / "docred"
    arguments = ["--predictions", reference / "atlop_dev_result.json.gz", "--train", docred / "train_annotated.json.gz"]
    metrics = json.loads(run_cli("evaluate", "--gold", docred / "dev.json.gz", *arguments)[1])
    assert (metrics["f1"], metrics["ign_f1"]) == pytest.approx((0.6127063, 0.5937800), abs=1e-7)
    output = run_cli(
        "evaluate",
        "--gold",
        reference / "CDR_sample.gold.PubTator",
        "--predictions",
        reference / "CDR_sample.test.CID.PubTator",
    )[1]
    assert (json.loads(output)["precision"], json.loads(output)["recall"]) == (90 / 623, 90 / 123)


def test_semeval_score_pools_directions_but_counts_a_wrong_one_as_an_error():
    gold = Counter({"Cause(e1,e2)": 3, "Cause(e2,e1)": 1, "Part(e1,e2)": 2})
    predicted = Counter({"Cause(e1,e2)": 4, "Part(e1,e2)": 1})  # the reversed Cause is given the wrong direction
    correct = Counter({"Cause(e1,e2)": 3, "Part(e1,e2)": 1})
    assert compute_semeval_macro_f1(correct, predicted, gold) == pytest.approx((0.75 + 2 / 3) / 2)
