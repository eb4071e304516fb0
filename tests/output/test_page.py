"""The review page, driven in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from hf_tbcnn import evaluate_model, extract_graph, load_checkpoint, read_dataset
from hf_tbcnn.data.text_files import read_lines

from helpers import annotate_text, skip_unless, write_jsonl

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1366, "height": 768}
TEXTS = [
    "😀😀 Marie Curie was born in Warsaw. She married Pierre Curie.",
    "Ada Lovelace was born in London. Ada Lovelace met Charles Babbage.",
]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    skip_unless(executable, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    context, errors = browser.new_context(viewport=LAPTOP, offline=True), []
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    context.close()
    assert errors == []


def open_graph(page, graph, directory):
    graph.save(directory / "page.html")
    page.goto((directory / "page.html").as_uri())


def download_export(page, name, directory):
    with page.expect_download() as download:
        page.click(f"#export-{name}")
    download.value.save_as(directory / f"{name}.jsonl")
    return [json.loads(line) for line in read_lines(directory / f"{name}.jsonl")]


def search_facts(page, query):
    page.keyboard.press("/")
    page.fill("#search", query)
    page.keyboard.press("Enter")


def test_keyboard_decisions_survive_a_reload_and_are_exported(page, tmp_path):
    open_graph(page, extract_graph(TEXTS, relations=["P19", "P26"]), tmp_path)
    search_facts(page, "birth warsaw")
    assert page.locator("#text .argument.cited").all_text_contents() == ["Marie Curie", "Warsaw"]
    assert "place of birth" in page.locator("#graph .edge.selected text").all_text_contents()
    page.keyboard.press("c")
    page.select_option("#editor-relation", "P551")
    page.keyboard.press("Enter")
    search_facts(page, "birth london")
    page.keyboard.press("s")
    page.keyboard.press("u")
    page.keyboard.press("r")
    page.locator(".mention", has_text="Charles Babbage").click()
    page.locator(".mention", has_text="London").click()
    page.select_option("#editor-relation", "P937")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("#counts")).to_have_text("5 of 5 facts · 2 accepted · 1 rejected")

    accepted = download_export(page, "accepted", tmp_path)
    assert [(fact["head"]["name"], fact["label"], fact["tail"]["name"]) for fact in accepted] == [
        ("Marie Curie", "residence", "Warsaw"),
        ("Charles Babbage", "work location", "London"),
    ]
    assert len(read_dataset(tmp_path / "accepted.jsonl")) == 2
    download_export(page, "corrections", tmp_path)
    curie, lovelace = sorted(read_dataset(tmp_path / "corrections.jsonl"), key=lambda row: row["title"])
    assert (
        len(curie["pairs"]),
        sorted(curie["labelled_relations"]),
        [fact["relation"] for fact in curie["facts"]],
    ) == (1, ["P19", "P551"], ["P551"])
    assert (len(lovelace["pairs"]), [fact["relation"] for fact in lovelace["facts"]]) == (2, ["P937"])


def test_text_stays_text(page, run_cli, tmp_path):
    name = '</script><img src=x onerror="document.title=1"><!-- \\ \u2028 {{ 7 }} __proto__'
    record = annotate_text(f"{name} was born in Paris. Paris is in France.", Paris="LOC", France="LOC")
    record["entities"].append({"start": 0, "end": len(name), "type": name, "id": "__proto__"})
    path = write_jsonl(tmp_path / "a.jsonl", [{**record, "title": name}])
    assert (
        run_cli(
            "extract",
            path,
            "--threshold",
            0,
            "--relations",
            "P27",
            "--format",
            "html",
            "--output",
            tmp_path / "page.html",
        )[0]
        == 0
    )
    page.goto((tmp_path / "page.html").as_uri())
    page.locator(".fact", has_text="France").first.click()
    assert (page.title(), page.locator("img").count()) == ("Extracted facts", 0)
    assert page.text_content("#text") == record["text"]
    assert "Bridge entities: Paris" in page.text_content("#bridges") and page.locator("#trees .phrase").count() > 2


def test_long_list_renders_only_the_rows_in_view_and_panes_stay_fixed(page, tmp_path):
    graph = extract_graph(TEXTS)
    graph.facts = [{**graph.facts[index % len(graph.facts)], "score": 1 - index / 20_000} for index in range(20_000)]
    open_graph(page, graph, tmp_path)
    page.locator("#facts").evaluate("list => { list.scrollTop = list.scrollHeight }")
    page.locator(".fact", has_text="0.00").last.click()
    assert page.locator(".fact").count() < 40
    for pane in ("#facts", "#text", "#graph"):
        box = page.locator(pane).bounding_box()
        assert box["height"] > 200 and 0 <= box["y"] <= LAPTOP["height"] - box["height"]
    page.fill("#score-filter", "0.75")
    page.select_option("#relation-filter", "P19")
    page.fill("#entity-filter", "london")
    expected = sum(
        fact["score"] >= 0.75 and (fact["relation"], fact["tail"]["name"]) == ("P19", "London") for fact in graph.facts
    )
    expect(page.locator("#counts")).to_contain_text(f"{expected} of 20000 facts")


def test_page_without_facts_allows_adding_one(page, tmp_path):
    open_graph(page, extract_graph("Ada Lovelace met Charles Babbage.", relations=["P19"]), tmp_path)
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    assert len(download_export(page, "accepted", tmp_path)) == 1


def test_review_and_retraining_remove_rejected_facts_and_keep_accuracy(page, corpora, run_cli, tmp_path):
    stories = [json.loads(line) for line in read_lines(corpora / "open/prose/wikinews.jsonl.gz")][::3][:30]
    extract = "extract", write_jsonl(tmp_path / "stories.jsonl", stories), "--merge"

    def list_facts(*options):
        facts = map(json.loads, run_cli(*extract, "--format", "jsonl", *options)[1].splitlines())
        return {(fact["head"]["name"], fact["label"], fact["tail"]["name"]) for fact in facts}

    run_cli(*extract, "--format", "html", "--output", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    page.fill("#score-filter", "0")
    page.keyboard.press("Enter")
    decided = {"a": set(), "r": set()}
    for key in "a" * 12 + "j" * 60 + "rjjj" * 15:
        if key in decided:
            decided[key].add(tuple(page.locator('[aria-selected="true"] :is(.name, .relation)').all_text_contents()))
        page.keyboard.press(key)
    download_export(page, "corrections", tmp_path)
    assert len(decided["r"]) == 15 and decided["r"] <= list_facts()

    assert (
        run_cli(
            "train", "--model", "bundled", "--train", tmp_path / "corrections.jsonl", "--output_dir", tmp_path / "model"
        )[0]
        == 0
    )
    facts = list_facts("--model", tmp_path / "model")
    assert decided["a"] <= facts and decided["r"].isdisjoint(facts)
    dev = read_dataset(corpora / "re-docred/dev_revised.json.gz")
    before, after = (evaluate_model(*load_checkpoint(name), dev)["f1"] for name in (None, tmp_path / "model"))
    assert after >= before - 0.02
