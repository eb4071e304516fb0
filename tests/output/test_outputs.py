import csv
import io
import json
import re
from xml.etree import ElementTree

import networkx
import pyoxigraph
import pytest
import rdflib

from hf_tbcnn import extract_graph, facts_to_pandas, read_dataset

from helpers import (
    annotate_text,
    write_jsonl,
)

INJECTION_TEXT = '=cmd|"<script>document.title="ran"</script>&\x1b\x01'


@pytest.fixture
def render(run_cli, tmp_path):
    text = f"{INJECTION_TEXT} was born in Paris. Paris is in France."
    record = annotate_text(text, Paris="LOC", France="LOC")
    record["entities"].append({"start": 0, "end": len(INJECTION_TEXT), "type": "PER"})
    path = write_jsonl(tmp_path / "a.jsonl", [{**record, "title": INJECTION_TEXT}])
    return lambda form, *options: run_cli(
        "extract", path, "--threshold", 0, "--relations", "P27", "--format", form, *options
    )[1]


@pytest.mark.slow
def test_merging_pools_evidence_across_documents(run_cli, tmp_path, bag_model):
    texts = ["Mara Vance was born in Corvale.", "A native of Corvale, MARA VANCE left home at seventeen."]
    records = [
        annotate_text(texts[0], **{"Mara Vance": None, "Corvale": None}),
        annotate_text(texts[1], **{"MARA VANCE": None, "Corvale": None}),
    ]
    for entity in (entity for record in records for entity in record["entities"]):
        del entity["id"]
    path = write_jsonl(tmp_path / "a.jsonl", records)
    for model, relation in ((["--model", bag_model], "born in"), ([], "P19")):
        output = run_cli(
            "extract", path, *model, "--merge", "--format", "jsonl", "--threshold", 0, "--relations", relation
        )[1]
        (fact,) = (fact for fact in map(json.loads, output.splitlines()) if fact["head"]["id"] == "mara vance")
        assert sorted(sentence["text"] for sentence in fact["evidence"]) == sorted(texts)
        assert [mention["document"][-6:] for mention in fact["head"]["mentions"]] in (
            ["line 1", "line 2"],
            ["line 2", "line 1"],
        )


def test_all_formats_contain_the_facts_and_escape_text(render):
    assert len(render("jsonl").splitlines()) == 2
    assert "\x1b" not in render("table")
    rows = list(csv.reader(io.StringIO(render("csv"))))
    assert len(rows) == 3 and not any(cell.startswith("=") for row in rows for cell in row)
    graph = rdflib.Graph().parse(data=render("turtle", "--base_iri", "https://example.com/kg"))
    assert len(list(graph.subject_objects(rdflib.URIRef("https://example.com/kg/relation/P27")))) == 2
    assert rdflib.Literal(INJECTION_TEXT) in set(graph.objects())
    assert networkx.parse_graphml(render("graphml")).number_of_edges() == 2


STORIES = ["Marie Curie was born in Warsaw on 7 November 1867.", "Marie Curie was born in Warsaw. She died in 1934."]


@pytest.fixture(scope="module")
def graph():
    return extract_graph(STORIES, relations=["P19", "P569", "P570"])


def test_turtle_answers_wikidata_queries_with_typed_dates(graph, tmp_path):
    graph.save(tmp_path / "graph.ttl")
    store = pyoxigraph.Store()
    store.load(path=tmp_path / "graph.ttl")
    query = """PREFIX wdt: <http://www.wikidata.org/prop/direct/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>
        SELECT ?name ?death WHERE {
            ?person <http://www.w3.org/2000/01/rdf-schema#label> ?name ; wdt:P569 ?birth ; wdt:P570 ?death .
            FILTER (?birth < "1900-01-01"^^xsd:date) }"""
    ((name, death),) = store.query(query)
    assert (name.value, death.value, death.datatype.value.split("#")[1]) == ("Marie Curie", "1934", "gYear")


