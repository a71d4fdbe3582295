from dataclasses import replace

import pytest

from integrations.github.issues import IssueSettings
from integrations.slack_directory import Directory
from investigations.offload import in_thread
from investigations.settings import EngineSettings
from response.desk import Desk
from response.review import reviewing
from tests.handlers.commands.conftest import (  # noqa: F401
    database_url,
    migrated,
    shift,
    slack,
    start,
)
from tests.handlers.commands.phone import Phone
from tests.servers.github import TOKEN, github


def desk_of(database, model=None, sources=()):
    return Desk(database, sources, EngineSettings(), in_thread, "UTC", model)


async def reviewed(shift, model=None):  # noqa: F811
    directory = Directory(shift.courier._slack)
    await reviewing.review_what_is_due(desk_of(shift.database, model), directory, shift.slack.url)
    await shift.settle()


def saying(shift, words, channel=None):  # noqa: F811
    [found] = [each for each in shift.posted(channel) if words in shift.read(each)]
    return found


@pytest.fixture
def phone(shift):  # noqa: F811
    return Phone(shift)


@pytest.fixture
def hub(tmp_path, shift):  # noqa: F811
    with github(tmp_path) as server:
        server.shop = server.repository("acme/shop")
        logins = {"UPAY": "developer", shift.slack.user_id: "has-left"}
        shift.courier._issues = IssueSettings(
            url=server.url, bearer_token=TOKEN, repository="acme/shop", logins=logins
        )
        shift.showing = replace(shift.showing, files_issues=True)
        yield server
