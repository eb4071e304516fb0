"""Corpora of labelled sentences as rows of pairs. The bundled extractor was not trained on their test rows."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path

from hf_tbcnn.core.documents import Document
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.data.text_files import read_lines
from hf_tbcnn.data.wikidata import get_property_names
from hf_tbcnn.text.mentions import locate_mentions
from hf_tbcnn.text.splitting import split_document

Rows = list[dict]
TEST_STRIDE, FEWREL_TEST_COUNT, FEWREL_NEGATIVE_COUNT, WEBRED_RELATION_COUNT = 3, 12, 4, 20


def read_rows(path: Path) -> Rows:
    return [json.loads(line) for line in read_lines(path)]


def split_rows(rows: list) -> tuple[Rows, Rows]:
    """Hold out every third row, as `bundle/relation_corpora.py` does. None stands for a row that is left out."""
    train = [row for index, row in enumerate(rows) if index % TEST_STRIDE]
    return list(filter(None, train)), list(filter(None, rows[::TEST_STRIDE]))


def load_core(corpora: Path) -> tuple[Rows, Rows]:
    rows = []
    for row in read_rows(corpora / "open/relations/core.jsonl.gz"):
        sides = [{"pos": [row[f"{side}_start"], row[f"{side}_end"] + 1]} for side in ("e1", "e2")]
        head, tail = sides[:: -1 if row["invert_relation"] else 1]
        rows.append({"token": row["context"], "h": head, "t": tail, "relation": row["relation"]})
    return split_rows(rows)


def load_fewrel(corpora: Path) -> tuple[Rows, Rows]:
    """Use the relations that the extractor was not trained on. The last few are the negative class."""
    rows = read_rows(corpora / "open/relations/fewrel.jsonl.gz")
    names = sorted({row["relation"] for row in rows})
    names = [name for name in names if name not in get_property_names(names)][:FEWREL_TEST_COUNT]
    labels = {name: name for name in names} | dict.fromkeys(names[-FEWREL_NEGATIVE_COUNT:], "NA")
    return split_rows(
        [
            {
                "token": row["tokens"],
                "h": {"pos": row["h"]["pos"]},
                "t": {"pos": row["t"]["pos"]},
                "relation": labels[row["relation"]],
            }
            for row in rows
            if row["relation"] in labels
        ]
    )


def load_webred(corpora: Path) -> tuple[Rows, Rows]:
    """Use the most frequent relations. A sentence in which most raters did not see its relation is a negative."""
    rows = read_rows(corpora / "open/relations/webred.jsonl.gz")
    frequent = dict(Counter(row["relation_name"] for row in rows).most_common(WEBRED_RELATION_COUNT))

    def convert_row(row: dict) -> dict | None:
        text = re.sub(
            r"OBJ\{(.*?)\}", r"<e2>\1</e2>", re.sub(r"SUBJ\{(.*?)\}", r"<e1>\1</e1>", row["sentence"], count=1), count=1
        )
        label = f"web {row['relation_name']}" if 2 * row["num_pos_raters"] > row["num_raters"] else "NA"
        is_usable = row["relation_name"] in frequent and "<e1>" in text and "<e2>" in text and "BJ{" not in text
        return {"text": text, "relation": label} if is_usable else None

    return split_rows(list(map(convert_row, rows)))


def load_knowledgenet(corpora: Path) -> tuple[Rows, ...]:
    """Each fact is a row. The other pairs of its passage's arguments are negatives."""

    def iter_pairs(path: Path) -> Iterator[dict]:
        for row in read_rows(path):
            labels = {(tuple(fact["h"]["char"]), tuple(fact["t"]["char"])): fact["property"] for fact in row["facts"]}
            negatives = [
                pair
                for pair in permutations(sorted({span for pair in labels for span in pair}), 2)
                if pair not in labels
            ]
            for head, tail in [
                *labels,
                *random.Random(row["text"]).sample(negatives, min(len(negatives), len(labels))),
            ]:
                if head != tail:
                    yield {
                        "text": row["text"],
                        "h": {"pos": head},
                        "t": {"pos": tail},
                        "relation": labels.get(frozenset([head, tail]), "NA"),
                    }

    return tuple(
        list(iter_pairs(corpora / f"open/relations/knowledgenet_{name}.jsonl.gz")) for name in ("train", "dev")
    )


def iter_sentence_pairs(documents: list[Document]) -> Iterator[dict]:
    """Yield each pair at the first sentence that mentions both entities. The relations have no direction."""
    for document in documents:
        segmentation, spans = split_document(document), {}
        for sentence, start, end, entity in locate_mentions(document, segmentation):
            spans.setdefault(entity, {}).setdefault(sentence, [start, end])
        labels = {frozenset([fact["head"], fact["tail"]]): fact["relation"] for fact in document["facts"]}
        for head, tail in document["pairs"] or combinations(spans, 2):
            if sentences := spans[head].keys() & spans[tail].keys():
                sides = {
                    side: {"pos": spans[entity][min(sentences)], "type": document["entities"][entity]["type"]}
                    for side, entity in (("h", head), ("t", tail))
                }
                words = segmentation.get_words(document["text"], min(sentences))
                yield {"token": words, **sides, "relation": labels.get(frozenset([head, tail]), "NA")}


def load_cdr(corpora: Path) -> tuple[Rows, ...]:
    paths = (corpora / f"cdr/CDR_{name}Set.PubTator.txt" for name in ("Training", "Test"))
    return tuple(list(iter_sentence_pairs(list(read_documents(path)))) for path in paths)


def load_biored(corpora: Path) -> tuple[Rows, ...]:
    documents = list(read_documents(next(corpora.glob("formats/biored_Dev.PubTator*"))))
    return tuple(list(iter_sentence_pairs(part)) for part in split_rows(documents))


LOADERS = {
    "FewRel": load_fewrel,
    "CORE": load_core,
    "WebRED": load_webred,
    "KnowledgeNet": load_knowledgenet,
    "CDR": load_cdr,
    "BioRED": load_biored,
}
