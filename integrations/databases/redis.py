"""Redis's fixed commands. None of them names a key, and no key or value is kept from a reply."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import redis

from incidents.values.units import Unit, format_value
from integrations.databases import server
from integrations.databases.server import Limit, Look, Rejected, Session, Unreached, Why, span
from integrations.databases.settings import DatabaseLogin
from integrations.protocol.databases import DatabaseFact, DatabaseFault

FULL = 0.97  # of maxmemory
LATELY = 120  # seconds
STALLED = 0.1  # the share of that time which slow commands must take to be a fault
_MOST_CLIENTS = 20_000  # listing more would itself hold the server up
_TRIED = {
    "read keys": ("GET", "key"),
    "change keys": ("SET", "key", "value"),
    "delete everything": ("FLUSHALL",),
    "change the configuration": ("CONFIG", "SET", "maxmemory", "0"),
}

Info = dict[str, str]


@dataclass(frozen=True)
class _Slow:
    command: str
    client: str
    seconds: float
    age: float


class RedisClient:
    query = "INFO; CLIENT LIST; SLOWLOG GET 128"

    def __init__(self, login: DatabaseLogin) -> None:
        self._user = login.user or "default"
        options: dict[str, Any] = {
            "host": login.host,
            "port": login.port,
            "username": login.user or None,
            "password": login.secret or None,
            "socket_timeout": login.timeout_seconds,
            "socket_connect_timeout": login.timeout_seconds,
            "decode_responses": True,
            "encoding_errors": "replace",
            "protocol": 2,
            "driver_info": None,  # it would send a command that the least grant forbids
        }
        if login.needs_tls:
            options |= {"ssl_ca_certs": login.ca_file, "ssl_check_hostname": True}
        kind: Any = redis.SSLConnection if login.needs_tls else redis.Connection
        self._connection = kind(**options)

    def close(self) -> None:
        self._connection.disconnect()

    def _ask(self, *words: str) -> Any:
        try:
            self._connection.send_command(*words)
            return self._connection.read_response()
        except redis.RedisError as error:
            if why := _why(error):
                raise Unreached(why, error) from None
            raise Rejected(str(error)) from None

    def _info(self, *sections: str) -> Info:
        pairs = (line.partition(":") for line in self._ask("INFO", *sections).splitlines())
        return {name: value for name, _, value in pairs if value}

    def limit(self) -> Limit:
        return _limit(self._info("clients"))

    def look(self) -> Look:
        info = self._info()
        if info.get("loading") == "1":
            raise Unreached("not ready", "it is loading its data into memory")
        look = Look(sessions=(), limits=[_limit(info)], faults=list(_faults(info)))
        look.facts += [DatabaseFact(topic="memory", text=line) for line in _memory(info)]
        look.facts.append(DatabaseFact(topic="replication", text=_replication(info)))
        try:
            if look.limits[0].used <= _MOST_CLIENTS:
                clients = map(_fields, self._ask("CLIENT", "LIST").splitlines())
                look.sessions = [_session(it) for it in clients if it.get("cmd") != "client|list"]
        except Rejected:
            look.unread.append("hides its clients. Grant +client|list")
        try:
            now = int(info.get("server_time_usec", 0)) / 1e6 or time.time()  # told from 6.2 on
            slow = [_slow(entry, now) for entry in self._ask("SLOWLOG", "GET", "128")]
        except Rejected:
            look.unread.append("hides its slow log. Grant +slowlog|get")
        else:
            look.facts += [DatabaseFact(topic="statements", text=it) for it in _slow_log(slow)]
            look.faults += _stalls(slow)
        return look

    def lacks(self) -> list[str]:
        return []

    def excess_rights(self, ends_sessions: bool = False) -> list[str]:
        try:
            # DRYRUN only says whether the command would be allowed.
            asked = {it: self._ask("ACL", "DRYRUN", self._user, *_TRIED[it]) for it in _TRIED}
        except Rejected:
            return ["have other rights, which only Redis 7 with +acl|dryrun can show"]
        return [right for right, reply in asked.items() if reply == "OK"]


def _why(error: redis.RedisError) -> Why | None:
    said = str(error)
    if "max number of clients" in said:
        return "full"
    if isinstance(error, redis.BusyLoadingError) or said.startswith("BUSY "):
        return "not ready"
    if isinstance(error, redis.AuthenticationError) or said.startswith("DENIED "):
        return "denied"
    if isinstance(error, redis.ResponseError):
        return None
    if isinstance(error, redis.TimeoutError):
        return "silent"
    return "closed" if isinstance(error.__context__, ConnectionRefusedError) else "lost"


def _limit(info: Info) -> Limit:
    most, used = int(info.get("maxclients", 0)), int(info.get("connected_clients", 0))
    return Limit(setting=f"maxclients is {most:,}", most=most, used=used)


def _fields(line: str) -> Info:
    return {name: value for name, _, value in (each.partition("=") for each in line.split())}


def _session(client: Info) -> Session:
    idle = float(client.get("idle", 0))
    return Session(
        id=int(client.get("id", 0)),
        user=client.get("user", ""),
        application=client.get("name", ""),
        host=client.get("addr", "").rpartition(":")[0],
        state=server.IDLE if idle else server.ACTIVE,
        seconds=idle,
    )


def _size(info: Info, name: str) -> str:
    return format_value(int(info.get(name, 0)), Unit.BYTES)


def _keys(info: Info) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, text in info.items():
        if name.startswith("db") and name[2:].isdigit():
            fields = _fields(text.replace(",", " "))
            counts.update({part: int(fields.get(part, 0)) for part in ("keys", "expires")})
    return counts


def _memory(info: Info) -> Iterator[str]:
    has_limit, keys = int(info.get("maxmemory", 0)), _keys(info)
    limit = f"of its maxmemory of {_size(info, 'maxmemory')}" if has_limit else "with no maxmemory"
    yield f"It uses {_size(info, 'used_memory')} {limit}, under {info.get('maxmemory_policy')}"
    yield f"It holds {keys['keys']:,} keys, of which {keys['expires']:,} expire"
    evicted, uptime = int(info.get("evicted_keys", 0)), int(info.get("uptime_in_seconds", 0))
    yield f"It has evicted {evicted:,} keys since it started, {span(uptime)} ago"
    if "err" in (info.get("rdb_last_bgsave_status"), info.get("aof_last_write_status")):
        yield "Its last save to disk failed"


def _replication(info: Info) -> str:
    if info.get("role") == "master":
        return f"It is a primary. Replicas connected: {info.get('connected_slaves')}"
    link = info.get("master_link_status")
    return f"It is a replica of {info.get('master_host')}, and the link is {link}"


def _faults(info: Info) -> Iterator[DatabaseFault]:
    most, policy = int(info.get("maxmemory", 0)), info.get("maxmemory_policy", "")
    used = int(info.get("used_memory", 0)) - int(info.get("mem_not_counted_for_evict", 0))
    keys = _keys(info)
    # A cache that can evict is meant to be full.
    is_stuck = policy == "noeviction" or (policy.startswith("volatile") and not keys["expires"])
    if most and used >= FULL * most and is_stuck and info.get("role") == "master":
        yield DatabaseFault(
            mode="out of memory",
            cause=f"is out of memory at its maxmemory of {_size(info, 'maxmemory')}, "
            "and refuses writes",
            evidence=f"It uses {_size(info, 'used_memory')} for {keys['keys']:,} keys, of which "
            f"{keys['expires']:,} expire. Under its policy, {policy}, it can evict none",
            next_check="Find what grew, with redis-cli --bigkeys.",
            remedy="Raise maxmemory if the host has room, or delete the keys that grew.",
            avoid="Don't flush it, or turn eviction on, if it holds queues or sessions.",
            trouble="memory",
        )


def _slow(entry: Sequence[Any], now: float) -> _Slow:
    """All that follows the command's name may be a key, a value or a password."""
    _, at, microseconds, words, *client = entry
    address, name = (*client, "", "")[:2]
    command = words[0].upper() if words and len(words[0]) <= 30 else "a command"
    who = server.one_line(name, 40) or address.rpartition(":")[0] or "a client"
    return _Slow(command, who, microseconds / 1e6, max(now - at, 0))


