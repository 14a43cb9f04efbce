"""Label selectors, as kubectl spells them."""

import re
from collections.abc import Mapping

from .errors import InvalidQuery

# A comma within brackets separates values, not terms.
BETWEEN_TERMS = re.compile(r",(?![^(]*\))")
TERM = re.compile(r"(!)?\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\((.*)\))?")


def selects(selector: str | None, labels: Mapping[str, str]) -> bool:
    for text in BETWEEN_TERMS.split(selector) if selector else []:
        if not (term := TERM.fullmatch(text.strip())):
            raise InvalidQuery(f"`{text}` is not part of a label selector")
        absent, key, equality, value, membership, values = term.groups()
        wanted = [value] if equality else [it.strip() for it in (values or "").split(",")]
        found = labels.get(key) in wanted if equality or membership else key in labels
        if found == bool(absent or equality == "!=" or membership == "notin"):
            return False
    return True
