"""Every subcommand of `/midwatch`, in the order that help shows them."""

from handlers.slack import (
    acting,
    asking,
    declaring,
    heads_ups,
    looking,
    looking_back,
    pausing,
    regrouping,
    remembering,
    steering,
    updates,
)
from handlers.slack.calls import Subcommand

SUBCOMMANDS: tuple[Subcommand, ...] = (
    declaring.DECLARE,
    looking.LIST,
    looking.STATUS,
    looking.EVIDENCE,
    looking.DASHBOARD,
    asking.ASK,
    asking.INVESTIGATE,
    steering.LEAD,
    steering.SEVERITY,
    updates.SUBCOMMAND,
    steering.MITIGATED,
    steering.RESOLVE,
    steering.REOPEN,
    regrouping.MERGE,
    regrouping.SPLIT,
    steering.MUTE,
    steering.UNMUTE,
    heads_ups.WHY,
    *looking_back.SUBCOMMANDS,
    *remembering.SUBCOMMANDS,
    acting.ACT,
    pausing.PAUSE,
    pausing.RESUME,
)
