"""A source answers questions. Live services and frozen cases look alike from here on."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic

from integrations.protocol.questions import Question, R


class SourceError(Exception):
    """The source gave no answer. The message follows its name: "refused the token (401)"."""


@dataclass(frozen=True)
class Answer(Generic[R]):
    """An empty answer is still an answer."""

    records: Sequence[R]
    query: str  # runs as it stands, where the source has a query language
    link: str | None = None  # opens the same query
    partial: bool = False
    guessed: bool = False  # it is partial only in that one of several namesakes had to be chosen
    refusals: tuple[str, ...] = ()  # what the source may not read and did without, for `doctor`


@dataclass(frozen=True)
class Usage:
    """What one worker has asked of a live source, and where its budget stands."""

    requests: int
    answers: int
    work_seconds: float
    wait_seconds: float
    back_offs: int
    running: int
    waiting: int
    allowed: float
    budget_left: float
    share: float


Reader = Callable[[Any], Awaitable[Answer[Any]]]
Wrapper = Callable[[Reader, Question[Any]], Awaitable[Answer[Any]]]


@dataclass(frozen=True)
class Source:
    name: str
    readers: Mapping[type[Question[Any]], Reader]
    send_to_model: bool = True  # False: no model sees its answers, or anything made from them
    usage: Callable[[], Usage] | None = None  # where it has a budget

    def answers(self, kind: type[Question[Any]]) -> bool:
        return kind in self.readers

    async def ask(self, question: Question[R]) -> Answer[R]:
        return await self.readers[type(question)](question)

    def wrapped(self, wrapper: Wrapper) -> "Source":
        """The same source, with every question passing through `wrapper`."""
        readers = {kind: partial(wrapper, read) for kind, read in self.readers.items()}
        return replace(self, readers=readers)
