"""The extractor's training corpora as partly labelled documents, with the entities that it sees in plain text."""

import csv
import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

from relation_cues import find_unstated_relations

from hf_tbcnn.core.documents import Document, GoldFact, create_document, get_entity_name
from hf_tbcnn.data.references import find_entity_sentences
from hf_tbcnn.data.text_files import read_lines
from hf_tbcnn.records.validation import to_documents
from hf_tbcnn.text.entity_finder import EntityFinder
from hf_tbcnn.text.splitting import split_document

ADDED_RELATIONS = {"P169": "chief executive officer", "acquired_by": "acquired by"}
TEST_STRIDE = 3
"""Every third Wikinews story is held out, and every third row of CORE and WebRED."""
FEWREL_TEST_COUNT = 12
"""The number of FewRel's relations, among those that DocRED lacks, that are held out."""
AUXILIARY_PREFIX = "fewrel:"
"""Marks labels that only shape the network for fine-tuning. They are removed before it is bundled."""

# Each KnowledgeNet property gives one relation from each group. A minus swaps head and tail.
KNOWLEDGENET_RELATIONS = {
    "SUBSIDIARY_OF": ["P749", "-P355"],
    "HEADQUARTERS": ["P159"],
    "FOUNDED_BY": ["P112"],
    "DATE_FOUNDED": ["P571"],
    "EDUCATED_AT": ["P69"],
    "SPOUSE": ["P26", "-P26"],
    "CHILD_OF": ["P22 P25", "-P40"],
    "DATE_OF_BIRTH": ["P569"],
    "DATE_OF_DEATH": ["P570"],
    "PLACE_OF_BIRTH": ["P19"],
    "PLACE_OF_RESIDENCE": ["P551"],
    "NATIONALITY": ["P27"],
    "POLITICAL_AFFILIATION": ["P102"],
    "EMPLOYEE_OR_MEMBER_OF": ["P108 P463 P54 P102"],
    "CEO": ["P169"],
}
_MIN_CHOICE_SCORE = 0.05
_CORE_RELATIONS = {"acquired_by": ["acquired_by"], "subsidiary_of": ["P749", "-P355"]}
_CORE_NEGATIVES = {"competitor_of", "client_of", "collaboration", "regulated_by", "traded_on"}

PairScorer = Callable[[Document], dict[tuple[int, int, str], float]]


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in read_lines(path)]


def read_training_rows(path: Path) -> list[dict[str, Any]]:
    return [row for index, row in enumerate(read_rows(path)) if index % TEST_STRIDE]


def create_fact(head: int, tail: int, relation: str) -> GoldFact:
    head, tail = (tail, head) if relation.startswith("-") else (head, tail)
    return {"head": head, "tail": tail, "relation": relation.lstrip("-"), "evidence": []}


def find_entity(document: Document, start: int, end: int) -> int | None:
    """Return the entity with the mention that overlaps the span most."""
    overlaps = (
        (min(end, mention["end"]) - max(start, mention["start"]), index)
        for index, entity in enumerate(document["entities"])
        for mention in entity["mentions"]
    )
    overlap, index = max(overlaps, default=(0, 0))
    return index if overlap > 0 else None


def label_document(document: Document, facts: list[GoldFact], relations: Iterable[str], pairs: Any = None) -> Document:
    """Label `document` for `relations`, and for those that its text cannot state."""
    labelled = sorted({*relations, *find_unstated_relations(document["text"])})
    return {**document, "facts": facts, "pairs": pairs and list(map(list, pairs)), "labelled_relations": labelled}


def narrow_evidence(document: Document) -> Document:
    """Reduce each fact's evidence to the sentences that mention both entities, if there are any."""
    sentences = find_entity_sentences(document, split_document(document))
    facts = [
        {
            **fact,
            "evidence": sorted({*fact["evidence"]} & sentences[fact["head"]] & sentences[fact["tail"]])
            or fact["evidence"],
        }
        for fact in document["facts"]
    ]
    return {**document, "facts": facts}


def join_openings(documents: Sequence[Document], sentence_counts: Sequence[int], separator: str = " ") -> Document:
    """Join the first sentences of unrelated documents. Pairs whose facts may be stated later are not scored."""
    text, words, sentences, entities, facts, unknown_pairs = "", [], [], [], [], set()
    for document, count in zip(documents, sentence_counts, strict=True):
        offset, first_sentence, end = len(text), len(sentences), document["sentences"][:count][-1][1]
        text += document["text"][:end] + separator
        words += [[start + offset, stop + offset] for start, stop in document["words"] if stop <= end]
        sentences += [[start + offset, stop + offset] for start, stop in document["sentences"][:count]]
        indices = {}
        for index, entity in enumerate(document["entities"]):
            if mentions := [mention for mention in entity["mentions"] if mention["end"] <= end]:
                indices[index] = len(entities)
                shifted = [
                    {**mention, "start": mention["start"] + offset, "end": mention["end"] + offset}
                    for mention in mentions
                ]
                entities.append({**entity, "mentions": shifted})
        for fact in document["facts"]:
            if fact["head"] in indices and fact["tail"] in indices:
                head, tail = indices[fact["head"]], indices[fact["tail"]]
                evidence = [first_sentence + sentence for sentence in fact["evidence"] if sentence < count]
                facts.append({**fact, "head": head, "tail": tail, "evidence": evidence})
                if fact["evidence"] and not evidence:
                    unknown_pairs.add((head, tail))
    joined = create_document(text, entities, words=words, sentences=sentences)
    names = [get_entity_name(joined, entity) for entity in entities]
    repeated = {index for index, name in enumerate(names) if names.count(name) > 1}
    pairs = {pair for pair in permutations(range(len(entities)), 2) if repeated.isdisjoint(pair)} - unknown_pairs
    facts = [fact for fact in facts if (fact["head"], fact["tail"]) in pairs]
    return {**joined, "pairs": sorted(map(list, pairs)), "facts": facts}


