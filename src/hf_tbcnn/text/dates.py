"""ISO 8601 values of English dates."""

import re
from contextlib import suppress
from datetime import date

DATE_TYPES = frozenset({"TIME", "DATE"})

_MONTHS = "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)?"
_MONTH_PATTERNS = [*_MONTHS.split(), "nov(?:ember)?", "dec(?:ember)?"]
_MONTH, _DAY = r"(?P<month>[a-z]{3,9})\.?", r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_FORMS = [
    re.compile(rf"(?:the )?(?:[a-z]+day ?,? )?{form}", re.ASCII)
    for form in (
        r"(?P<year>[12]\d{3})",
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?:{_DAY} (?:of )?)?{_MONTH} ?,? (?:of )?(?P<year>\d{{3,4}})",
        rf"{_MONTH} {_DAY} ?,? (?P<year>\d{{3,4}})",
    )
]


def parse_date(text: str) -> str | None:
    """Return `YYYY`, `YYYY-MM` or `YYYY-MM-DD`. A date that lacks a year or is ambiguous, as 3/4/2020, has none."""
    normalized = " ".join(text.lower().split())
    match = next(filter(None, (form.fullmatch(normalized) for form in _FORMS)), None)
    if match is None:
        return None
    year, month, day = map(match.groupdict().get, ("year", "month", "day"))
    if month is not None and month.isalpha():
        month = next((str(index) for index, name in enumerate(_MONTH_PATTERNS, 1) if re.fullmatch(name, month)), "0")
    with suppress(ValueError):
        return date(int(year or 0), int(month or 1), int(day or 1)).isoformat()[: 10 if day else 7 if month else 4]
    return None
