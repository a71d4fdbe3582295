"""What stands around every live source, once, shared by all incidents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from integrations.protocol.source import Source
from integrations.safeguards.breaker import Breaker
from integrations.safeguards.limits import Limiter, SourceLimits
from integrations.safeguards.scrubbing import scrubbed
from integrations.safeguards.sharing import Sharing
from integrations.shares import Shares

__all__ = ["SourceLimits", "safeguarded"]


def safeguarded(
    source: Source,
    limits: SourceLimits,
    redact: Sequence[re.Pattern[str]] = (),
    shares: Shares | None = None,
) -> Source:
    # From the source outwards. The breaker is inside the queue, so that it stops what waits there.
    limiter = Limiter(source.name, limits, shares or Shares())
    for wrapper in (
        limiter.bound,
        partial(scrubbed, redact),
        Breaker(),
        limiter.take_turns,
        Sharing(),
    ):
        source = source.wrapped(wrapper)
    return replace(source, usage=limiter.usage)
