"""Short training texts in which facts are stated, denied, doubted or merely suggested, about one or several subjects."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import phrase_patterns as patterns

from hf_tbcnn.core.documents import ANAPHOR, Document, create_document, create_mention, get_entity_name

_SLOT_TYPES = {
    **dict.fromkeys(["PERSON", "MAN", "WOMAN"], "PER"),
    **dict.fromkeys(["CITY", "COUNTRY", "NATIONALITY"], "LOC"),
    **dict.fromkeys(["FIRM", "SCHOOL", "PARTY", "TEAM"], "ORG"),
    **dict.fromkeys(["YEAR", "DATE", "WEEKDAY"], "TIME"),
    **dict.fromkeys(["WORK", "PRODUCT"], "MISC"),
}
# Names are those that fill these roles in DocRED's training facts.
_NAME_SOURCES = {
    "CITY": ("tail", "P19 P20 P159 P740 P551 P36"),
    "COUNTRY": ("tail", "P17 P27"),
    "FIRM": ("tail", "P108 P176 P178 P749 P123 P264 P272 P355 P449"),
    "SCHOOL": ("tail", "P69"),
    "PARTY": ("tail", "P102"),
    "TEAM": ("tail", "P54"),
    "WORK": ("head", "P50 P57"),
}
_NATIONALITY = re.compile(r"\w+(an|ish|ese|ch|ek|ss|li|qi)")
_MONTHS = "January February March April May June July August September October November December"
_FIRM_ENDINGS = "<Inc./Ltd/Group/Labs/Systems/Technologies/Industries/Holdings/Capital/Media/Bank/Motors/Partners/Energy/Corporation/AG/Studios//>"
_MARKED_MENTION = re.compile(r"\x01(\d+)(~?)\x02(.*?)\x03")


@dataclass
class _Entity:
    index: int
    kind: str
    name: str
    is_female: bool
    mention_count: int = 0
    has_competitor: bool = False  # another subject now matches its pronoun


@dataclass
class _Draft:
    entities: list[_Entity] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    facts: list[tuple[int, str, int, int]] = field(default_factory=list)  # head, relation, tail, sentence


class TextComposer:
    """Composes labelled documents. A relation that starts with `?` is left unlabelled."""

    def __init__(self, documents: Iterable[Document], seed: int) -> None:
        self._random, self._names = random.Random(seed), _collect_names(list(documents))

    def compose_document(self, with_anaphors: bool = True) -> Document:
        """Compose a text. With `with_anaphors`, pronouns and "the company" are mentions."""
        self._draft, generator = _Draft(), self._random
        for _ in range(generator.choice([1, 1, 1, 2, 2, 3, 4])):
            if generator.random() < 0.14:
                pattern, labels = generator.choice(list(patterns.SENTENCE_FACTS.items()))
                slots, (*leading, last) = {}, re.split(r"(?<=\.) (?=\{)", pattern)
                for sentence in leading:
                    self._add_sentence(self._fill_pattern(sentence, "", slots))
                self._add_sentence(self._fill_pattern(last, labels, slots))
                continue
            subject = self._create_entity(generator.choice(["PERSON", "PERSON", "FIRM"]))
            for _ in range(generator.choice([1, 1, 1, 2, 2, 3, 4])):
                subject = self._describe_subject(subject)
        return self._create_document(with_anaphors)

    def _describe_subject(self, subject: _Entity) -> _Entity:
        """Add a sentence, and return the subject of the next one."""
        generator, roll, is_person = self._random, self._random.random(), subject.kind != "FIRM"
        if is_person and subject.mention_count and roll < 0.25:
            noun, (kind, labels) = generator.choice(list(patterns.RELATIVES.items()))
            relative = self._create_entity(kind)
            self._add_facts(labels, {"S": subject, "R": relative})
            owner = (
                self._mark(subject, "her" if subject.is_female else "his", True)
                if generator.random() < 0.7
                else self._refer(subject, 0) + "'s"
            )
            name = self._refer(relative)
            self._add_sentence(
                f"{owner} {self._choose(noun)}{generator.choice([f' {name}', f', {name},'])} {self._assert_phrase(relative)}."
            )
            subject.has_competitor = relative.has_competitor = subject.is_female == relative.is_female
            return generator.choice([subject, relative])
        if roll > 0.8:
            forms = self._inflect(self._choose_phrase(subject, is_asserted=False))
            clause = self._choose(generator.choice(patterns.UNASSERTED_FRAMES)).format(S=self._refer(subject), **forms)
        elif roll > 0.72:
            relative_pronoun = "who" if is_person else "which"
            clause = f"{self._refer(subject, 0)}, {relative_pronoun} {self._assert_phrase(subject)}, {self._assert_phrase(subject)}"
        elif roll > 0.68:
            denied = self._inflect(self._choose_phrase(subject, is_asserted=False))["NEGATED"]
            first, second = generator.sample([denied, self._assert_phrase(subject)], 2)
            clause = f"{self._refer(subject)} {first}<, but/ but/ and> {second}"
        elif roll > 0.62:
            other = self._create_entity(subject.kind)
            clause = f"{self._refer(subject)} {self._assert_phrase(subject)}<, and/, whereas/;/, but/ and> {self._refer(other)} {self._assert_phrase(other)}"
            subject.has_competitor = subject.is_female == other.is_female
        else:
            clause = f"{self._refer(subject)} {self._assert_phrase(subject)}"
            clause += (
                f" <and/and/and later/and also> {self._assert_phrase(subject)}" if generator.random() < 0.3 else ""
            )
        opener = (
            self._fill_pattern(patterns.OPENERS, "", {}) + " "
            if generator.random() < 0.12 and clause[0] == "\x01"
            else ""
        )
        self._add_sentence(f"{opener}{clause}{' ' + patterns.CLOSERS if generator.random() < 0.1 else ''}.")
        return subject

    def _assert_phrase(self, subject: _Entity) -> str:
        forms = self._inflect(self._choose_phrase(subject, is_asserted=True))
        return self._random.choice([forms["PAST"]] * 5 + [forms["PRESENT"]] * 2 + [f"has {forms['PARTICIPLE']}"])

    def _choose_phrase(self, subject: _Entity, is_asserted: bool) -> str:
        is_firm = subject.kind == "FIRM"
        facts, non_facts = (
            (patterns.FIRM_FACTS, patterns.FIRM_NON_FACTS)
            if is_firm
            else (patterns.PERSON_FACTS, patterns.PERSON_NON_FACTS)
        )
        if is_asserted and self._random.random() < 0.38:
            return self._fill_pattern(self._random.choice(non_facts), "", {"S": subject})
        pattern, labels = self._random.choice(
            [item for item in facts.items() if is_asserted or not re.search(r"\band\b|,", item[0])]
        )
        kinship = {"SIBLING": ("brother", "sister"), "CHILD": ("son", "daughter")}
        for slot, nouns in kinship.items():
            pattern = pattern.replace(f"{{{slot}}}", nouns[subject.is_female])
        return self._fill_pattern(pattern, labels if is_asserted else "", {"S": subject})

    def _inflect(self, phrase: str) -> dict[str, str]:
        verb, _, rest = phrase.partition(" ")
        past = patterns.PAST_FORMS.get(verb) or verb.removesuffix("e") + "ed"
        third_person = {"be": "is", "have": "has"}.get(verb) or re.sub(r"(?<=[^aeou])y$", "ie", verb) + (
            "es" if verb.endswith(("ch", "sh", "ss")) else "s"
        )
        is_event = rest.startswith("born") or verb in ("die", "pass")
        negation = (
            "<was not/was never/wasn't/is not>"
            if verb == "be"
            else f"<did not {verb}/didn't {verb}/never {past}/does not {verb}>"
        )
        forms = {
            "BASE": verb,
            "PAST": past,
            "PRESENT": past if is_event else third_person,
            "PARTICIPLE": patterns.PARTICIPLES.get(verb, past),
            "NEGATED": self._choose(negation),
        }
        return {name: f"{form} {rest}" for name, form in forms.items()}

    def _fill_pattern(self, pattern: str, labels: str, slots: dict[str, _Entity]) -> str:
        def fill_slot(match: re.Match) -> str:
            if match[1] == "ITS":
                firm = slots.get("FIRM") or slots["S"]
                return self._random.choice(
                    [self._mark(firm, "its", True), self._mark(firm, "the company", True) + "'s"]
                )
            if match[1] + match[2] in slots:
                return self._refer(slots[match[1] + match[2]], 0)
            if match[1] in patterns.WORD_LISTS:
                return self._choose(patterns.WORD_LISTS[match[1]])
            slots[match[1] + match[2]] = entity = self._create_entity(match[1])
            return self._refer(entity)

        text = re.sub(r"\{([A-Z]+)(\d?)\}", fill_slot, self._choose(pattern))
        self._add_facts(labels, slots)
        return text

    def _add_facts(self, labels: str, slots: dict[str, _Entity]) -> None:
        for head, relation, tail in map(str.split, filter(None, labels.split(","))):
            if head in slots and tail in slots:
                self._draft.facts.append((slots[head].index, relation, slots[tail].index, len(self._draft.sentences)))

    def _add_sentence(self, text: str) -> None:
        text = re.sub(r",+(?=[,.;])", "", re.sub(r" +(?=[ ,])", "", self._choose(text)))
        text = re.sub(r"\ba (?=(\x01\d+\x02)?[AEIOaeio])", "an ", text)
        self._draft.sentences.append(re.sub(r"^(\x01\d+~?\x02)?\w", lambda match: match[0].upper(), text))

    def _choose(self, pattern: str) -> str:
        return re.sub(r"<([^<>]*)>", lambda match: self._random.choice(match[1].split("/")), pattern)

    def _refer(self, entity: _Entity, anaphor_probability: float = 0.6) -> str:
        """Return the full name at first, and then a name, a short form or an anaphor."""
        is_person, text = _SLOT_TYPES[entity.kind] == "PER", entity.name
        if entity.mention_count and not entity.has_competitor and self._random.random() < anaphor_probability:
            return self._mark(
                entity,
                ("he", "she")[entity.is_female] if is_person else self._choose("<it/the company/the company/the firm>"),
                True,
            )
        if entity.mention_count and self._random.random() < 0.7:
            text = (
                text.split()[-1]
                if is_person
                else re.sub(f" ({_FIRM_ENDINGS.strip('</>').replace('/', '|')})$", "", text)
            )
        entity.has_competitor = False
        return self._mark(entity, text, False)

    def _mark(self, entity: _Entity, text: str, is_anaphor: bool) -> str:
        entity.mention_count += 1
        return f"\x01{entity.index}{'~' * is_anaphor}\x02{text}\x03"

    def _create_entity(self, kind: str) -> _Entity:
        is_female = kind == "WOMAN" or (kind == "PERSON" and self._random.random() < 0.5)
        used_names = {entity.name for entity in self._draft.entities}
        name = next(name for name in iter(lambda: self._create_name(kind, is_female), None) if name not in used_names)
        self._draft.entities.append(_Entity(len(self._draft.entities), kind, name, is_female))
        return self._draft.entities[-1]

    def _create_name(self, kind: str, is_female: bool) -> str:
        generator, names = self._random, self._names
        year, day, month = (
            generator.randrange(1850, 2025),
            generator.randrange(1, 29),
            generator.choice(_MONTHS.split()),
        )
        first, second = generator.sample(names["SURNAME"], 2)
        invented = first[: generator.randrange(3, 6)] + second[-generator.randrange(2, 5) :].lower()
        if _SLOT_TYPES[kind] == "PER":
            relatives = [
                entity.name.split()[-1] for entity in self._draft.entities if _SLOT_TYPES[entity.kind] == "PER"
            ]
            surname = (
                generator.choice(relatives)
                if relatives and generator.random() < 0.08
                else generator.choice([first, first, invented])
            )
            return f"{generator.choice(names['FEMALE' if is_female else 'MALE'])} {surname}"
        if kind == "PRODUCT" or (kind == "FIRM" and generator.random() < 0.5):
            return (
                f"{generator.choice([first, invented])} {self._choose(_FIRM_ENDINGS) if kind == 'FIRM' else ''}".strip()
            )
        dates = {
            "YEAR": [str(year)],
            "DATE": [f"{day} {month} {year}", f"{month} {day}, {year}"],
            "WEEKDAY": [self._choose("<Mon/Tues/Wednes/Thurs/Fri/Satur/Sun>day"), f"{month} {day}"],
        }
        return generator.choice(dates.get(kind) or names[kind])

    def _create_document(self, with_anaphors: bool) -> Document:
        draft, text, sentences = self._draft, "", []
        entities = [{"id": None, "type": _SLOT_TYPES[entity.kind], "mentions": []} for entity in draft.entities]
        for sentence in draft.sentences:
            start, offset = len(text), 0
            for match in _MARKED_MENTION.finditer(sentence):
                text, offset = text + sentence[offset : match.start()], match.end()
                if with_anaphors or not match[2]:
                    mention = create_mention(len(text), len(text) + len(match[3]), ANAPHOR if match[2] else None)
                    entities[int(match[1])]["mentions"].append(mention)
                text += match[3]
            text += sentence[offset:] + " "
            sentences.append([start, len(text) - 1])
        facts = [
            {"head": head, "tail": tail, "relation": relation, "evidence": [sentence]}
            for head, relation, tail, sentence in draft.facts
        ]
        return create_document(text[:-1], entities, sentences=sentences, facts=facts)


def _collect_names(documents: Sequence[Document]) -> dict[str, list[str]]:
    """Collect names by role. A first name's gender is that of the pronouns in the articles that it opens."""
    names, gender_votes = defaultdict(list), Counter()
    for document in documents:
        entity_names = [get_entity_name(document, entity) for entity in document["entities"]]
        for index, (entity, name) in enumerate(zip(document["entities"], entity_names, strict=True)):
            if entity["type"] == "PER" and re.fullmatch(r"[A-Z][a-z]{2,}( [A-Z][a-z]{2,})+", name):
                names["SURNAME"].append(name.split()[-1])
                pronouns = Counter(re.findall(r"\b(?:She|He)\b", document["text"]) if index == 0 else ())
                gender_votes[name.split()[0]] += pronouns["She"] - pronouns["He"]
        for kind, (side, relations) in _NAME_SOURCES.items():
            indices = {fact[side] for fact in document["facts"] if fact["relation"] in relations.split()}
            for name in (
                entity_names[index]
                for index in sorted(indices)
                if document["entities"][index]["type"] == _SLOT_TYPES[kind]
            ):
                if re.fullmatch(r"(?!The )[A-Z]\w+( \w+){0,4}", name) and not (
                    kind == "FIRM" and re.search("Universit|College|School", name)
                ):
                    is_nationality = (
                        kind == "COUNTRY"
                        and _NATIONALITY.fullmatch(name)
                        and not name.endswith(("stan", "Japan", "Iran", "Sudan", "Taiwan", "Jordan"))
                    )
                    names["NATIONALITY" if is_nationality else kind].append(name)
    names["COUNTRY"] = [name for name in names["COUNTRY"] if not _NATIONALITY.fullmatch(name)]
    names["FEMALE"], names["MALE"] = (
        [name for name, votes in gender_votes.items() if votes * sign > 0] for sign in (1, -1)
    )
    return names