def convert_composed(document: Document, relations: Sequence[str], generator: random.Random) -> Document:
    """Turn each `?` label into an unlabelled relation, and lower-case a few texts."""
    unlabelled = {fact["relation"][1:] for fact in document["facts"] if fact["relation"].startswith("?")}
    text, facts = document["text"], [fact for fact in document["facts"] if not fact["relation"].startswith("?")]
    text = text.lower() if generator.random() < 0.04 and len(text.lower()) == len(text) else text
    return {**document, "text": text, "facts": facts, "labelled_relations": sorted({*relations} - unlabelled)}


def read_knowledgenet(path: Path, finder: EntityFinder, score_pairs: PairScorer) -> Iterator[Document]:
    """Use `score_pairs` to choose among a property's relations. An entity whose partner was not found is not scored."""
    rows = read_rows(path)
    for row, document in zip(rows, finder([row["text"] for row in rows]), strict=True):
        facts, uncertain = [], set()
        for fact in row["facts"]:
            head, tail = (find_entity(document, *fact[side]["char"]) for side in "ht")
            if head is None or tail is None or head == tail:
                uncertain |= {head, tail}
                continue
            for choices in map(str.split, KNOWLEDGENET_RELATIONS[fact["property"]]):
                scores = score_pairs(document) if len(choices) > 1 else {}
                likely = [name for name in choices if scores.get((head, tail, name), 0) > _MIN_CHOICE_SCORE]
                relation = max(likely, key=lambda name: scores[head, tail, name], default=choices[0])
                facts.append(create_fact(head, tail, relation))
        known = {(fact["head"], fact["tail"]) for fact in facts}
        pairs = [
            pair
            for pair in permutations(range(len(document["entities"])), 2)
            if pair in known or uncertain.isdisjoint(pair)
        ]
        groups = (group for name in row["annotated"] for group in KNOWLEDGENET_RELATIONS[name])
        if pairs:
            yield label_document(document, facts, " ".join(groups).replace("-", "").split(), pairs)


def read_core(path: Path, finder: EntityFinder) -> Iterator[Document]:
    rows = [row for row in read_training_rows(path) if row["relation"] in {*_CORE_RELATIONS, *_CORE_NEGATIVES}]
    for row, document in zip(rows, finder([" ".join(row["context"]) for row in rows]), strict=True):
        offsets = [
            [len(" ".join(row["context"][:index])) for index in (row[f"{side}_start"], row[f"{side}_end"] + 1)]
            for side in ("e1", "e2")
        ]
        head, tail = (find_entity(document, *span) for span in offsets[:: -1 if row["invert_relation"] else 1])
        if None not in (head, tail) and head != tail:
            relations = _CORE_RELATIONS.get(row["relation"], [])
            labelled = [name.lstrip("-") for name in relations] or ["acquired_by", "P749", "P355", "P127"]
            facts = [create_fact(head, tail, name) for name in relations]
            yield label_document(document, facts, labelled, [(head, tail), (tail, head)])


def read_webred(path: Path, finder: EntityFinder, relations: Sequence[str]) -> Iterator[Document]:
    """Keep the sentences on which the raters nearly agree."""
    marker = re.compile(r"(SUBJ|OBJ)\{(.*?)\}")
    rows = [
        row
        for row in read_training_rows(path)
        if row["relation_id"] in relations and not 0.25 < row["num_pos_raters"] / row["num_raters"] < 0.75
    ]
    for row, document in zip(rows, finder([marker.sub(r"\2", row["sentence"]) for row in rows]), strict=True):
        sides = {}
        for match in marker.finditer(row["sentence"]):
            start = len(marker.sub(r"\2", row["sentence"][: match.start()]))
            sides[match[1]] = find_entity(document, start, start + len(match[2]))
        head, tail = sides.get("SUBJ"), sides.get("OBJ")
        if None not in (head, tail) and head != tail:
            facts = [create_fact(head, tail, row["relation_id"])] * (2 * row["num_pos_raters"] > row["num_raters"])
            yield label_document(document, facts, [row["relation_id"]], [(head, tail)])