def test_graphml_has_the_keys_of_gephi_and_neo4j(graph, tmp_path):
    graph.save(tmp_path / "graph.graphml")
    keys = {(key.get("for"), key.get("id")) for key in ElementTree.parse(tmp_path / "graph.graphml").iterfind("{*}key")}
    assert keys >= {("node", "label"), ("node", "labels"), ("edge", "label"), ("edge", "weight")}
    loaded = networkx.read_graphml(tmp_path / "graph.graphml")
    edge = loaded.edges["PER:marie curie", "LOC:warsaw"]
    assert (edge["label"], edge["document_count"], loaded.nodes["LOC:warsaw"]["labels"]) == (
        "place of birth",
        2,
        ":Entity:LOC",
    )


def test_neo4j_files_have_typed_headers_and_are_not_replaced_silently(run_cli, tmp_path):
    command = "extract", write_jsonl(tmp_path / "a.jsonl", [{"text": text} for text in STORIES]), "--format", "neo4j"
    assert "Name a directory with --output" in run_cli(*command)[2]
    assert run_cli(*command, "--merge", "--output", tmp_path / "out")[0] == 0
    nodes, edges = (
        list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))
        for name in ("nodes.csv", "relationships.csv")
    )
    assert {row[end] for row in edges for end in (":START_ID", ":END_ID")} == {row["id:ID"] for row in nodes}
    assert ("1867-11-07", "Entity;TIME") in {(row["value"], row[":LABEL"]) for row in nodes}
    assert [row["document_count:int"] for row in edges if row[":TYPE"] == "PLACE_OF_BIRTH"] == ["2"]
    assert "exists" in run_cli(*command, "--output", tmp_path / "out")[2]


def test_graph_gives_a_table_and_a_sandboxed_notebook_view(graph):
    table = graph.to_pandas().set_index("relation")
    assert (table.loc["P569", "tail_value"], table.loc["P19", "document_count"]) == ("1867-11-07", 2)
    assert re.fullmatch(
        r'<iframe sandbox="[\w -]+" [^<>]*srcdoc="[^"<>]*Marie Curie[^"<>]*"></iframe>', graph._repr_html_()
    )
    assert list(facts_to_pandas([[], []]).columns) == list(table.reset_index()[list(facts_to_pandas([]))].columns)


def test_json_lines_grow_linearly_with_the_text(run_cli, tmp_path):
    sizes = []
    for repeat_count in (100, 400):
        sentences = (
            f"Marie Curie was born in Warsaw. Marie Curie lived in Town{index}." for index in range(repeat_count)
        )
        (tmp_path / "a.txt").write_text(" ".join(sentences))
        output = run_cli("extract", tmp_path / "a.txt", "--format", "jsonl")[1]
        sizes.append(len(output) / output.count("\n"))
    assert sizes[1] < 1.2 * sizes[0]


def test_one_id_has_one_name_and_local_ids_stay_apart(run_cli, tmp_path):
    texts = {"Marie Curie": "Q7186", "Madame Curie": "Q7186", "Ada Lovelace": "T1", "Alan Turing": "T1"}
    records = [annotate_text(f"{name} was born in London.", **{name: "PER", "London": "LOC"}) for name in texts]
    for record, entity_id in zip(records, texts.values(), strict=True):
        record["entities"][0]["id"] = entity_id
    output = run_cli("extract", write_jsonl(tmp_path / "a.jsonl", records), "--format", "jsonl", "--relations", "P19")[
        1
    ]
    heads = [json.loads(line)["head"] for line in output.splitlines()]
    assert [head["name"] for head in heads] == ["Marie Curie", "Marie Curie", "Ada Lovelace", "Alan Turing"]
    assert len({head["id"] for head in heads}) == 3


@pytest.mark.parametrize("options", [[], ["--merge"]])
def test_json_lines_read_back_as_partly_labelled_rows(run_cli, tmp_path, options):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": f"It rained all day. {text}"} for text in STORIES])
    run_cli("extract", path, *options, "--format", "jsonl", "--relations", "P570", "--output", tmp_path / "facts.jsonl")
    (row,) = read_dataset(tmp_path / "facts.jsonl")
    mentions = [
        [row["text"][mention["start"] : mention["end"]] for mention in entity["mentions"]] for entity in row["entities"]
    ]
    assert mentions[0][-1] == "She" and mentions[1] == ["1934"]
    assert (row["facts"][0]["relation"], row["labelled_relations"], row["pairs"]) == ("P570", ["P570"], [[0, 1]])
