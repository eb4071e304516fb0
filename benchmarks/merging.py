"""Pairwise precision and recall of `--merge`'s joins across documents, against KnowledgeNet's Wikidata ids.

python benchmarks/merging.py KNOWLEDGENET_FILE

The passages of each source document are joined, and their entities are found as in any plain text.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

from sentence_corpora import read_rows
from timing import create_argument_parser, print_figures
from transformers import pipeline

from hf_tbcnn.core.documents import get_entity_key
from hf_tbcnn.graph.merging import extract_merged_facts


def count_pairs(members: Iterable[tuple[int, Hashable]]) -> int:
    """Count the pairs of (document, key) that have one key and different documents."""
    members = list(members)
    all_pairs, same_document = (
        sum(math.comb(count, 2) for count in Counter(keys).values()) for keys in ([key for _, key in members], members)
    )
    return all_pairs - same_document


def read_documents(path: Path) -> tuple[list[str], list[dict[tuple[int, int], str]]]:
    """Return each document's text, and the Wikidata id of each linked span."""
    passages = defaultdict(lambda: defaultdict(list))
    for row in read_rows(path):
        passages[row["doc"]][row["start"], row["text"]] += [fact[side] for fact in row["facts"] for side in "ht"]
    texts, links = [], []
    for document in passages.values():
        text, ids = "", {}
        for (_, passage), sides in sorted(document.items()):
            ids |= {tuple(len(text) + offset for offset in side["char"]): side["id"] for side in sides if side["id"]}
            text += passage + " "
        texts.append(text)
        links.append(ids)
    return texts, links


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("file", type=Path)
    texts, links = read_documents(parser.parse_args().file)
    extract = pipeline("relation-extraction")
    documents = [{**found, "title": str(index)} for index, found in enumerate(extract.entity_finder(texts))]
    merged, rows = extract_merged_facts(extract, documents).entities, []
    for index, document in enumerate(documents):
        for entity, node in zip(document["entities"], merged[index], strict=True):
            spans = ((mention["start"], mention["end"]) for mention in entity["mentions"] if mention["name"] is None)
            if ids := Counter(links[index][span] for span in spans if span in links[index]):
                keys = {"Equal type and name": get_entity_key(document, entity), "--merge": node["id"]}
                rows.append((index, ids.most_common(1)[0][0], keys))
    for system in rows[0][2]:
        correct = count_pairs((index, (gold, keys[system])) for index, gold, keys in rows)
        precision = correct / count_pairs((index, keys[system]) for index, _, keys in rows)
        recall = correct / count_pairs((index, gold) for index, gold, _ in rows)
        print_figures(f"{system}, {len(rows)} linked entities", {"precision": precision, "recall": recall})


if __name__ == "__main__":
    main()
