"""Against a strict local GitHub, over real git repositories."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from incidents.values.scope import Scope
from incidents.values.window import Window
from integrations.github import deployments
from integrations.github.source import GitHubSettings
from integrations.protocol.code import CompareVersions, ListRepositories
from integrations.protocol.questions import ListChanges
from integrations.protocol.source import SourceError
from tests.servers.github import Refusal, github

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
HOUR = Window.ending(NOW, timedelta(hours=1))
CART = {"services": {"cart": "acme/shop"}}


def ago(minutes):
    return NOW - timedelta(minutes=minutes)


@pytest.fixture
def hub(tmp_path):
    with github(tmp_path) as server:
        yield server


@pytest.fixture
def shop(hub):
    shop = hub.repository("acme/shop")
    shop.commit("Start", {"cart/mapper.py": "a\nb\nc\n"}, tag="v1.0", at=ago(900))
    shop.commit("Map wallets\n\nWhy.", {"cart/mapper.py": "a\nB\nc\n"}, pull=412, at=ago(800))
    shop.commit("Reword mail", {"mail/text.md": "hello\n"}, tag="v1.1", at=ago(700))
    return shop


def versions(previous="v1.0", version="v1.1", **fields):
    return CompareVersions(
        window=HOUR, service="cart", version=version, previous_version=previous, **fields
    )


async def ask(hub, question, settings=CART):
    async with GitHubSettings(**hub.settings(**settings)).open("github") as source:
        return await source.ask(question)


async def test_a_comparison_has_commits_pull_requests_and_edited_lines(hub, shop):
    answer = await ask(hub, versions(trace="cart/mapper.py"))
    (found,) = answer.records
    assert [commit.title for commit in found.commits] == ["Map wallets", "Reword mail"]
    assert found.commits[0].pull_request.url == f"{hub.web}/acme/shop/pull/412"
    mapper = found.files[0]
    assert (mapper.path, mapper.lines) == ("cart/mapper.py", ((2, 2),))
    assert mapper.commits == (found.commits[0].id,)
    assert answer.link == f"{hub.web}/acme/shop/compare/v1.0...v1.1"
    assert (found.at, answer.partial) == (ago(700), False)


@pytest.mark.parametrize(
    "form", ["{sha}", "{short}", "sha-{short}", "main-{short}-1718000000", "9.9-g{short}", "{bare}"]
)
async def test_an_image_tag_leads_to_its_commit(hub, shop, form):
    def image_tag(tag):
        return form.format(sha=shop.resolve(tag), short=shop.resolve(tag)[:7], bare=tag[1:])

    (found,) = (await ask(hub, versions(image_tag("v1.0"), image_tag("v1.1")))).records
    assert found.commit_count == 2


async def test_a_rollback_lists_what_it_undoes(hub, shop):
    (found,) = (await ask(hub, versions("v1.1", "v1.0"))).records
    assert (found.undone, found.commit_count) == (True, 2)


async def test_a_service_in_a_shared_repository_has_its_own_tags_and_folder(hub, shop):
    for tag in ("1.0", "1.1"):
        shop.git("tag", f"cart/r{tag}", f"v{tag}")
    code = {"repository": "acme/shop", "path": "./cart/", "tag": "cart/{version}"}
    (found,) = (await ask(hub, versions("r1.0", "r1.1"), {"services": {"cart": code}})).records
    assert [file.path for file in found.files] == ["cart/mapper.py"]
    assert [commit.title for commit in found.commits] == ["Map wallets"]


@pytest.mark.parametrize(("count", "kept"), [(260, 260), (610, 410)])
async def test_a_long_release_is_paged_and_keeps_its_newest_commits(hub, shop, count, kept):
    who = f"committer developer <developer@example.com> {int(ago(600).timestamp())} +0000"
    stream = f"reset refs/heads/long\nfrom {shop.resolve('v1.1')}\n" + "".join(
        f"commit refs/heads/long\n{who}\ndata 4\n{number:04}\n" for number in range(count)
    )
    shop.git("fast-import", "--quiet", stdin=stream)
    shop.git("tag", "v2.0", "long")
    answer = await ask(hub, versions("v1.1", "v2.0"))
    (found,) = answer.records
    assert (found.commit_count, len(found.commits), answer.partial) == (count, kept, kept < count)
    assert found.commits[-1].title == f"{count - 1:04}"


async def test_unknown_versions_are_an_empty_answer_and_a_hidden_repository_is_not(hub, shop):
    assert not (await ask(hub, versions("v7", "v8"))).records
    hidden = {"services": {"cart": "acme/hidden"}}
    for question in (versions(), ListChanges(window=HOUR), ListRepositories(window=HOUR)):
        with pytest.raises(SourceError, match="can't see acme/hidden"):
            await ask(hub, question, hidden)


@pytest.mark.parametrize("version", ["main", "latest", "../../user1", "fork:v1", "v1?a=1", "v1#"])
async def test_a_version_that_is_no_fixed_name_is_never_sent(hub, shop, version):
    assert not (await ask(hub, versions(version=version))).records
    assert hub.requests == []


async def test_data_only_picks_among_the_repositories_that_settings_allow(hub, shop):
    allowed = {"repositories": ["acme/*"]}
    for hint in ("other/shop", "acme/../other", "acme/..", "acme/shop/issues", "acme/shop?a"):
        assert not (await ask(hub, versions(repository=f"{hub.web}/{hint}"), allowed)).records
    await ask(hub, versions(repository="https://git.example/acme/shop"), allowed)
    assert hub.requests == []
    for hint in (f"{hub.web}/Acme/Shop/", "git@127.0.0.1:acme/shop.git"):
        assert (await ask(hub, versions(repository=hint), allowed)).records


async def test_a_token_that_may_not_read_pull_requests_still_gives_commits(hub, shop):
    hub.forbidden = {"pulls"}
    (found,) = (await ask(hub, versions())).records
    assert [commit.pull_request for commit in found.commits] == [None, None]


async def test_a_deployment_replaces_the_last_one_that_worked(hub, shop):
    assert (await ask(hub, ListChanges(window=HOUR))).records == []
    shop.deploy("v1.0", ago(500), [("success", ago(499)), ("inactive", ago(5))], "prod-eu")
    shop.deploy("v1.1", ago(400), [("failure", ago(399))], "prod-eu")
    later = [("waiting", ago(70)), ("in_progress", ago(10)), ("success", ago(-1))]
    shop.deploy("main", ago(70), later, "prod-eu")
    for _ in range(110):
        shop.deploy("v1.1", ago(8), [("success", ago(8))], "Preview")
    shop.deploy("v1.1", ago(2), [("queued", ago(2))], "prod-eu")
    answer = await ask(hub, ListChanges(window=HOUR))
    (change,) = answer.records
    assert (change.version, change.previous_version) == (shop.resolve("main")[:7], "v1.0")
    assert (change.at, change.summary) == (ago(10), "the deployment to prod-eu is under way")
    assert (change.previous_commit, answer.partial) == (shop.resolve("v1.0"), False)
    assert (await ask(hub, ListChanges(window=HOUR, scope=Scope(environment="preview")))).partial


async def test_a_later_wave_pays_only_for_what_has_changed(hub, shop, monkeypatch):
    monkeypatch.setattr(deployments, "_KEEP", 0)
    for minutes in (500, 400):
        shop.deploy("v1.0", ago(minutes), [("success", ago(minutes))])
    async with GitHubSettings(**hub.settings(**CART)).open("github") as source:

        async def wave():
            await asyncio.sleep(0.01)  # the timers that drop the last replies are due before this
            return [it.version for it in (await source.ask(ListChanges(window=HOUR))).records]

        assert (await wave(), await wave()) == ([], [])
        assert (len(hub.requests), hub.billed) == (4, 2)
        shop.deploy("v1.1", ago(5), [("success", ago(4))])
        assert await wave() == ["v1.1"]


async def test_in_a_shared_repository_a_deployment_counts_for_the_service_it_names(hub, shop):
    done = [("success", ago(4))]
    shop.deploy("v1.1", ago(9), done)
    shop.deploy("v1.1", ago(8), done, payload={"service": "mail"})
    shop.deploy("v1.1", ago(7), done, task="deploy:cart")
    services = {"cart": "acme/shop", "mail": "acme/shop", "db": "acme/hidden"}
    answer = await ask(hub, ListChanges(window=HOUR), {"services": services})
    assert ([each.service for each in answer.records], answer.partial) == (["mail", "cart"], True)


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (403, {"retry-after": 30}, "", "30 s"),
        (429, {"x-ratelimit-remaining": 0}, "", "1[01] minutes"),
        (403, {"x-ratelimit-remaining": 0}, "", "1[01] minutes"),
        (403, {"x-ratelimit-remaining": 9}, "You have exceeded a secondary rate limit", "60 s"),
        (429, {}, "", "60 s"),
    ],
)
async def test_throttling_is_obeyed(hub, shop, status, headers, message, wait):
    hub.refusal = Refusal(status, message, headers | {"x-ratelimit-reset": int(time.time()) + 600})
    async with GitHubSettings(**hub.settings(**CART)).open("github") as source:
        with pytest.raises(SourceError, match=f"asked again in {wait}"):
            await source.ask(versions())
        with pytest.raises(SourceError, match="limiting requests"):
            await source.ask(ListChanges(window=HOUR))
    assert len(hub.requests) == 1


async def test_it_comes_back_after_the_pause_and_asks_nothing_twice(hub, shop):
    hub.refusal = Refusal(429, "", {"retry-after": 1})
    async with GitHubSettings(**hub.settings(**CART)).open("github") as source:
        with pytest.raises(SourceError):
            await source.ask(versions())
        hub.refusal = None
        await asyncio.sleep(1.05)
        answer = await source.ask(versions())
        hub.requests.clear()
        assert (await source.ask(versions()), hub.requests) == (answer, [])
        assert answer.records


async def test_listing_repositories_tries_the_token_on_each(hub, shop):
    question, owner = ListRepositories(window=HOUR), {"repositories": ["acme/*"]}
    listed = (await ask(hub, question, CART | owner)).records
    assert [each.name for each in listed] == ["acme/*", "acme/shop"]
    with pytest.raises(SourceError, match="401"):
        await ask(hub, question, owner | {"bearer_token": "wrong"})


async def test_a_wrong_token_and_a_hang_each_say_so(hub, shop):
    with pytest.raises(SourceError, match=r"credentials \(401\)"):
        await ask(hub, versions(), CART | {"bearer_token": "wrong"})
    hub.hanging = True
    with pytest.raises(SourceError, match=r"did not answer in 0\.2 s"):
        await ask(hub, versions(), CART | {"timeout_seconds": 0.2})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "set services, or repositories"),
        ({"services": {"cart": "https://github.com/acme/shop"}}, "owner/name"),
        ({"repositories": ["*"]}, "owner/name"),
        (CART | {"url": "https://github.com"}, "leave it out"),
    ],
)
def test_a_slip_in_the_settings_names_its_mend(settings, message):
    with pytest.raises(ValidationError, match=message):
        GitHubSettings(**settings)


def test_links_go_to_the_web_site():
    assert GitHubSettings(**CART).link_base == "https://github.com"
