"""Several workers, storms, and messages that go stale."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column(
        "incidents", sa.Column("is_storm", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_incidents_opened_at", "incidents", ["opened_at"])
    op.add_column("outbox", sa.Column("put_at", sa.DateTime(), nullable=True))
    op.add_column("alerts", sa.Column("severity", sa.Text(), nullable=False, server_default="SEV3"))
    op.create_index("ix_alerts_subject", "alerts", ["incident_id", "subject"])
    alerts = sa.table("alerts", sa.column("severity"), sa.column("record", sa.JSON()))
    severity = sa.func.coalesce(alerts.c.record["severity"].as_string(), "SEV3")
    op.execute(alerts.update().values(severity=severity))
    op.create_table(
        "workers",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_workers")),
    )
    op.create_table(
        "tallies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tallies")),
    )
    op.create_index("ix_tallies_key", "tallies", ["key", "at"])
    op.create_table(
        "waiting_alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_waiting_alerts")),
    )
    op.create_index("ix_waiting_alerts_identity", "waiting_alerts", ["identity"])
    op.create_index("ix_waiting_alerts_severity", "waiting_alerts", ["severity", "id"])
