"""PostgreSQL's fixed queries."""

import os
import re
import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from integrations.databases import server
from integrations.databases.literals import POSTGRESQL, without_literals
from integrations.databases.server import Limit, Look, Rejected, Session, Unreached, Why, span
from integrations.databases.settings import DatabaseLogin
from integrations.protocol.databases import DatabaseFact

# Set for one query alone, since a pooler would pass a session's settings on to the apps.
_LIMITED = "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = '{seconds}s'; {query}"
_BEGAN = "concat(extract(epoch FROM backend_start), '/', extract(epoch FROM xact_start))"
# An account that may not see a session's type still sees its user and database.
_IS_CLIENT = "coalesce(backend_type = 'client backend', usename IS NOT NULL AND datid IS NOT NULL)"
# pg_blocking_pids briefly holds up the lock manager, so it is called for the longest waits only.
_SESSIONS = f"""
SELECT pid, usename, application_name, host(client_addr) AS host, datname, state, backend_type,
  extract(epoch FROM now() - CASE state WHEN 'active' THEN query_start ELSE state_change END)
    ::float8 AS seconds,
  extract(epoch FROM now() - xact_start)::float8 AS transaction_seconds,
  CASE WHEN state <> 'idle' THEN left(query, 1000) END AS statement,
  CASE wait_event_type WHEN 'Lock' THEN wait_event END AS waits_for,
  CASE WHEN wait_event_type = 'Lock'
    AND row_number() OVER (PARTITION BY wait_event_type ORDER BY query_start) <= 200
    THEN pg_blocking_pids(pid) END AS blocked_by,
  {_IS_CLIENT} AS is_client, {_BEGAN} AS began
FROM pg_stat_activity
WHERE pid <> pg_backend_pid() AND datid IS NOT NULL
  AND backend_type IS DISTINCT FROM 'parallel worker'
ORDER BY state = 'idle', xact_start LIMIT {server.MOST_SESSIONS}"""
_LIMIT = f"""
SELECT current_setting('max_connections')::int AS most,
  current_setting('superuser_reserved_connections')::int
    + coalesce(current_setting('reserved_connections', true)::int, 0) AS reserved,
  (SELECT count(*) FROM pg_stat_activity WHERE {_IS_CLIENT}) AS used"""
_OWN_LIMITS = f"""
SELECT rolname::text AS role, '' AS database, rolconnlimit AS most, count(*) AS used
FROM pg_stat_activity JOIN pg_roles ON pg_roles.oid = usesysid
WHERE rolconnlimit > 0 AND NOT rolsuper AND rolname <> current_user AND {_IS_CLIENT} GROUP BY 1, 3
UNION ALL
SELECT '', d.datname::text, datconnlimit, count(*)
FROM pg_stat_activity JOIN pg_database d ON d.oid = datid
WHERE datconnlimit > 0 AND {_IS_CLIENT} GROUP BY 2, 3"""
_STANDING = """
SELECT pg_has_role('pg_read_all_stats', 'USAGE') AS sees_all, pg_is_in_recovery() AS is_replica,
  pg_last_wal_receive_lsn() = pg_last_wal_replay_lsn() AS is_caught_up,
  extract(epoch FROM now() - pg_last_xact_replay_timestamp())::float8 AS behind,
  (SELECT status FROM pg_stat_wal_receiver) AS receiver,
  to_regclass('pg_stat_statements') IS NOT NULL AS has_statements"""
