"""BioC XML collections."""

import re
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from ...core.documents import Document
from ...core.errors import InputError
from ...records.spans import DocumentBuilder, get_referenced_entity
from ...records.validation import MAX_CHARACTERS, convert_field_errors
from .entries import Entry, Source, create_error_entry
from .pubtator import parse_concept_id, split_concept_ids

_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE[^>]*>\s*)?<collection\b")
_ARGUMENT_KEYS = (("entity1", "entity2"), ("Chemical", "Disease"))


def is_bioc(source: Source) -> bool:
    return bool(_START.match(source.sample))


def read_bioc(source: Source) -> Iterator[Entry]:
    parser: XMLPullParser = XMLPullParser(["start", "end"])
    start_line = 1
    try:
        for line_number, line in source.read_lines():
            parser.feed(line)
            for event, element in parser.read_events():  # type: ignore[misc]
                if isinstance(element, Element) and element.tag == "document":
                    if event == "start":
                        start_line = line_number
                    else:
                        yield Entry(start_line, partial(_parse_document, element))
        parser.close()
    except ParseError as error:
        yield create_error_entry(error.position[0], f"not valid XML ({error}). Export the file again.")


def _get_infons(element: Element) -> dict[str, str]:
    return {infon.get("key", ""): infon.text or "" for infon in element.findall("infon")}


def _join_passages(document: Element) -> str:
    text = ""
    for part in (part for part in document.iter() if part.tag in ("passage", "sentence") and part.findtext("text")):
        offset = int(part.findtext("offset", "0"))
        if not len(text) <= offset <= MAX_CHARACTERS:
            raise InputError(f"a passage's offset must be in [{len(text)}, {MAX_CHARACTERS}], got {offset}.")
        text = text.ljust(offset) + part.findtext("text", "")
    return text


def _parse_document(document: Element) -> list[Document]:
    """A relation's arguments are nodes that refer to annotations, or infons that hold concept ids."""
    with convert_field_errors():
        builder, indices = DocumentBuilder(_join_passages(document)), {}
        for annotation in document.iter("annotation"):
            infons, locations = _get_infons(annotation), annotation.findall("location")
            span = [
                int(locations[0].attrib["offset"]),
                sum(int(locations[-1].attrib[key]) for key in ("offset", "length")),
            ]
            name = annotation.findtext("text") if len(locations) == 1 else None
            for concept_id in split_concept_ids(infons.get("identifier") or infons.get("MESH", "")) or [""]:
                index = builder.add_mention(span, infons.get("type"), name, concept_id or None)
                indices["node", annotation.get("id", "")] = indices["concept", concept_id] = index
        for relation in document.iter("relation"):
            infons = _get_infons(relation)
            keys = next((keys for keys in _ARGUMENT_KEYS if infons.keys() >= set(keys)), ())
            references = [("concept", parse_concept_id(infons[key])) for key in keys]
            head, tail = (
                get_referenced_entity(indices, reference)
                for reference in references or [("node", node.attrib["refid"]) for node in relation.findall("node")]
            )
            builder.add_fact(head, infons.get("relation") or infons["type"], tail)
    built = builder.build_document(document.findtext("id"))
    document.clear()
    return [built]
