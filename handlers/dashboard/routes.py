"""`/dashboard`. It shows, and takes a redirection. Approval stays in Slack."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from backtests.scorecard import scorecard, scorecard_lines
from handlers.dashboard import evidence_page, incident_list, incident_page, rendering, way_back
from handlers.dashboard.sign_in import COOKIE, SIGN_IN, SignIn, Visitor, form_of
from handlers.signed_links import SECONDS, Tickets
from handlers.slack import rights
from handlers.slack.context import SlackContext
from incidents import incident as incident_store
from incidents import search
from incidents.actions import audit
from incidents.incident import Incident
from incidents.memory import explorations, memory_store, skill_uses
from incidents.reviews import reviews
from incidents.services import map_store, profile_store
from integrations.redaction import redact
from integrations.slack.links import permalink
from messages import account
from messages.comms import steer
from messages.reviews import postmortem_text
from response.diagnosis import notes

_ON_A_PAGE = 50
_LONGEST_REDIRECTION = 1000
_SECONDS_FOR_NAMES = 1
_SPENT = f"That link has been used, or has expired. {SIGN_IN}"
Handler = Callable[[Request], Awaitable[Response]]


class Dashboard:
    def __init__(
        self, context: SlackContext, tickets: Tickets, api_token: str | None, slack_url: str
    ) -> None:
        self._context, self._tickets, self._slack_url = context, tickets, slack_url
        self._entry, self._takes_a_token = SignIn(context, tickets, api_token), bool(api_token)
        self._root = f"{urlsplit(tickets.public_url or '').path}/dashboard"
        self.router = APIRouter()
        one = "/incidents/{incident_id}"
        pages: tuple[tuple[Literal["GET", "POST"], str, Handler], ...] = (
            ("GET", "", self._incidents),
            ("GET", "/enter", self._open_link),
            ("POST", "/enter", self._enter),
            ("POST", "/leave", self._leave),
            ("GET", one, self._incident),
            ("GET", f"{one}/evidence/{{key}}", self._evidence),
            ("GET", f"{one}/postmortem", self._postmortem),
            ("POST", f"{one}/redirect", self._redirect),
            ("GET", "/scorecard", self._scorecard),
            ("GET", "/memories", self._memories),
            ("GET", "/skills", self._skills),
            ("GET", "/services", self._services),
        )
        for method, path, handler in pages:
            self.router.add_route(f"/dashboard{path}", self._refusing_in_a_page(handler), [method])

    def _refusing_in_a_page(self, handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except HTTPException as refusal:
                status = refusal.status_code
                offers = {"signs_in": status == 401, "takes_a_token": self._takes_a_token}
                page = self._page("refusal", None, status=status, message=refusal.detail, **offers)
                if status == 401:
                    way_back.remember(request, page, self._root)
                return page

        return handle

    def _page(self, name: str, visitor: Visitor | None, **values: Any) -> Response:
        return rendering.page(
            name, self._context.response_context.timezone, self._root, visitor=visitor, **values
        )

    def _see(self, path: str) -> Response:
        return RedirectResponse(f"{self._root}{path}", 303, rendering.HEADERS)

    def _landing(self, request: Request) -> Response:
        response = self._see(way_back.path(request, _number(request, "incident")))
        way_back.forget(request, response, self._root)
        return response

    async def _open_link(self, request: Request) -> Response:
        """Previewers and scanners fetch links, so only the page's button signs in."""
        ticket = request.query_params.get("ticket", "")
        user = await self._tickets.holder("link", ticket)
        if (known := await self._entry.signed_in(request)) and user in (None, known):
            await self._tickets.spend("link", ticket)
            return self._landing(request)
        if user is None:
            raise HTTPException(401, _SPENT)
        return self._page("enter", None, ticket=ticket, incident=_number(request, "incident"))

    async def _enter(self, request: Request) -> Response:
        form = await form_of(request)
        if "ticket" in form:
            if not (holder := await self._tickets.spend("link", form["ticket"])):
                raise HTTPException(401, _SPENT)
        elif not (holder := self._entry.holder_of(form.get("token", "").strip())):
            raise HTTPException(401, f"That is not MIDWATCH_API_TOKEN. {SIGN_IN}")
        # The cookie that this one replaces could never be signed out.
        await self._tickets.spend("session", request.cookies.get(COOKIE, ""))
        response = self._landing(request)
        session = await self._tickets.issue("session", holder)
        is_secure = (self._tickets.public_url or str(request.url)).startswith("https:")
        response.set_cookie(
            COOKIE, session, SECONDS["session"], path=self._root, secure=is_secure, httponly=True
        )
        return response

    async def _leave(self, request: Request) -> Response:
        await self._entry.sign_out(request)
        response = self._see("")
        response.delete_cookie(COOKIE, self._root)
        return response

    async def _incidents(self, request: Request) -> Response:
        visitor = await self._entry.visitor(request)
        up_to, typed = _number(request, "up_to"), incident_list.typed(request.query_params)
        asked = incident_list.search_for(typed, self._context.response_context.timezone)
        async with self._context.database.read() as connection:
            still_open = [] if up_to else await search.still_open(connection, asked)
            past = await search.over(connection, asked, up_to, _ON_A_PAGE + 1)
        shown = await self._entry.visible(visitor, still_open + past[:_ON_A_PAGE])
        async with self._context.database.read() as connection:
            accounts = await incident_list.rows(connection, shown)
        older = past[-1].id if len(past) > _ON_A_PAGE else None
        return self._page("incidents", visitor, accounts=accounts, typed=typed, older=older)

    async def _named(self, request: Request) -> tuple[Visitor, Incident]:
        visitor = await self._entry.visitor(request)
        async with self._context.database.read() as connection:
            incident = await incident_store.named(connection, request.path_params["incident_id"])
        if incident is None or not await self._entry.may_see(visitor, incident):
            raise HTTPException(
                404, "There is no such incident, or it is for its channel's members."
            )
        return visitor, incident

    async def _incident(self, request: Request) -> Response:
        visitor, incident = await self._named(request)
        number = _number(request, "wave")
        async with self._context.database.read() as connection:
            values = await incident_page.outline(connection, incident)
            if (version := incident_page.version(values)) == request.query_params.get("seen"):
                return Response(status_code=204, headers=rendering.HEADERS)
            values |= await incident_page.investigation(
                connection, incident, values["history"], number
            )
        if number and values["wave"] is None:
            raise HTTPException(404, "There is no such wave.")
        values["names"] = await self._names(incident_page.people(values))
        has_model = self._context.response_context.model is not None
        values["understood"] = partial(steer.understood, has_model=has_model)
        in_slack = permalink(self._slack_url, incident.channel_id, incident.thread_ts)
        return await asyncio.to_thread(
            self._page, "incident", visitor, version=version, in_slack=in_slack, **values
        )

    async def _names(self, users: Sequence[str]) -> dict[str, str]:
        """Those that Slack gives at once: the page must open while Slack is down."""
        names = {}
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_FOR_NAMES):
                for user in users:
                    if name := await self._context.directory.name_of(user):
                        names[user] = name
        return names

    async def _postmortem(self, request: Request) -> Response:
        visitor, incident = await self._named(request)
        async with self._context.database.read() as connection:
            draft = (await reviews.get(connection, incident.id)).postmortem
        if draft is None:
            raise HTTPException(404, "There is no draft yet. `/midwatch postmortem` makes one.")
        zone = ZoneInfo(self._context.response_context.timezone)
        # The graphs are named as files beside the draft, which a page doesn't have.
        shown = postmortem_text.render(draft.model_copy(update={"figures": ()}), zone)
        facts = {"shown": rendering.markdown(shown), "source": postmortem_text.render(draft, zone)}
        return self._page("postmortem", visitor, incident=incident, **facts)

    async def _evidence(self, request: Request) -> Response:
        visitor, incident = await self._named(request)
        async with self._context.database.read() as connection:
            values = await evidence_page.values(connection, incident.id, request.path_params["key"])
            title = (await account.load(connection, incident)).title
        if values is None:
            raise HTTPException(404, "This incident has no such evidence.")
        return self._page("evidence", visitor, incident=incident, title=title, **values)

    async def _redirect(self, request: Request) -> Response:
        visitor, incident = await self._named(request)
        form = await form_of(request, visitor)
        if visitor.user and (refusal := await rights.refusal(self._context, visitor.user, "steer")):
            raise HTTPException(403, refusal)
        if incident.status != "open":
            raise HTTPException(409, "This incident is no longer open.")
        if not 0 < len(words := form.get("text", "").strip()) <= _LONGEST_REDIRECTION:
            raise HTTPException(
                400, f"Say where to look, in up to {_LONGEST_REDIRECTION:,} characters."
            )
        if step := form.get("step", "")[:80]:
            # On a line of its own, so that it never becomes part of their last sentence.
            words += f"\n(from the model's step “{step}”)"
        text = redact(words.replace("\0", ""), self._context.redact)
        async with self._context.database.write() as connection:
            details = {"incident": incident.id, "text": text}
            await audit.append(
                connection, "redirected", visitor.principal, datetime.now(UTC), details
            )
        await notes.add(self._context.response_context, incident, visitor.principal, text)
        return self._see(f"/incidents/{incident.id}#reasoning")

    async def _insider(self, request: Request) -> Visitor:
        if (visitor := await self._entry.visitor(request)).is_guest:
            raise HTTPException(403, "A guest sees only the incidents that they are in.")
        return visitor

    async def _scorecard(self, request: Request) -> Response:
        visitor = await self._insider(request)
        async with self._context.database.read() as connection:
            card = await scorecard.draw_up(connection, datetime.now(UTC))
        return self._page(
            "scorecard",
            visitor,
            sections=scorecard_lines.sections(card, self._context.response_context.timezone),
        )

    async def _memories(self, request: Request) -> Response:
        visitor = await self._insider(request)
        async with self._context.database.read() as connection:
            found = await memory_store.listed(
                connection, up_to=_number(request, "up_to"), limit=_ON_A_PAGE + 1
            )
            runs = await explorations.latest(connection, 7)
        older = found[-1].id if len(found) > _ON_A_PAGE else None
        return self._page("memories", visitor, memories=found[:_ON_A_PAGE], runs=runs, older=older)

    async def _skills(self, request: Request) -> Response:
        visitor, settings = (
            await self._insider(request),
            self._context.response_context.settings.skills,
        )
        async with self._context.database.read() as connection:
            tallies = await skill_uses.tallies(connection, datetime.now(UTC))
        return self._page(
            "skills", visitor, skills=settings.readable(), enabled=settings.enabled, tallies=tallies
        )

    async def _services(self, request: Request) -> Response:
        visitor, now = await self._insider(request), datetime.now(UTC)
        async with self._context.database.read() as connection:
            calls = await map_store.calls(connection, now)
            names = {each.name for each in await map_store.services(connection, now)}
            profiles = {each.name: each for each in await profile_store.profiles(connection, now)}
        callees: dict[str, set[str]] = {}
        callers: dict[str, set[str]] = {}
        for call in calls:
            callees.setdefault(call.caller, set()).add(call.callee)
            callers.setdefault(call.callee, set()).add(call.caller)
        names = names.union(profiles, callers, callees)
        return self._page(
            "services",
            visitor,
            names=sorted(names),
            profiles=profiles,
            callees=callees,
            callers=callers,
        )


def _number(request: Request, name: str) -> int | None:
    typed = request.query_params.get(name, "")
    return int(typed) if typed.isdecimal() and len(typed) < 10 else None