_REPLICAS = """
SELECT application_name, state, extract(epoch FROM replay_lag)::float8 AS behind
FROM pg_stat_replication ORDER BY replay_lag DESC NULLS LAST LIMIT 10"""
_IDLE_SLOTS = """
SELECT slot_name, pg_size_pretty(pg_wal_lsn_diff(pg_current_wal_lsn(), restart_lsn)) AS kept
FROM pg_replication_slots WHERE NOT active AND restart_lsn IS NOT NULL
ORDER BY restart_lsn LIMIT 5"""
_HEAVIEST = """
SELECT left(query, 1000) AS statement, calls, total_exec_time / 1000 AS seconds
FROM pg_stat_statements WHERE userid <> (SELECT oid FROM pg_roles WHERE rolname = current_user)
ORDER BY total_exec_time DESC LIMIT 5"""
_RIGHTS = """
SELECT rolsuper, rolcreaterole, rolcreatedb, rolreplication,
  ARRAY(SELECT rolname::text FROM pg_roles r WHERE rolname <> current_user
    AND pg_has_role(r.oid, 'MEMBER') ORDER BY 1) AS roles,
  (SELECT count(*) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND nspname !~ '^(pg_|information_schema$)'
    AND has_table_privilege(c.oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')) AS tables
FROM pg_roles WHERE rolname = current_user"""
_MAY_END = """
SELECT current_setting('is_superuser') = 'on' AS is_superuser,
  pg_has_role('pg_signal_backend', 'USAGE') AND pg_has_role('pg_read_all_stats', 'USAGE') AS may,
  EXISTS (SELECT FROM pg_roles WHERE rolname = %s AND rolsuper) AS is_protected"""
# One statement checks and ends, so that no other session can take the id in between.
_END = f"""
SELECT pg_terminate_backend(pid) AS is_ended FROM pg_stat_activity
WHERE pid = %s AND {_BEGAN} = %s"""

_STATES = {"active": server.ACTIVE, "fastpath function call": server.ACTIVE, "idle": server.IDLE}
_LOCKS = {"relation": "table", "transactionid": "row", "tuple": "row", "virtualxid": "transaction"}
# A failed connection has no error code. The first that fits counts, as each address is tried.
_REFUSALS: tuple[tuple[Why, str], ...] = (
    ("full", r"(sorry, too many clients|remaining connection slots|too many connections for da).*"),
    ("not ready", r"the database system is .*"),
    ("denied", r"(?<=FATAL: ).*|no password supplied"),
    ("closed", r"Connection refused"),
)


