"""Which of a service's names to work with, and what the map adds to an alert."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from incidents import map_store, service_details
from incidents.alerts import Alert
from incidents.database import Connection
from incidents.owners import Owner
from incidents.service_profile import SETTINGS, Profile

_STILL_IN_USE = timedelta(minutes=15)  # a few refreshes of the map


async def working_name(connection: Connection, profile: Profile, at: datetime) -> str:
    """The one that the sources use, since queries and actions go by it."""
    seen = await map_store.last_seen(connection, at, profile.names) if profile.aliases else {}
    latest = max(seen.values(), default=at)
    in_use = (name for name in profile.names if name in seen)
    return next((name for name in in_use if latest - seen[name] <= _STILL_IN_USE), profile.name)


async def working_names(connection: Connection, at: datetime) -> dict[str, str]:
    """For each other name of each service."""
    found: dict[str, str] = {}
    for profile in await service_details.with_aliases(connection, at):
        working = await working_name(connection, profile, at)
        found |= {name: working for name in profile.names if name != working}
    return found


async def identified(
    connection: Connection, alert: Alert, owners: Mapping[str, Owner], now: datetime
) -> Alert:
    """Under its service's working name, with its other names and its owner."""
    if alert.service is None:
        return alert
    profile = await service_details.profile(connection, alert.service, now)
    service = await working_name(connection, profile, now)
    # A label must not be able to hide a service's incidents in a private channel.
    usable = (
        fact.value
        for fact in profile.all("owner")
        if fact.value in owners and (fact.origin == SETTINGS or not owners[fact.value].private)
    )
    aliases = tuple(name for name in dict.fromkeys(profile.names) if name != service)
    known = {"service": service, "aliases": aliases, "owner": next(usable, None)}
    return alert.model_copy(update=known)
