"""The SDK's clients. Import this off the event loop."""

import json
import logging
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import anthropic
from pydantic import BaseModel, NonNegativeInt

from integrations.model import features
from integrations.model.content import Json
from integrations.model.errors import ModelError
from integrations.model.exchange import ModelReply
from integrations.model.features import Feature
from integrations.model.prices import Usage, is_claude
from integrations.model.replies import INVALID
from integrations.model.sdk_errors import as_model_error
from integrations.model.settings import Access, ModelSettings

SdkClient = (
    anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
)

_API = "https://api.anthropic.com"
_FIELDS_USED: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
}
# Anthropic's, Bedrock's and Vertex's. A capital tells them from other servers' hexadecimal ones.
_CLAUDES_ID = re.compile(r"(?:msg|toolu)_(?:bdrk_|vrtx_)?01(?=.*[A-Z])[A-Za-z0-9]{22}")

log = logging.getLogger(__name__)


class Client:
    def __init__(self, settings: ModelSettings, access: Access) -> None:
        self._settings = settings
        self._key = access.api_key
        try:
            self._sdk = _sdk_client(settings, access)
        except Exception as error:  # each cloud's library has errors of its own
            raise ModelError("credentials", "the model isn't set up", str(error)) from None
        self._messages = self._sdk.messages.with_raw_response
        self._refused: dict[tuple[str, str], set[Feature]] = defaultdict(set)
        self._billed_after_all: ModelError | None = None

    async def send(self, body: Json, may_use_tools: bool) -> ModelReply:
        """A feature that the server refuses is left out, now and from then on."""
        model = body["model"]
        is_free = self._settings.price_of(model).is_zero
        if is_free and self._billed_after_all:
            raise self._billed_after_all
        # By schema, since one may be too large where the others are not.
        refused = self._refused[model, json.dumps(body["output_config"]["format"])]
        while True:
            lacking = self._lacking(is_free) | refused
            try:
                content, headers = await self._post(
                    features.request_of(body, lacking, may_use_tools)
                )
                break
            except ModelError as error:
                named = features.refused_in(error.detail) - lacking
                # Later in a conversation, a change would void the thinking so far.
                if error.kind != "rejected" or not named or len(body["messages"]) > 1:
                    raise
                log.warning("%s goes without %s. %s", model, " or ".join(named), error.detail)
                refused |= named
        try:
            message = _Message.model_validate_json(content)
            reply = _reply(message)
        except ValueError:
            mend = "It was not a Messages reply. Check the base URL."
            raise ModelError("invalid", INVALID, mend, maybe_billed=True) from None
        if is_free and _is_from_claude(message, headers):
            mend = f"{model} is answered by Claude. Give it that price in model.prices."
            self._billed_after_all = ModelError("budget", "the model's price is wrong", mend)
            raise self._billed_after_all
        return reply

    def _lacking(self, is_free: bool) -> set[Feature]:
        """A team's own server may ignore what it lacks, so it is sent nothing that it might."""
        lacking = set(features.EVERY_FEATURE) if is_free else set()
        if self._settings.enforces_schemas(is_free):
            return lacking - {"structured outputs"}
        return lacking | {"structured outputs"}

    async def _post(self, request: Json) -> tuple[bytes, Mapping[str, str]]:
        try:
            response = await self._messages.create(**request)
            return await response.read(), response.headers
        except Exception as error:
            raise as_model_error(error, self._settings, request["model"], self._key) from None

    async def close(self) -> None:
        await self._sdk.close()


def _sdk_client(settings: ModelSettings, access: Access) -> SdkClient:
    # The SDK's own retries would be unbudgeted, and obey a Retry-After of any length.
    options: dict[str, Any] = {
        "max_retries": 0,
        "timeout": anthropic.Timeout(settings.timeout.total_seconds() + 1, connect=5),
        # A redirect would take the evidence to a host that nobody chose.
        "http_client": anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
    }
    match settings.provider:
        case "anthropic":
            key = access.api_key or "none"  # or the SDK would look for other credentials
            if not (key.isascii() and key.isprintable()):
                raise ValueError("ANTHROPIC_API_KEY holds a character that no key has.")
            # The SDK would take an empty variable for the address.
            url = access.base_url or os.environ.get("ANTHROPIC_BASE_URL", "").strip() or _API
            if not url.startswith(("http://", "https://")):
                raise ValueError("ANTHROPIC_BASE_URL must begin with https:// or http://.")
            if settings.has_a_free_model and url.rstrip("/") == _API:
                raise ValueError("A model with a price of zero needs ANTHROPIC_BASE_URL.")
            if access.workspace_id:
                if not (access.workspace_id.isascii() and access.workspace_id.isidentifier()):
                    raise ValueError("ANTHROPIC_WORKSPACE_ID must be an id, such as wrkspc_01A.")
                options["default_headers"] = {"anthropic-workspace-id": access.workspace_id}
            return anthropic.AsyncAnthropic(api_key=key, base_url=url, **options)
        case "bedrock":
            return anthropic.AsyncAnthropicBedrock(aws_region=settings.region, **options)
        case "vertex":
            assert settings.region and settings.project
            return anthropic.AsyncAnthropicVertex(
                region=settings.region, project_id=settings.project, **options
            )


class _Counts(BaseModel):
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None


class _Message(BaseModel):
    """The SDK doesn't validate replies, and a proxy may send anything."""

    content: list[Json]
    stop_reason: str | None
    id: Any = None
    model: str | None = None
    usage: _Counts | None = None


def _is_from_claude(message: _Message, headers: Mapping[str, str]) -> bool:
    """A gateway may put its alias in place of the model's name, but seldom hides all the rest."""
    ids = (message.id, *(block.get("id") for block in message.content))
    names = (message.model or "", *(text for name, text in headers.items() if "model" in name))
    return (
        any(map(is_claude, names))
        or any(_CLAUDES_ID.fullmatch(str(each)) for each in ids)
        or any("anthropic-ratelimit-" in name for name in headers)
    )


def _reply(message: _Message) -> ModelReply:
    for block in message.content:
        fields = _FIELDS_USED.get(str(block.get("type")), {})
        if not all(isinstance(block.get(name), kind) for name, kind in fields.items()):
            raise ValueError("a block lacks a field")
    counts = message.usage or _Counts()
    usage = Usage(
        input_tokens=counts.input_tokens,
        cache_write_tokens=counts.cache_creation_input_tokens or 0,
        cache_read_tokens=counts.cache_read_input_tokens or 0,
        output_tokens=counts.output_tokens,
    )
    return ModelReply(content=message.content, stop_reason=message.stop_reason, usage=usage)