def read_fewrel(path: Path, relations: Sequence[str]) -> Iterator[Document]:
    """Yield untyped pairs, like users' rows. Each has an auxiliary label, and its DocRED relation if any."""
    rows = read_rows(path)
    names = sorted({row["relation"] for row in rows})
    held_out = [name for name in names if name not in relations][:FEWREL_TEST_COUNT]
    auxiliary = [AUXILIARY_PREFIX + name for name in names if name not in held_out]
    for row in (row for row in rows if row["relation"] not in held_out):
        (document,) = to_documents({"token": row["tokens"], "h": row["h"], "t": row["t"]})
        labels = [AUXILIARY_PREFIX + row["relation"], *{row["relation"]}.intersection(relations)]
        facts = [create_fact(0, 1, label) for label in labels]
        yield {**document, "facts": facts, "labelled_relations": auxiliary}


def find_unconnected_pairs(document: Document) -> list[tuple[int, int]]:
    mentioned = find_entity_sentences(document, split_document(document))
    return [
        pair for pair in permutations(range(len(mentioned)), 2) if mentioned[pair[0]].isdisjoint(mentioned[pair[1]])
    ]


def select_spans(document: Document, spans: Iterable[Sequence[int]]) -> tuple[Document, dict[int, int]]:
    """Join character spans of a document. Return that document, and its index of each entity that it mentions."""
    text, entities, indices = "", [], {}
    for start, end in spans:
        for index, entity in enumerate(document["entities"]):
            for mention in (
                mention for mention in entity["mentions"] if start <= mention["start"] and mention["end"] <= end
            ):
                if indices.setdefault(index, len(entities)) == len(entities):
                    entities.append({**entity, "mentions": []})
                shift = len(text) - start
                entities[indices[index]]["mentions"].append(
                    {**mention, "start": mention["start"] + shift, "end": mention["end"] + shift}
                )
        text += document["text"][start:end] + " "
    return create_document(text, entities), indices


class NewsDocuments(NamedTuple):
    stories: list[Document]  # a fact that no judged extractor gave counts as a negative
    mixtures: list[Document]  # runs of sentences, and random ones; negatives for the pairs that share no sentence
    evidence: list[Document]  # the evidence of the judged pairs
    sentences: list[Document]  # negatives for the relations that each cannot state


def read_news(path: Path, finder: EntityFinder, relations: Sequence[str]) -> NewsDocuments:
    """Label the training stories by rule, and with the model-labelled judgements of earlier extractors' facts."""
    rows, judgements, news = read_rows(path), defaultdict(list), NewsDocuments([], [], [], [])
    for row in csv.DictReader(read_lines(Path(__file__).with_name("news_judgements.tsv")), delimiter="\t"):
        judgements[int(row["story"])].append(row)
    indices, sentences = [index for index in range(len(rows)) if index % TEST_STRIDE], []
    for index, story in zip(indices, finder([rows[index]["text"] for index in indices]), strict=True):
        facts, unclear, evidence_pairs = [], set(), defaultdict(set)
        for row in judgements[index]:
            pair = tuple(find_entity(story, *map(int, row[side].split(":"))) for side in ("head", "tail"))
            if None not in pair and pair[0] != pair[1]:
                evidence_pairs[row["evidence"]].add(pair)
                facts += [create_fact(*pair, row["relation"])] * (row["supported"] == "yes")
                unclear |= {pair} if row["supported"] == "unclear" else set()
        if pairs := set(permutations(range(len(story["entities"])), 2)) - unclear:
            facts = [fact for fact in facts if (fact["head"], fact["tail"]) in pairs]
            news.stories.append(label_document(story, facts, relations, sorted(pairs)))
        for spans, judged in evidence_pairs.items():
            excerpt, new = select_spans(story, [list(map(int, span.split(":"))) for span in spans.split()])
            if judged := {pair for pair in judged - unclear if new.keys() >= set(pair)}:
                stated = [
                    create_fact(new[fact["head"]], new[fact["tail"]], fact["relation"])
                    for fact in facts
                    if (fact["head"], fact["tail"]) in judged
                ]
                news.evidence.append(
                    label_document(
                        excerpt, stated, relations, [(new[head], new[tail]) for head, tail in sorted(judged)]
                    )
                )
        segmentation = split_document(story)
        sentences += [
            story["text"][slice(*segmentation.get_sentence_span(index))] for index in range(segmentation.sentence_count)
        ]
    generator = random.Random(0)
    texts = [" ".join(sentences[start : start + generator.randrange(3, 12)]) for start in range(0, len(sentences), 6)]
    texts += [" ".join(generator.sample(sentences, generator.randrange(3, 16))) for _ in range(len(texts) // 2)]
    for document in finder(texts):
        if pairs := find_unconnected_pairs(document):
            news.mixtures.append(label_document(document, [], relations, pairs))
    news.sentences.extend(
        label_document(document, [], []) for document in finder(sentences) if len(document["entities"]) > 1
    )
    return news
