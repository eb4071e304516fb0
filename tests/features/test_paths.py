import gzip
import json
from itertools import combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_tbcnn import (
    InputError,
)
from hf_tbcnn.evaluation.coverage import DocumentPaths
from hf_tbcnn.features.paths import DEFAULT_KINDS, encode_path_kinds
from hf_tbcnn.records.validation import to_documents


def create_document_with_mentions(entity_sentences, sentences):
    """Entity e is mentioned in each sentence of `homes[e]`."""
    vertices = [
        [{"sent_id": index, "pos": [entity, entity + 1]} for index in home]
        for entity, home in enumerate(entity_sentences)
    ]
    return to_documents({"sents": [["word"] * len(entity_sentences)] * sentences, "vertexSet": vertices})[0]


def find_paths_naively(entity_sentences, head, tail, kinds):
    paths, bridges = set(), {}
    others = set(range(len(entity_sentences))) - {head, tail}
    if "consecutive" in kinds:
        paths |= {
            tuple(range(min(ends), max(ends) + 1))
            for ends in product(entity_sentences[head], entity_sentences[tail])
            if max(ends) - min(ends) <= 2
        }
    for between in (*permutations(others, 1), *permutations(others, 2)) if "multi-hop" in kinds else ():
        chain = [head, *between, tail]
        for links in product(
            *(entity_sentences[chain[index]] & entity_sentences[chain[index + 1]] for index in range(len(chain) - 1))
        ):
            if len(set(links)) == len(links):
                bridges.setdefault(tuple(sorted(links)), set()).update(between)
    paths |= set(bridges)
    if "default" in kinds and not paths:
        paths = {tuple(sorted(set(ends))) for ends in product(entity_sentences[head], entity_sentences[tail])}
    return sorted(paths), bridges


@given(
    st.lists(st.sets(st.integers(0, 6), min_size=1, max_size=4), min_size=2, max_size=6),
    st.sets(st.sampled_from(DEFAULT_KINDS), min_size=1),
)
def test_paths_and_bridges_equal_brute_force(entity_sentences, kinds):
    found = DocumentPaths(create_document_with_mentions(entity_sentences, 7), encode_path_kinds(list(kinds)))
    expected = {
        ends: find_paths_naively(entity_sentences, *ends, kinds)
        for ends in combinations(range(len(entity_sentences)), 2)
    }
    assert found.list_paths() == [(*ends, paths) for ends, (paths, _) in expected.items() if paths]
    assert found.list_bridges() == [
        (*ends, path, sorted(bridges[path])) for ends, (_, bridges) in expected.items() for path in sorted(bridges)
    ]


def test_long_document_keeps_nearby_pairs():
    paths = DocumentPaths(
        create_document_with_mentions([{index} for index in range(200)], 200), encode_path_kinds(DEFAULT_KINDS)
    ).paths
    assert all((head, tail) in paths for head, tail in combinations(range(200), 2) if tail - head <= 16)
    assert (0, 199) not in paths


def test_dense_mentions_are_bounded_or_refused():
    paths = DocumentPaths(
        create_document_with_mentions([set(range(40))] * 60, 40), encode_path_kinds(DEFAULT_KINDS)
    ).paths
    assert len(paths) == 60 * 59 // 2
    assert max(map(len, paths.values())) < 100
    with pytest.raises(InputError, match="301 mentions; the limit is 300"):
        DocumentPaths(create_document_with_mentions([{0}] * 301, 1), encode_path_kinds(DEFAULT_KINDS))


@pytest.mark.slow
def test_paths_equal_the_reference_implementation(run_cli, corpora):
    with gzip.open(corpora / "reference/dev100_paths.jsonl.gz", "rt") as file:
        expected = list(map(json.loads, file))
    assert list(map(json.loads, run_cli("paths", corpora / "docred/dev.json.gz")[1].splitlines()[:100])) == expected


@pytest.mark.slow
def test_coverage_equals_the_papers_method(run_cli, corpora):
    table = run_cli("paths", corpora / "docred/train_annotated.json.gz", "--coverage")[1]
    for row in (
        "consecutive | 71.69 | 2.31 | 1.71",
        "multi-hop | 31.55 | 3.14 | 2.35",
        "both | 80.53 | 2.73 | 2.37",
        "both + default | 87.53 | 2.69 | 2.27",
        *("none | 3.7", "one | 49.7", "at most two | 87.7", "at most three | 96.2"),
    ):
        assert f"| {row} |" in table


def test_coverage_without_evidence_counts_paths(run_cli, tmp_path):
    vertices = [[{"sent_id": index, "pos": [0, 1]}] for index in (0, 1, 4)]
    (tmp_path / "a.json").write_text(json.dumps([{"sents": [["a"]] * 5, "vertexSet": vertices}]))
    assert "| both + default | 3 | 3 | 0 | 3 | 0 |" in run_cli("paths", tmp_path / "a.json", "--coverage")[1]