def _by_sender(slow: Sequence[_Slow]) -> list[list[_Slow]]:
    groups: dict[tuple[str, str], list[_Slow]] = {}
    for each in slow:
        groups.setdefault((each.command, each.client), []).append(each)
    return sorted(groups.values(), key=lambda group: -sum(each.seconds for each in group))


def _told(group: Sequence[_Slow]) -> str:
    longest, last = max(it.seconds for it in group), min(it.age for it in group)
    return (
        f"{group[0].command} from {group[0].client} is in the slow log {len(group)} "
        f"time{'s' * (len(group) > 1)}, taking up to {span(longest)}, last {span(last)} ago"
    )


def _slow_log(slow: Sequence[_Slow]) -> list[str]:
    return [_told(group) for group in _by_sender(slow)[:5]] or ["The slow log is empty"]


def _stalls(slow: Sequence[_Slow]) -> Iterator[DatabaseFault]:
    recent = [each for each in slow if each.age <= LATELY]
    # A log that is all recent has dropped older entries, so it covers less time.
    covered = max(it.age for it in recent) + 1 if len(recent) >= 128 else LATELY
    if sum(each.seconds for each in recent) >= STALLED * covered:
        worst = _by_sender(recent)[0]
        yield DatabaseFault(
            mode="running slow commands",
            cause=f"is held up by slow {worst[0].command} commands from {worst[0].client}",
            evidence=_told(worst),
            next_check="Read SLOWLOG GET for the keys that they touch.",
            remedy="Stop the client that sends them.",
            trouble="latency",
            effect="strain",
            certainty=0.8,
        )
