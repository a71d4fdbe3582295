"""A long list that a watch keeps up to date, so that no wave has to read it all again."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any, Generic

from pydantic import ValidationError

from integrations.kubernetes.parts import Part, T
from integrations.protocol.source import SourceError

_SECONDS_BETWEEN_WATCHES = 1
_SECONDS_UNUSED = 900

log = logging.getLogger(__name__)


class _Event(Part):
    type: str
    object: dict[str, Any]


class Mirror(Generic[T]):
    """It ends at the first doubt, such as a role that may not watch. The list is then read anew."""

    def __init__(
        self,
        model: type[T],
        listed: Sequence[T],
        version: str,
        watch: Callable[[str], AsyncGenerator[str, None]],
    ) -> None:
        """`watch` gives the lines of what has happened since a version."""
        self._model, self._version, self._watch = model, version, watch
        self._items = {_key(each): each for each in listed}
        self._used_at = time.monotonic()
        self.task = asyncio.create_task(self._follow())

    def items(self) -> list[T]:
        self._used_at = time.monotonic()
        return [self._items[key] for key in sorted(self._items)]

    async def _follow(self) -> None:
        try:
            while (began := time.monotonic()) < self._used_at + _SECONDS_UNUSED:
                async with aclosing(self._watch(self._version)) as lines:
                    async for line in lines:
                        self._take(_Event.model_validate_json(line))
                await asyncio.sleep(began + _SECONDS_BETWEEN_WATCHES - time.monotonic())
        except (SourceError, ValidationError, KeyError) as error:
            log.debug("A watch has ended: %s", type(error).__name__)
        self._items = {}

    def _take(self, event: _Event) -> None:
        if event.type == "ERROR":  # the server no longer has that version
            raise SourceError("ended the watch")
        if event.type != "BOOKMARK":
            item = self._model.model_validate(event.object)
            if event.type == "DELETED":
                self._items.pop(_key(item), None)
            else:
                self._items[_key(item)] = item
        self._version = event.object["metadata"]["resourceVersion"]


def _key(item: Any) -> str:
    """By which a list is in order."""
    return f"{item.metadata.namespace}/{item.metadata.name}"
