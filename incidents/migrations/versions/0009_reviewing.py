"""Reviews, evaluations, and alerts that were marked as noise."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def _of_an_incident(table: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_incident_id")
    return sa.ForeignKeyConstraint(["incident_id"], ["incidents.id"], name=name, ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("incidents", sa.Column("noise_of", sa.Integer(), nullable=True))
    op.create_index("ix_incidents_alert_name", "incidents", ["alert_name", "service"])
    op.create_table(
        "reviews",
        sa.Column("incident_id", sa.Integer(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("review_due_at", sa.DateTime(), nullable=True),
        sa.Column("freeze_due_at", sa.DateTime(), nullable=True),
        _of_an_incident("reviews"),
        sa.PrimaryKeyConstraint("incident_id", name=op.f("pk_reviews")),
    )
    for work in ("review", "freeze"):
        is_due = sa.text(f"{work}_due_at IS NOT NULL")
        op.create_index(
            f"ix_reviews_{work}_due",
            "reviews",
            [f"{work}_due_at"],
            sqlite_where=is_due,
            postgresql_where=is_due,
        )
    op.create_table(
        "evaluations",
        sa.Column("incident_id", sa.Integer(), nullable=False),
        sa.Column("night", sa.Date(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        _of_an_incident("evaluations"),
        sa.PrimaryKeyConstraint("incident_id", "night", name=op.f("pk_evaluations")),
    )
    op.create_table(
        "setups",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_setups")),
    )
