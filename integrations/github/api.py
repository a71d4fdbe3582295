"""Reads from GitHub's REST API, and stays away for as long as it asks."""

import math
import shlex
import time
from collections import OrderedDict
from collections.abc import Hashable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

from pydantic import TypeAdapter, ValidationError

from integrations.github.settings import RepositorySettings
from integrations.http import HttpClient, HttpReply, StatusError
from integrations.protocol.source import SourceError
from integrations.safeguards.reply_cache import Recent

PAGE_SIZE = 100
MOST_TAGGED = 500  # replies, each of up to a page of deployments
_DEFAULT_PAUSE = 60.0
_LONGEST_PAUSE = 3600.0

T = TypeVar("T")


class GitHubApi:
    def __init__(self, settings: RepositorySettings, http: HttpClient) -> None:
        self.settings = settings
        self._http = http
        self._recent = Recent()
        self._tagged: OrderedDict[Hashable, tuple[str, tuple[Any, bool]]] = OrderedDict()
        self._paused_until = 0.0

    async def aclose(self) -> None:
        await self._recent.close()

    def command(self, path: str, **params: str) -> str:
        host = urlsplit(self.settings.link_base).netloc
        where = [] if host == "github.com" else [f"--hostname={host}"]
        target = f"{path}?{urlencode(params)}" if params else path
        return shlex.join(("gh", "api", *where, target.lstrip("/")))

    async def get(self, shape: TypeAdapter[T], path: str, keep: float, /, **params: str) -> T:
        """A reply is used again for `keep` seconds: the token has 5,000 requests an hour."""
        return (await self.page(shape, path, keep, **params))[0]

    async def page(
        self, shape: TypeAdapter[T], path: str, keep: float, /, **params: str
    ) -> tuple[T, bool]:
        """Also says whether a page follows. The address that GitHub gives for it is not used."""
        fetch = partial(self._fetch, shape, path, params)
        return await self._recent.get((path, *params.items()), keep, fetch)

    async def _fetch(
        self, shape: TypeAdapter[T], path: str, params: dict[str, str]
    ) -> tuple[T, bool]:
        if time.monotonic() < self._paused_until:
            raise self._throttled()
        # Asking whether a reply has changed costs none of the token's requests, if it hasn't.
        tagged = self._tagged.get(key := (path, *params.items()))
        headers = {"If-None-Match": tagged[0]} if tagged else {}
        try:
            reply = await self._http.request("GET", path, params=params, headers=headers)
        except StatusError as error:
            if tagged and error.status == 304:
                self._keep(key, *tagged)
                return tagged[1]
            if error.reply is None or (pause := pause_asked_for(error.reply)) is None:
                raise
            self._paused_until = time.monotonic() + min(max(pause, 1), _LONGEST_PAUSE)
            raise self._throttled() from None
        try:
            page = shape.validate_json(reply.body), 'rel="next"' in reply.headers.get("link", "")
        except ValidationError:
            raise SourceError(
                "did not answer as GitHub's API does: on Enterprise Server, url ends in /api/v3"
            ) from None
        if "/deployments" in path and (tag := reply.headers.get("etag")):  # every wave asks again
            self._keep(key, tag, page)
        return page

    def _keep(self, key: Hashable, tag: str, page: tuple[Any, bool]) -> None:
        self._tagged[key] = (tag, page)
        self._tagged.move_to_end(key)
        if len(self._tagged) > MOST_TAGGED:
            self._tagged.popitem(last=False)

    def _throttled(self) -> StatusError:
        seconds = math.ceil(self._paused_until - time.monotonic())
        wait = f"{seconds} s" if seconds < 120 else f"{math.ceil(seconds / 60)} minutes"
        return StatusError(f"is limiting requests, and will be asked again in {wait}", 429)


def pause_asked_for(reply: HttpReply) -> float | None:
    """The seconds to wait. None where the refusal is not about the rate."""
    headers = reply.headers
    if reply.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time()
    return _DEFAULT_PAUSE if reply.status == 429 or b"rate limit" in reply.body else None
