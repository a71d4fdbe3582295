"""The stored facts about services. None is overwritten, so they can be read as they were."""

from collections.abc import Collection, Iterable
from datetime import datetime

import sqlalchemy as sa

from incidents.database import Connection
from incidents.service_map import Detail
from incidents.service_profile import SETTINGS, Fact, Profile
from incidents.tables import map_facts
from incidents.tables.remembering import map_details as details

_MOST_NAMES = 50
_LONGEST = 500


async def state(
    connection: Connection,
    origin: str,
    said: Iterable[Detail],
    now: datetime,
    *,
    is_whole: bool = True,
) -> None:
    """What the origin no longer says ends now. If this is not the whole of what it says, only
    other values of the same service and aspect end."""
    wanted = {(each.service, each.aspect, each.value[:_LONGEST]) for each in said}
    topics = {each[:2] for each in wanted}
    query = sa.select(details).filter_by(origin=origin, until=None)
    if not is_whole:
        query = query.where(details.c.service.in_({service for service, _ in topics}))
    known = {(r.service, r.aspect, r.value): r.id for r in await connection.execute(query)}
    over = [
        {"ended": number}
        for fact, number in known.items()
        if fact not in wanted and (is_whole or (fact[:2] in topics and fact[1] != "alias"))
    ]
    if over:
        ending = sa.update(details).where(details.c.id == sa.bindparam("ended"))
        await connection.execute(ending.values(until=now), over)
    rows = [
        {"service": service, "aspect": aspect, "value": value, "folded": value.casefold()}
        for service, aspect, value in sorted(wanted - known.keys())
    ]
    if rows:
        await connection.execute(sa.insert(details).values(origin=origin, since=now), rows)


async def profile(connection: Connection, name: str, at: datetime) -> Profile:
    """Of the service that has this name or alias, however often it has been renamed."""
    names: set[str] = set()
    wider = {name}
    while wider != names and len(names) < _MOST_NAMES:
        names = wider
        is_alias = details.c.folded.in_(map(str.casefold, names)) & (details.c.aspect == "alias")
        facts = await _in_force(connection, at, details.c.service.in_(names) | is_alias)
        aliases = [fact for fact in facts if fact.aspect == "alias"]
        wider = names.union(*((fact.service, fact.value) for fact in aliases))
    superseded = {fact.value for fact in aliases}
    current = [fact.service for fact in aliases if fact.service not in superseded]
    return Profile(next(iter(current), aliases[0].service if aliases else name), tuple(facts))


async def profiles(
    connection: Connection, at: datetime, names: Collection[str] | None = None
) -> list[Profile]:
    """Of those among `names`, or among all services, of which anything is known."""
    chosen = sa.true() if names is None else details.c.service.in_(names)
    found = {each.name: each for each in await with_aliases(connection, at)}
    renamed = {name for each in found.values() for name in each.names}
    plain: dict[str, list[Fact]] = {}
    for fact in await _in_force(connection, at, chosen):
        if fact.service not in renamed:
            plain.setdefault(fact.service, []).append(fact)
    wanted = (each for each in found.values() if names is None or {*each.names} & {*names})
    return [*wanted, *(Profile(name, tuple(facts)) for name, facts in plain.items())]


async def with_aliases(connection: Connection, at: datetime) -> list[Profile]:
    found: dict[str, Profile] = {}
    for fact in await _in_force(connection, at, details.c.aspect == "alias"):
        if fact.service not in found:
            its = await profile(connection, fact.service, at)
            found |= dict.fromkeys(its.names, its)
    return list({each.name: each for each in found.values()}.values())


async def rename(connection: Connection, origin: str, old: str, new: str, now: datetime) -> None:
    """The old name becomes an alias. If the new one was an alias, it is so no more."""
    statement = sa.update(details).filter_by(origin=origin, aspect="alias", value=new, until=None)
    await connection.execute(statement.values(until=now))
    alias = Detail(service=new, aspect="alias", value=old)
    await state(connection, origin, [alias], now, is_whole=False)


async def end_other_origins(connection: Connection, kept: Collection[str], now: datetime) -> None:
    """What a source said goes with the source."""
    statement = sa.update(details).where(details.c.origin.not_in(kept), details.c.until.is_(None))
    await connection.execute(statement.values(until=now))


async def _in_force(
    connection: Connection, at: datetime, chosen: sa.ColumnElement[bool]
) -> list[Fact]:
    # A learned alias gives way to a service that has come to bear that name.
    is_taken = sa.exists().where(
        map_facts.c.kind == "service",
        map_facts.c.subject == details.c.value,
        map_facts.c.first_seen_at.between(details.c.since, at),
    )
    query = sa.select(details).where(
        chosen,
        details.c.since <= at,
        details.c.until.is_(None) | (details.c.until > at),
        (details.c.aspect != "alias") | (details.c.origin == SETTINGS) | ~is_taken,
    )
    query = query.order_by(details.c.origin != SETTINGS, details.c.id.desc())
    return list(map(Fact.model_validate, (await connection.execute(query)).mappings()))