class PostgresClient:
    query = (
        "SELECT pid, usename, application_name, state, now() - xact_start AS open_for, "
        "pg_blocking_pids(pid) FROM pg_stat_activity"
    )

    def __init__(self, login: DatabaseLogin) -> None:
        self._seconds = login.timeout_seconds
        authorities = login.ca_file or ssl.get_default_verify_paths().cafile or "system"
        tls: dict[str, Any] = {"sslmode": "verify-full", "sslrootcert": str(authorities)}
        try:
            self._connection = psycopg.connect(
                host=login.host,
                port=login.port,
                user=login.user,
                password=login.secret or None,
                dbname=login.database or "postgres",
                application_name="midwatch",
                client_encoding="UTF8",
                connect_timeout=self._seconds,
                autocommit=True,
                cursor_factory=psycopg.ClientCursor,
                row_factory=namedtuple_row,
                **(tls if login.needs_tls else {}),
            )
        except psycopg.Error as error:
            said = ((why, re.search(pattern, str(error))) for why, pattern in _REFUSALS)
            known = (Unreached(why, match[0]) for why, match in said if match)
            raise next(known, Unreached("silent", error)) from None

    def close(self) -> None:
        self._connection.close()

    def _rows(self, query: str, *values: object) -> Sequence[Any]:
        # A frozen server keeps no time-out of its own, and the driver has none for a reply.
        is_cut = threading.Event()
        watch = threading.Timer(self._seconds + 1, self._cut, [is_cut])
        watch.start()
        try:
            limited = _LIMITED.format(seconds=self._seconds, query=query)
            cursor = self._connection.execute(limited.encode(), values or None)
            while cursor.nextset():
                pass
            return cursor.fetchall()
        except psycopg.Error as error:
            if is_cut.is_set():
                raise Unreached("silent", "timed out") from None
            if self._connection.closed:
                raise Unreached("lost", error) from None
            raise Rejected(error.diag.message_primary or type(error).__name__) from None
        finally:
            watch.cancel()

    def _cut(self, is_cut: threading.Event) -> None:
        is_cut.set()
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(self._connection.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    def limit(self) -> Limit:
        (row,) = self._rows(_LIMIT)
        setting = f"max_connections is {row.most}, with {row.reserved} reserved"
        return Limit(setting=setting, most=row.most - row.reserved, used=row.used)

    def sessions(self) -> Look:
        return Look(sessions=[_session(row) for row in self._rows(_SESSIONS)], limits=())

    def look(self) -> Look:
        look = self.sessions()
        own = (
            Limit(
                setting=f"its CONNECTION LIMIT is {row.most}",
                most=row.most,
                used=row.used,
                user=row.role,
                database=row.database,
            )
            for row in self._rows(_OWN_LIMITS)
        )
        look.limits = [self.limit(), *own]
        (standing,) = self._rows(_STANDING)
        if not standing.sees_all:
            look.unread.append("hides other users' sessions. Grant pg_read_all_stats")
        for topic, read in (("replication", self._replication), ("statements", self._heaviest)):
            try:
                lines = list(read(standing))
            except Rejected as error:
                lines = [f"Could not be read: {error}"]
            look.facts += [DatabaseFact(topic=topic, text=line) for line in lines]
        return look

    def _replication(self, standing: Any) -> Iterator[str]:
        if standing.is_replica:
            behind = span(0 if standing.is_caught_up else standing.behind or 0)
            receiver = standing.receiver or "not running"
            yield f"It is a replica, {behind} behind what it has received. Its receiver: {receiver}"
            return
        replicas = self._rows(_REPLICAS)
        yield f"It is a primary. Replicas connected: {len(replicas)}"
        for row in replicas:
            yield f"Replica {row.application_name} is {row.state}, {span(row.behind or 0)} behind"
        for row in self._rows(_IDLE_SLOTS):
            yield f"Nobody reads the slot {row.slot_name}, which keeps {row.kept} of WAL"

    def _heaviest(self, standing: Any) -> Iterator[str]:
        if not standing.has_statements:
            yield "Totals by statement need pg_stat_statements in the database that the url names"
            return
        for row in self._rows(_HEAVIEST):
            statement = server.one_line(without_literals(row.statement or "", POSTGRESQL), 200)
            yield f"{span(row.seconds)} in {row.calls:,} calls since the last reset: {statement}"

    def lacks(self) -> list[str]:
        return []

    def excess_rights(self, ends_sessions: bool = False) -> list[str]:
        (row,) = self._rows(_RIGHTS)
        if row.rolsuper:
            return ["do anything, as a superuser"]
        needed = {"pg_read_all_stats", "pg_use_reserved_connections"}
        needed |= {"pg_signal_backend"} if ends_sessions else set()
        held = {
            "create roles": row.rolcreaterole,
            "create databases": row.rolcreatedb,
            "replicate": row.rolreplication,
            f"read or change tables ({row.tables:,})": row.tables,
        }
        roles = [f"act as {role}" for role in row.roles if role not in needed]
        return [*(right for right, is_held in held.items() if is_held), *roles]

    def why_not_end(self, session: Session | None) -> str | None:
        (row,) = self._rows(_MAY_END, session.user if session else "")
        if row.is_superuser:
            return None
        if not row.may:
            return "it needs the roles pg_signal_backend and pg_read_all_stats"
        return "only a superuser may end a superuser's session" if row.is_protected else None

    def end(self, session: Session) -> bool:
        return any(row.is_ended for row in self._rows(_END, session.id, session.began))


def _session(row: Any) -> Session:
    return Session(
        id=row.pid,
        user=row.usename or "",
        application=row.application_name or ("" if row.is_client else row.backend_type or ""),
        host=row.host or "",
        database=row.datname or "",
        state=(
            server.IN_A_TRANSACTION
            if (row.state or "").startswith("idle in")
            else _STATES.get(row.state, "not shown")
        ),
        seconds=max(row.seconds or 0.0, 0.0),
        transaction_seconds=row.transaction_seconds,
        statement=without_literals(row.statement or "", POSTGRESQL),
        waits_for=_LOCKS.get(row.waits_for, row.waits_for or ""),
        blocked_by=tuple(row.blocked_by or ()),
        is_client=row.is_client,
        began=row.began,
    )
