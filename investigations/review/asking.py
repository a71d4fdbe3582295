"""One question to the cheap model about an incident that is over."""

from collections.abc import Iterable
from importlib.resources import files

from integrations.model import Model
from integrations.model.conversation import Answer
from investigations.agents import briefing


async def ask(model: Model, prompt: str, form: type[Answer], **parts: Iterable[str]) -> Answer:
    """`prompt` names a file in prompts/, and the call in the ledger. Raises ModelError."""
    system = (files("investigations.review") / "prompts" / f"{prompt}.txt").read_text("utf-8")
    conversation = model.loop(f"review {prompt}").conversation("cheap", system, form)
    sections = (
        briefing.data(name, (" ".join(line.split()) for line in lines))
        for name, lines in parts.items()
    )
    return await conversation.ask(briefing.joined(*sections), turns=1)
