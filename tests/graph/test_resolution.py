import json

import pytest

from hf_tbcnn import InputError, extract_graph
from hf_tbcnn.core.documents import create_document, create_mention
from hf_tbcnn.graph.aliases import read_aliases
from hf_tbcnn.graph.namesakes import EntityFact
from hf_tbcnn.graph.resolution import resolve_entities
from hf_tbcnn.text.dates import parse_date

from helpers import ROOT


def create_documents(*descriptions):
    """Each description lists a document's entities as `TYPE name`, with `=` between the mentions of one."""
    documents = []
    for description in descriptions:
        text, entities = "", []
        for entity_type, _, names in (entity.partition(" ") for entity in description.split("; ")):
            entities.append({"id": None, "type": entity_type, "mentions": []})
            for name in names.split("="):
                entities[-1]["mentions"].append(create_mention(len(text), len(text) + len(name)))
                text += f"{name} ; "
        documents.append(create_document(text, entities))
    return documents


def resolve_first_entities(*descriptions, **options):
    return [nodes[0] for nodes in resolve_entities(create_documents(*descriptions), **options)]


@pytest.mark.parametrize(
    ("descriptions", "name"),
    [
        (["ORG Norvane Systems Inc.", "ORG Norvane Systems", "ORG Norvane Systems, Inc."], "Norvane Systems"),
        (["LOC US", "LOC America", "LOC the United States", "LOC American", "LOC U.S."], "United States"),
        (["LOC Dutch", "LOC The Netherlands", "LOC Holland"], "Netherlands"),
        (
            ["ORG the World Health Organization", "ORG WHO", "MISC World Health Organization"],
            "World Health Organization",
        ),
        (["ORG Labor Watch=LW", "ORG LW"], "Labor Watch"),
        (["PER Donald Trump; ORG Nike", "PER Trump; ORG Nike", "PER Donald J. Trump"], "Donald Trump"),
        (["PER Dr. José Núñez", "PER Jose Nunez"], "Jose Nunez"),
        (["TIME 4 May 1961", "TIME May 4, 1961"], "4 May 1961"),
    ],
)
def test_spellings_of_one_entity_are_joined(descriptions, name):
    (node,) = set(resolve_first_entities(*descriptions))
    assert node.name == name


@pytest.mark.parametrize(
    "descriptions",
    [
        ["PER Donald Trump; ORG Nike", "PER Trump; ORG Ferrari"],
        ["PER Trump; ORG Nike", "PER Donald Trump; ORG Nike", "PER Mary Trump; ORG Nike"],
        ["PER George Bush", "PER George W. Bush", "PER George H. W. Bush"],
        ["PER John Adams", "PER John Quincy Adams"],
        ["ORG ABC", "ORG American Broadcasting Company", "ORG Australian Broadcasting Corporation"],
        ["PER Jordan", "LOC Jordan"],
        ["LOC IN", "LOC India", "LOC Congolese", "LOC Republic of the Congo"],
    ],
)
def test_different_or_ambiguous_entities_stay_apart(descriptions):
    assert len({node.id for node in resolve_first_entities(*descriptions)}) == len(descriptions)


def test_namesakes_are_separated_by_conflicting_facts():
    years = ["1735", "30 October 1735", "1947", "1735"]
    facts = [EntityFact(index, 0, "P569", 1) for index in range(3)]
    first, same, namesake, unknown = resolve_first_entities(
        *(f"PER John Adams; TIME {year}" for year in years), facts=facts
    )
    assert first == same and len({first.id, namesake.id, unknown.id}) == 3
    places = ["PER Ada Byron; LOC London", "PER Ada Byron; LOC United Kingdom"]
    assert len(set(resolve_first_entities(*places, facts=[EntityFact(index, 0, "P19", 1) for index in range(2)]))) == 1


def test_aliases_override_rules_facts_and_ids(tmp_path):
    (tmp_path / "aliases.csv").write_bytes(
        b"\xef\xbb\xbfAlias;Name\r\nbig blue;I.B.M. Corp\r\n\r\nI.B.M. Corp;IBM\r\nAmerica;Americas\r\n"
    )
    documents = create_documents("ORG Big Blue; TIME 1911", "ORG IBM; TIME 1924", "LOC America", "LOC US")
    documents[0]["entities"][0]["id"] = "Q37156"
    facts = [EntityFact(index, 0, "P571", 1) for index in range(2)]
    nodes = [row[0] for row in resolve_entities(documents, facts, read_aliases(tmp_path / "aliases.csv"))]
    assert nodes[0] == nodes[1] and [node.name for node in nodes[1:]] == ["IBM", "Americas", "United States"]


@pytest.mark.parametrize(
    ("rows", "message"), [("a,b\nA,c", "line 3: 'A' is an alias of both"), ("a,b\nb,a", "cycle"), ("a,", "line 2")]
)
def test_inconsistent_aliases_are_refused(tmp_path, rows, message):
    (tmp_path / "aliases.csv").write_text(f"alias,name\n{rows}\n")
    with pytest.raises(InputError, match=message):
        resolve_entities([], aliases=read_aliases(tmp_path / "aliases.csv"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[
            ("1815", "1815"),
            ("Sept. 1961", "1961-09"),
            ("the 4th of May, 1961", "1961-05-04"),
            ("May 4 , 1961", "1961-05-04"),
        ],
        *[
            ("2020-02-29", "2020-02-29"),
            ("30 February 2020", None),
            ("3/4/2020", None),
            ("May 4", None),
            ("late 1961", None),
        ],
    ],
)
def test_dates_get_iso_values(text, expected):
    assert parse_date(text) == expected


def test_command_merges_legal_suffixes(run_cli):
    output = run_cli("extract", ROOT / "tests/texts/firm_suffix_merge.jsonl", "--merge", "--format", "jsonl")[1]
    heads = [fact["head"] for fact in map(json.loads, output.splitlines()) if fact["head"]["type"] == "ORG"]
    assert len(heads) >= 3 and {(head["id"], head["name"]) for head in heads} == {
        ("ORG:norvane systems", "Norvane Systems")
    }


def test_score_rises_with_further_documents_but_not_with_copies():
    texts = ["Orla Venn was born in Dublin.", "Orla Venn, who was born in Dublin, paints."]
    single, copied, supported = (extract_graph(inputs).facts[0] for inputs in (texts[:1], texts[:1] * 2, texts))
    assert [fact["document_count"] for fact in (single, copied, supported)] == [1, 2, 2]
    assert copied["score"] == pytest.approx(single["score"], abs=1e-4) and single["score"] < supported["score"] < 1


def test_namesakes_in_plain_text_keep_their_own_facts():
    facts = extract_graph([f"John Smith was born in {year}." for year in (1580, 1938)], relations=["P569"]).facts
    assert len({fact["head"]["id"] for fact in facts}) == 2
