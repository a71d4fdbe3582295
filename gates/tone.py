"""Few words, no surer than the evidence. A model may cut words; code checks that it only cut."""

import re

from pydantic import BaseModel

from gates import model_call
from incidents.comms.heads_up import Draft, GateVerdict
from incidents.diagnosis.assessment import LIKELY
from integrations.model import Model, ModelError
from messages.markup import wording

MOST_WORDS = 60
MOST_FACTS = 3
_LONGEST_LINE = 26  # words, so that a lead and one fact always fit

_TOKEN = re.compile(r"[<>≤≥~+−-]?\w+(?:[.,:/'’-]\w+)*|[^\w\s.,:;]")
_JOINING = {"a", "an", "the", "of", "is", "are", "its", "it", "that"}
# Leaving one of these out changes what is claimed.
_WEIGHTY = re.compile(
    r".*[\d_.%/-].*|.*n['’]t|no|not|never|none|nor|only|without|except|unless|if|but|or|may|might"
    r"|could|likely|unlikely|possible|possibly|probably|about|before|after|from|to|than|under|over"
    r"|rose|fell|up|down|out|again|ms|µs|s|h|min|[kmg]ib|b|cores|times|seconds?|minutes?|hours?"
)


class Shorter(BaseModel):
    lines: list[str]


def certainty(confidence: float) -> str:
    return "Likely" if confidence >= LIKELY else "Possible"


async def polish(draft: Draft, model: Model | None) -> tuple[GateVerdict, Draft]:
    draft = draft.model_copy(update={"facts": draft.facts[:MOST_FACTS]})
    if words_in(draft) <= MOST_WORDS:
        return _verdict("short", "it was short enough"), draft
    detail = "I cut it short"
    if model and not draft.is_urgent:  # urgent news waits for no model
        try:
            lines = (await model_call.ask(model, "tone", Shorter, message=draft.lines)).lines
        except ModelError as error:
            detail += f" ({error.reason})"
        else:
            if not (fault := fault_in(lines, draft)):
                verdict = _verdict("rewritten", "The model shortened it", by_model=True)
                return verdict, _trimmed(_reworded(draft, lines))
            detail += f" (the model's rewrite {fault})"
    return _verdict("trimmed", detail), _trimmed(draft)


def words_in(draft: Draft) -> int:
    return sum(len(line.split()) for line in draft.lines)


def fault_in(lines: list[str], draft: Draft) -> str | None:
    """Line for line, the same words in the same order, less some that carry no weight."""
    if len(lines) != len(draft.lines):
        return "has other lines"
    names = {place.name for place in draft.places} | {draft.service or ""}
    for line, original in zip(lines, draft.lines, strict=True):
        kept, had = _tokens(line), _tokens(original)
        left = iter(had)
        if not all(token in left for token in kept):
            return "adds or moves a word"
        weighty = [
            [token for token in tokens if _WEIGHTY.fullmatch(token.lower()) or token in names]
            for tokens in (kept, had)
        ]
        if weighty[0] != weighty[1] or len(kept) < len(had) / 2:
            return "leaves out too much"
    return None


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token.lower() not in _JOINING]


def _reworded(draft: Draft, lines: list[str]) -> Draft:
    facts = tuple(
        fact.model_copy(update={"claim": claim})
        for fact, claim in zip(draft.facts, lines[1:], strict=False)
    )
    next_step = draft.next_step and lines[-1]
    return draft.model_copy(update={"lead": lines[0], "facts": facts, "next_step": next_step})


def _trimmed(draft: Draft) -> Draft:
    """The least telling facts go first, then the advice. The card has them all."""
    draft = _reworded(draft, [_clipped(line) for line in draft.lines])
    while words_in(draft) > MOST_WORDS and len(draft.facts) > 1:
        draft = draft.model_copy(update={"facts": draft.facts[:-1]})
    return draft.model_copy(update={"next_step": None}) if words_in(draft) > MOST_WORDS else draft


def _clipped(line: str) -> str:
    words = line.split()
    return wording.shorten(line, len(" ".join(words[:_LONGEST_LINE])) + 1)


def _verdict(reason: str, detail: str, by_model: bool = False) -> GateVerdict:
    return GateVerdict(
        gate="tone", outcome="passed", reason=reason, detail=detail, by_model=by_model
    )
