"""The bundled extractor on the short texts in `texts/`. Each fact is written `head|relation|tail`."""

import json
from fnmatch import filter as filter_names
from pathlib import Path

import pytest
from transformers import pipeline

TEXTS = Path(__file__).with_name("texts")
BIRTHPLACES = "Marie Curie|P19|Warsaw; Albert Einstein|P19|Ulm; Isaac Newton|P19|Woolsthorpe"
WRONG_BIRTHPLACES = "M*|*|Ulm; M*|*|Woolsthorpe; A*|*|Warsaw; A*|*|Woolsthorpe; I*|*|Warsaw; I*|*|Ulm"
TOLVIK = "Maren Tolvik|P19|Stockholm; Maren Tolvik|P69|Uppsala University; Maren Tolvik|P26|Edvin Halloran"

# The facts that a file must give, and patterns of those that it must not.
CASES = {
    "three_subjects.txt": (BIRTHPLACES, WRONG_BIRTHPLACES),
    "lines.txt": (BIRTHPLACES, WRONG_BIRTHPLACES),
    "citations.txt": (BIRTHPLACES, WRONG_BIRTHPLACES),
    "two_people.txt": ("Orla Venn|P19|Dublin; Tomas Venn|P19|Lisbon; Orla Venn|P3373|Tomas Venn", "Orla Venn|*|Lisbon"),
    "negated.txt": ("", "*"),
    "visited.txt": ("", "*"),
    "founders.txt": ("Quillon Systems|P112|Orla Venn; Harrow Labs|P112|Orla Venn; Nettle Motors|P112|Orla Venn", ""),
    "cofounders.txt": ("Quillon Systems|P112|Orla Venn; Quillon Systems|P112|Tomas Brell", ""),
    "startup.txt": (
        "Norvane Labs|P112|Priya Raman; Norvane Labs|P112|Tobias Keller; Norvane Labs|P571|2019; "
        "Norvane Labs|P159|Berlin; Norvane Labs|P169|Priya Raman; Priya Raman|P108|Tesla; "
        "Norvane Labs|P355|Norvane Polska",
        "*|P112|Sequoia Capital",
    ),
    "family.txt": (
        "Helena Marsh|P569|4 May 1961; Helena Marsh|P19|Halifax; Helena Marsh|P69|McGill University; "
        "Helena Marsh|P3373|David Marsh; Helena Marsh|P26|Omar Haddad; Helena Marsh|P108|Pfizer; "
        "Helena Marsh|P40|Leila Haddad; David Marsh|P551|Lisbon",
        "Helena Marsh|*|Lisbon; David Marsh|P26|*",
    ),
    "two_articles.txt": ("Angleton|P131|Texas", "[RW]*|*|[ATU]*; [ATU]*|*|[RW]*"),
    "heading.txt": ("Marie Curie|P19|Warsaw", "*Curie Marie*"),
    "markup.md": ("Orla Venn|P19|Dublin", "*[]*<>]*"),
    "markup.html": ("Orla Venn|P19|Dublin", "*[]*<>]*"),
    "emoji.txt": ("Orla Venn|P19|Dublin", "*[♥👩👧]*"),
    "bracket.txt": ("Zed+Q*|P112|Orla Venn", "*(Holdings|*"),
    "acronym.txt": ("Ursula Schmidt|P19|Ohio", "Ohio|*|United Steelworkers"),
    "namesakes.txt": ("John Quincy Adams|P569|1767; John Adams|P569|1735", "John Quincy Adams|*|1735"),
    "person_and_firm.txt": ("Henry Ford|P19|Michigan; Ford|P571|1903; Ford|P159|Dearborn", "Henry Ford|*|1903"),
    "line_hyphen.txt": (TOLVIK, "*-*"),
    "soft_hyphen.txt": (TOLVIK, "*\xad*"),
    "lower_case.txt": (TOLVIK.lower().replace("|p", "|P"), ""),
    "mr_and_mrs.txt": ("Edvin Halloran|P19|Cork", "Edvin Halloran|*|Lisbon"),
}


@pytest.fixture(scope="module")
def extract():
    return pipeline("relation-extraction")


def read_text(name):
    return (TEXTS / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CASES)
def test_text_gives_its_stated_facts_and_no_wrong_one(extract, name):
    found = [f"{fact['head']['text']}|{fact['relation']}|{fact['tail']['text']}" for fact in extract(read_text(name))]
    required, forbidden = (filter(None, patterns.split("; ")) for patterns in CASES[name])
    assert [fact for pattern in forbidden for fact in filter_names(found, pattern)] == []
    assert [pattern for pattern in required if not filter_names(found, pattern)] == []


def test_mere_mentions_give_no_fact(extract):
    texts = [json.loads(line)["text"] for line in read_text("mere_mention.jsonl").splitlines()]
    assert texts
    assert [text for text, facts in zip(texts, extract(texts), strict=True) if facts] == []


def test_evidence_is_the_sentence_that_states_the_fact(extract):
    fact, *_ = extract(read_text("repeated_mentions.txt"), relations=["spouse"])
    assert [sentence["text"] for sentence in fact["evidence"]] == ["Maren Tolvik married Edvin Halloran."]


@pytest.mark.parametrize(
    ("name", "expected"), [("markup.html", "Dublin"), ("markup.md", "Dublin"), ("line_hyphen.txt", "Stock-\nholm")]
)
def test_offsets_index_the_text_as_given(extract, name, expected):
    text = read_text(name)
    (mention,) = extract(text, relations=["place of birth"])[0]["tail"]["mentions"]
    assert text[mention["start"] : mention["end"]] == expected


def test_no_fact_joins_types_that_its_relation_cannot(extract):
    facts = extract(read_text("family.txt"), threshold=0, relations=["date of birth"])
    assert {(fact["head"]["type"], fact["tail"]["type"]) for fact in facts} == {("PER", "TIME")}
