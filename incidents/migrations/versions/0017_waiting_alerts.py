"""The second name by which an ending may mean a waiting alert."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("waiting_alerts", sa.Column("plain_identity", sa.Text(), nullable=True))
    op.create_index("ix_waiting_alerts_plain_identity", "waiting_alerts", ["plain_identity"])
