"""The accuracy of an extractor on Re-DocRED dev, KnowledgeNet dev and the short probes, at its default threshold.

python benchmarks/extractor_accuracy.py CORPORA [--model DIRECTORY]    # CORPORA holds re-docred/ and open/
"""

import csv
import json
import re
from pathlib import Path

from timing import create_argument_parser, print_figures
from transformers import pipeline

from hf_tbcnn import BUNDLED_MODEL, RelationExtractionPipeline
from hf_tbcnn.data.readers import read_documents
from hf_tbcnn.data.text_files import read_lines
from hf_tbcnn.evaluation.end_to_end import compute_fact_scores, compute_mention_f1

# The relations that count as each KnowledgeNet property. A minus swaps head and tail.
PROPERTIES = {
    "SUBSIDIARY_OF": "P749 -P355",
    "HEADQUARTERS": "P159",
    "FOUNDED_BY": "P112",
    "DATE_FOUNDED": "P571",
    "EDUCATED_AT": "P69",
    "SPOUSE": "P26 -P26",
    "CHILD_OF": "P22 P25 -P40",
    "DATE_OF_BIRTH": "P569",
    "DATE_OF_DEATH": "P570",
    "PLACE_OF_BIRTH": "P19",
    "PLACE_OF_RESIDENCE": "P551",
    "NATIONALITY": "P27",
    "POLITICAL_AFFILIATION": "P102",
    "EMPLOYEE_OR_MEMBER_OF": "P108 P463 P54 P102 -P169",
    "CEO": "P169",
}
PRONOUNS = re.compile("i|me|my|we|us|our|your?|he|him|his|she|her|its?|they|them|their|whom?|whose|which|that")


def score_redocred(extract: RelationExtractionPipeline, path: Path) -> None:
    gold = list(read_documents(path))
    found = extract.entity_finder([document["text"] for document in gold])
    print_figures("Mentions", {"F1": compute_mention_f1(found, gold), "typed": compute_mention_f1(found, gold, True)})
    print_figures("Re-DocRED, entities given", compute_fact_scores(extract(gold), gold))
    print_figures("Re-DocRED, raw text", compute_fact_scores(extract(found), gold))


def overlaps_span(entity: dict, side: dict) -> bool:
    return any(
        mention["start"] < side["char"][1] and side["char"][0] < mention["end"] for mention in entity["mentions"]
    )


def is_pronoun(side: dict) -> bool:
    return side["name"] != "US" and PRONOUNS.fullmatch(side["name"].lower()) is not None


def score_knowledgenet(extract: RelationExtractionPipeline, path: Path) -> None:
    """Score each passage's annotated properties between two names. Skip a prediction that a pronoun's fact explains."""
    rows = [json.loads(line) for line in read_lines(path)]
    correct_count = predicted_count = found_count = gold_count = 0
    for row, facts in zip(rows, extract([row["text"] for row in rows]), strict=True):
        for name in row["annotated"]:
            gold = [(fact["h"], fact["t"]) for fact in row["facts"] if fact["property"] == name]
            named = [sides for sides in gold if not any(map(is_pronoun, sides))]
            predictions = {}
            for relation in PROPERTIES[name].split():
                for fact in (fact for fact in facts if fact["relation"] == relation.lstrip("-")):
                    pair = (fact["tail"], fact["head"]) if relation.startswith("-") else (fact["head"], fact["tail"])
                    key = [entity["id"] for entity in pair]
                    predictions.setdefault(tuple(sorted(key) if name == "SPOUSE" else key), []).append(pair)
            matched = set()
            for pairs in predictions.values():
                matches = {
                    index for index, sides in enumerate(named) for pair in pairs if all(map(overlaps_span, pair, sides))
                }
                is_explained = any(
                    all(
                        is_pronoun(side) or overlaps_span(entity, side)
                        for entity, side in zip(pair, sides, strict=True)
                    )
                    for pair in pairs
                    for sides in gold
                )
                correct_count += bool(matches)
                predicted_count += bool(matches) or not is_explained
                matched |= matches
            found_count, gold_count = found_count + len(matched), gold_count + len(named)
    precision, recall = correct_count / predicted_count, found_count / gold_count
    print_figures(
        "KnowledgeNet", {"precision": precision, "recall": recall, "f1": 2 * precision * recall / (precision + recall)}
    )


def score_probes(extract: RelationExtractionPipeline, path: Path) -> None:
    rows = list(csv.DictReader(read_lines(path), delimiter="\t"))
    found = [
        {f"{fact['head']['text']}|{fact['relation']}|{fact['tail']['text']}" for fact in facts}
        for facts in extract([row["text"] for row in rows])
    ]
    shares = {}
    for column in ("stated", "unsupported"):
        is_given = [
            fact in facts
            for row, facts in zip(rows, found, strict=True)
            for fact in filter(None, row[column].split(";"))
        ]
        shares[f"{column} facts given, of {len(is_given)}"] = sum(is_given) / len(is_given)
    print_figures("Probes", shares)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", default=str(BUNDLED_MODEL))
    args = parser.parse_args()
    extract = pipeline("relation-extraction", args.model)
    score_probes(extract, Path(__file__).with_name("probes.tsv"))
    score_knowledgenet(extract, args.corpora / "open/relations/knowledgenet_dev.jsonl.gz")
    score_redocred(extract, args.corpora / "re-docred/dev_revised.json.gz")


if __name__ == "__main__":
    main()
