"""The part of Block Kit that the workspace can draw, with Slack's limits. The rest is refused."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from bot.workspace.block_kit.elements import (
    Button,
    Checkboxes,
    Id,
    ImageElement,
    Overflow,
    Plain24,
    Plain150,
    Plain2000,
    RadioButtons,
    StaticSelect,
    Strict,
    Text,
    Text2000,
    TextInput,
    UsersSelect,
    require_distinct,
)
from bot.workspace.records import Json, Message, Refusal
from bot.workspace.state import State, new_id

BROKEN_IMAGE = "[broken image: its file is not shared here]"
MAX_BLOCKS_CHARACTERS = 13_000
MAX_VIEW_BYTES = 250_000
BY_TYPE = Field(discriminator="type")
Picker = StaticSelect | UsersSelect | RadioButtons | Checkboxes
Control = Button | Overflow | Picker


class Block(Strict):
    block_id: Id = ""


class Header(Block):
    type: Literal["header"]
    text: Plain150


class Divider(Block):
    type: Literal["divider"]


class Image(Block, ImageElement):
    title: Plain2000 | None = None


class Section(Block):
    type: Literal["section"]
    text: Text | None = None
    fields: list[Text2000] = Field([], min_length=1, max_length=10)
    accessory: Annotated[Control | ImageElement, BY_TYPE] | None = None
    expand: bool = False

    @model_validator(mode="after")
    def says_something(self) -> Self:
        if not self.text and not self.fields:
            raise ValueError("a section needs text or fields")
        return self


class Context(Block):
    type: Literal["context"]
    elements: list[Annotated[Text | ImageElement, BY_TYPE]] = Field(min_length=1, max_length=10)


class Actions(Block):
    type: Literal["actions"]
    elements: list[Annotated[Control, BY_TYPE]] = Field(min_length=1, max_length=25)

    @model_validator(mode="after")
    def action_ids_differ(self) -> Self:
        require_distinct("action_id", [element.action_id for element in self.elements])
        return self


class Input(Block):
    type: Literal["input"]
    label: Plain2000
    element: Annotated[TextInput | Picker, BY_TYPE]
    hint: Plain2000 | None = None
    optional: bool = False


AnyBlock = Annotated[Header | Section | Context | Divider | Actions | Image | Input, BY_TYPE]


class Surface(Strict):
    blocks: list[AnyBlock] = Field(max_length=50)

    @model_validator(mode="after")
    def block_ids_differ(self) -> Self:
        require_distinct("block_id", [block.block_id for block in self.blocks])
        return self


class ViewSurface(Surface):
    blocks: list[AnyBlock] = Field(max_length=100)
    private_metadata: str = Field("", max_length=3000)
    callback_id: str = Field("", max_length=255)
    external_id: str = Field("", max_length=255)


class Home(ViewSurface):
    type: Literal["home"]


class Modal(ViewSurface):
    type: Literal["modal"]
    title: Plain24
    submit: Plain24 | None = None
    close: Plain24 | None = None
    clear_on_close: bool = False
    notify_on_close: bool = False

    @model_validator(mode="after")
    def inputs_can_be_submitted(self) -> Self:
        if not self.submit and any(isinstance(block, Input) for block in self.blocks):
            raise ValueError("a modal with an input block needs submit")
        return self


def walk(node: Any) -> Iterator[Json]:
    """Every object within these blocks."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def accept_blocks(state: State, blocks: Any) -> list[Json]:
    """A message's blocks as Slack would store them, or a refusal."""
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    _check(state, Surface, {"blocks": blocks}, "invalid_blocks")
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > MAX_BLOCKS_CHARACTERS:
        raise Refusal("msg_blocks_too_long")
    return _with_ids(blocks)


def as_drawn(state: State, message: Message) -> list[Json]:
    """With a placeholder for each image that its readers may not open."""
    if not (broken := state.broken_images(message)):
        return message.blocks
    placeholder = {"type": "context", "elements": [{"type": "plain_text", "text": BROKEN_IMAGE}]}
    return [
        placeholder if any(it.get("id") in broken for it in walk(block)) else block
        for block in message.blocks
    ]


def accept_view(state: State, view: Any, kind: str) -> Json:
    _check(state, Home if kind == "home" else Modal, view, "invalid_arguments")
    if len(json.dumps(view, ensure_ascii=False).encode()) > MAX_VIEW_BYTES:
        raise Refusal("view_too_large")
    blanks = dict.fromkeys(("callback_id", "private_metadata", "external_id"), "")
    return {**blanks, **view, "blocks": _with_ids(view["blocks"])}


def _check(state: State, shape: type[Surface], content: Any, error: str) -> None:
    try:
        shape.model_validate(content)
    except ValidationError as invalid:
        reasons = [
            f"{each['msg']} [at /{'/'.join(map(str, each['loc']))}]" for each in invalid.errors()
        ]
        raise Refusal(error, *reasons[:10]) from None
    for node in walk(content):
        if cited := node.get("slack_file"):
            file = state.files.get(cited["id"])
            if not (file and file.is_ready and file.is_image):
                raise Refusal(error, f"invalid slack file [at slack_file {cited['id']}]")


def _with_ids(blocks: list[Json]) -> list[Json]:
    stored: list[Json] = json.loads(json.dumps(blocks))
    seen: Counter[str] = Counter()
    for block in stored:
        # From its content, so that a press still counts if an edit has changed only other blocks.
        seen[mark := hashlib.sha256(json.dumps(block).encode()).hexdigest()[:10]] += 1
        block.setdefault("block_id", f"b{mark}{seen[mark]}")
    for node in list(walk(stored)):
        if "options" in node or node.get("type") in ("button", "users_select", "plain_text_input"):
            node.setdefault("action_id", new_id("a"))
    return stored
