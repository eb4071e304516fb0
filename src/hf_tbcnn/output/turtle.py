"""RDF in Turtle."""

__lazy_modules__ = ["rdflib"]

import re
from collections.abc import Iterable
from typing import Any, TextIO
from urllib.parse import quote

from rdflib import Literal, URIRef

from ..core.errors import InputError
from ..graph.results import ExtractionResult, iter_facts
from .options import DEFAULT_BASE_IRI, WriterOptions
from .rows import count_documents

_XSD, _WIKIDATA = "http://www.w3.org/2001/XMLSchema#", "http://www.wikidata.org/"
_PREFIXES = {
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "wd": f"{_WIKIDATA}entity/",
    "wdt": f"{_WIKIDATA}prop/direct/",
}
_DATE_TYPES = {len("YYYY"): "gYear", len("YYYY-MM"): "gYearMonth", len("YYYY-MM-DD"): "date"}
_EVIDENCE_TERMS = {"evidence": "text", "document": "document"}
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?", re.ASCII)


def write_turtle(results: Iterable[ExtractionResult], out: TextIO, options: WriterOptions) -> None:
    """Write each fact as a triple, and as an `rdf:Statement` with its score and evidence."""
    if not re.fullmatch(r'[A-Za-z][\w+.-]*:[^\x00-\x20<>"{}|\\^`]*', base := options.base_iri):
        raise InputError(f"{base!r} is not an IRI. Give one such as {DEFAULT_BASE_IRI}.")
    base += "" if base[-1] in "/#:" else "/"
    prefixes = {name: f"{base}{name}/" for name in ("entity", "relation", "type", "term")} | _PREFIXES
    out.writelines(f"@prefix {name}: <{iri}> .\n" for name, iri in prefixes.items())
    described: set[str] = set()

    def write_resource(kind: str, resource_id: str, label: str, properties: Iterable[str] = ()) -> str:
        """Describe a resource at its first use, and return its term."""
        term = f"<{prefixes[kind]}{quote(resource_id, safe='')}>"
        if term not in described:
            described.add(term)
            out.write(f"\n{term} {' ; '.join([f'rdfs:label {_quote_text(label)}', *properties])} .\n")
        return term

    def write_entity(entity: dict[str, Any]) -> str:
        properties = [f"a {write_resource('type', entity['type'], entity['type'])}"] if entity["type"] else []
        properties += [f"owl:sameAs wd:{entity['id']}"] * bool(re.fullmatch(r"Q[0-9]+", entity["id"]))
        return write_resource("entity", entity["id"], entity["name"], properties)

    for fact in iter_facts(results):
        wikidata = [f"wdt:{fact['relation']}"] * bool(re.fullmatch(r"P[0-9]+", fact["relation"]))
        links = [f"owl:equivalentProperty {predicate}" for predicate in wikidata]
        relation = write_resource("relation", fact["relation"], fact["label"], links)
        head, tail = write_entity(fact["head"]), _to_literal(fact["tail"]) or write_entity(fact["tail"])
        out.writelines(f"{head} {predicate} {tail} .\n" for predicate in (relation, *wikidata))
        details = [f"rdf:subject {head}", f"rdf:predicate {relation}", f"rdf:object {tail}"]
        details += [f"term:score {fact['score']:e}", f"term:documentCount {count_documents(fact)}"]
        for sentence in fact["evidence"]:
            details += [f"term:{name} {_quote_text(sentence[field])}" for name, field in _EVIDENCE_TERMS.items()]
        out.write("[] a rdf:Statement ;\n    " + " ;\n    ".join(details) + " .\n")


def _quote_text(text: object) -> str:
    return Literal(str(text)).n3()


def _to_literal(entity: dict[str, Any]) -> str | None:
    """Return the typed literal of a date or a number."""
    if value := entity.get("value"):
        return f'"{value}"^^{URIRef(_XSD + _DATE_TYPES[len(value)]).n3()}'
    return entity["name"].replace(",", "") if entity["type"] == "NUM" and _NUMBER.fullmatch(entity["name"]) else None
