"""The official MCP and A2A clients, as another agent uses them."""

from contextlib import asynccontextmanager

import httpx
import httpx2
from a2a import helpers, types
from a2a.client import ClientConfig, create_client
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def mcp_client(url, token):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        yield client


async def a2a_task(url, token, said):
    """Its last state, what it said on the way, and its result."""
    part = helpers.new_text_part(said) if isinstance(said, str) else helpers.new_data_part(said)
    message = helpers.new_message([part], role=types.Role.ROLE_USER)
    state, progress, result = None, [], None
    async with httpx.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http:
        client = await create_client(url, ClientConfig(httpx_client=http))
        async for event in client.send_message(types.SendMessageRequest(message=message)):
            if event.HasField("status_update"):
                state = types.TaskState.Name(event.status_update.status.state).removeprefix(
                    "TASK_STATE_"
                )
                progress.append(helpers.get_message_text(event.status_update.status.message))
            if event.HasField("artifact_update"):
                [result] = helpers.get_data_parts(event.artifact_update.artifact.parts)
    return state, list(filter(None, progress)), result
