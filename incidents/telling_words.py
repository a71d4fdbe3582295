"""The words of a text that say what it is about."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_SAYS_NOTHING = re.compile(
    "the|and|are|for|has|how|its|not|was|were|what|when|which|why|with|from|many|much|that|this"
    "|does|did|high|low|too|rate|alerts?|firing|services?|total|above|below|over|use|any|into"
)


def telling_words(text: str) -> list[str]:
    found = (word.lower() for word in _WORD.findall(text))
    telling = (word.removesuffix("s") for word in found if not _SAYS_NOTHING.fullmatch(word))
    return list(dict.fromkeys(telling))
