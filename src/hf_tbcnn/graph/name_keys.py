"""Normalised forms of names, under which the spellings of one entity are equal."""

__lazy_modules__ = ["cleanco", "countryinfo"]

import re
import unicodedata
from collections import defaultdict
from functools import cache

import cleanco
import countryinfo

_PERSON_TITLES = re.compile(
    r"^(?:(?:mr|mrs|ms|miss|dr|prof|professor|sir|dame|president|senator|sen|gov|governor|rev|gen)\s)+(?=\S+\s)"
)
_MINOR_WORDS = frozenset({"of", "the", "and", "for", "in", "on", "at", "de"})
_INFORMAL_COUNTRY_NAMES = {"america": "United States", "britain": "United Kingdom", "us": "United States"}
_INFORMAL_COUNTRY_NAMES |= {"usa": "United States", "philippine": "Philippines"}
_MIN_DEMONYM_RATIO = 50
"""A shared demonym belongs to a country with this many times the population of the others, as "French" does."""


def fold_name(name: str) -> str:
    """Remove letter case, accents, punctuation, a leading article and a possessive ending."""
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold())).replace("&", " and ")
    words = re.sub(r"[\s_,\-–—/\"“”]+", " ", re.sub(r"\s?['’]s?$|(?<!\d)\.|\.(?!\d)|['’]", "", letters)).strip()
    return words.removeprefix("the ") or name


def fold_organization(name: str) -> str:
    """Also remove a legal suffix, such as "Inc."."""
    return fold_name(cleanco.basename(name) or name)


def fold_person(name: str) -> str:
    """Also remove the titles before a full name."""
    return _PERSON_TITLES.sub("", fold_name(name.replace(".", ". ")))


def get_acronym(name: str) -> str | None:
    """Return the folded name if it is written as an acronym."""
    letters = name.removeprefix("the ").removeprefix("The ").replace(".", "")
    return letters.casefold() if letters.isalpha() and letters.isupper() and 1 < len(letters) < 8 else None


def get_initials(folded_name: str) -> str:
    return "".join(word[0] for word in folded_name.split() if word not in _MINOR_WORDS)


def find_country(name: str) -> str | None:
    """Return the country of a name, an alternative name or a demonym."""
    return _load_countries().get(fold_name(name))


@cache
def _load_countries() -> dict[str, str]:
    countries = [country.info() for country in countryinfo.all_countries()]
    names, by_demonym = dict[str, str](), defaultdict(list)
    for country in countries:
        codes = set((country.get("ISO") or {}).values())  # "IN" and "CAN" mostly mean something else
        names |= {fold_name(name): country["name"] for name in country.get("altSpellings") or () if name not in codes}
        by_demonym[country.get("demonym")].append((country.get("population") or 0, country["name"]))
    for demonym, candidates in by_demonym.items():
        (population, name), *others = sorted(candidates, reverse=True)
        if demonym and all(population >= _MIN_DEMONYM_RATIO * other for other, _ in others):
            names |= {fold_name(demonym): name, f"{fold_name(demonym)}s": name}
    return names | {fold_name(country["name"]): country["name"] for country in countries} | _INFORMAL_COUNTRY_NAMES
