import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from handlers.dashboard.sign_in import COOKIE
from handlers.signed_links import SECONDS, Tickets
from incidents.values.record import digest
from tests.end_to_end.test_serve import card_saying
from tests.handlers.dashboard.seeding import FACT_LINK, HOSTILE, found, seed
from tests.servers.browser import DESKTOP, PHONE, open_page
from tests.servers.midwatch import TOKEN, midwatch
from tests.servers.process import eventually, free_port
from tests.servers.slack import local_slack

EVIDENCE = f"/incidents/1/evidence/{found(HOSTILE).evidence[0].id}"
PAGES = ("", "/incidents/1", EVIDENCE, "/scorecard", "/memories", "/skills", "/services")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("dashboard"), free_port()
    seed(folder)
    with local_slack() as slack:
        slack.add_user("UMEMBER", "Member")
        slack.add_user("UREADER", "Reader")
        slack.add_user("UVISITOR", "Visitor", kind="guest")
        slack.add_member(slack.announce_channel, "UVISITOR")
        settings = {
            "public_url": f"http://127.0.0.1:{port}",
            "slack": {"who_may": {"steer": [slack.user_id], "trusted_guests": ["UVISITOR"]}},
        }
        with midwatch(folder, settings, slack, port) as bot:
            card_saying(slack, "Likely cause")
            [secret] = eventually(lambda: [it for it in slack.created_channels() if it.is_private])
            slack.add_member(secret.id, "UMEMBER")
            yield bot, slack


def link_for(slack, user, deed=lambda person: person.command("/midwatch dashboard")):
    before = len(slack.ephemeral(user))
    with ThreadPoolExecutor() as thread:  # Playwright's loop may be running in this one
        thread.submit(asyncio.run, deed(slack.acting_as(user))).result()
    [reply] = eventually(lambda: slack.ephemeral(user)[before:])
    return re.search(r"<(http[^|]+)", reply.text)[1].replace("&amp;", "&")


def sign_in(client, link):
    """Opens the link, and presses its button."""
    page = client.get(link).raise_for_status()
    action, ticket = re.search(r'(?s)action="(.*?)".*?value="(.*?)"', page.text).groups()
    return client.post(page.url.join(action), data={"ticket": ticket})


def signed_in(site, user):
    bot, slack = site
    client = httpx.Client(base_url=f"{bot.url}/dashboard", follow_redirects=True)
    sign_in(client, link_for(slack, user)).raise_for_status()
    return client


@pytest.mark.parametrize(("viewport", "scheme"), [(PHONE, "dark"), (DESKTOP, "light")])
def test_hostile_text_stays_text_and_every_page_fits(site, viewport, scheme):
    bot, _ = site
    with open_page(f"{bot.url}/dashboard", viewport, color_scheme=scheme) as page:
        page.fill("[name=token]", TOKEN)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()
        for path in PAGES:
            assert page.goto(f"{bot.url}/dashboard{path}").status == 200
            page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
            assert page.locator("img, main script, a[href^=javascript]").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], path
            text = page.inner_text("main")
            assert ("<script>alert(1)</script>{{7*7}}W" in text) == (
                path not in ("/scorecard", "/skills")
            ), path


def test_the_page_shows_each_part_of_the_investigation(site):
    with open_page(link_for(site[1], "UREADER")) as page:
        page.get_by_role("button", name="Sign in").click()
        page.locator("main a").first.click()
        for part, words in {
            "hypothesis": "Less likely",
            "graphs": "Change 1",
            "calls": "victim",
            "stages": "What correlates with a change",
            "findings": "Discounted",
            "reasoning": "$0.0123",
            "gates": "dropped",
            "actions": "Refused by",
        }.items():
            expect(page.locator(f"#{part}")).to_contain_text(words)


def test_slacks_links_land_on_their_evidence(site):
    bot, slack = site
    card = card_saying(slack, "Likely cause")
    assert f"<{bot.url}/dashboard{EVIDENCE}|" in json.dumps(card.blocks)
    link = link_for(slack, slack.user_id, lambda person: person.press("Evidence", card))
    with httpx.Client(follow_redirects=True) as client:
        assert sign_in(client, link).url.path == "/dashboard/incidents/1"
        assert client.get(link).url.path == "/dashboard/incidents/1"
        assert "errors rose" in client.get(f"{bot.url}/dashboard{EVIDENCE}").text
        assert (
            FACT_LINK
            in client.get(f"{bot.url}/dashboard/incidents/1/evidence/{digest(FACT_LINK)}").text
        )
        assert client.get(f"{bot.url}/dashboard/incidents/1/evidence/nothing").status_code == 404


def test_a_private_incident_is_for_its_members_and_a_guest_sees_only_their_own(site):
    for user, statuses in {
        "UMEMBER": [200, 200, 200],
        "UREADER": [200, 404, 200],
        "UVISITOR": [404, 404, 403],
    }.items():
        client = signed_in(site, user)
        assert [
            client.get(it).status_code for it in ("incidents/1", "incidents/2", "memories")
        ] == statuses
        assert ("Breach" in client.get(f"{site[0].url}/dashboard").text) == (user == "UMEMBER")
    assert (
        site[0]
        .http.get("/dashboard/incidents/2", headers={"Authorization": f"Bearer {TOKEN}"})
        .status_code
        == 404
    )


async def test_a_ticket_holds_only_as_it_was_issued_and_for_a_while(database, monkeypatch):
    tickets, another_worker = Tickets(database, "secret"), Tickets(database, "secret")
    ticket = await tickets.issue("link", "U1")
    assert await another_worker.holder("link", ticket) == "U1"
    assert await Tickets(database, "other").holder("link", ticket) is None
    assert await tickets.holder("session", ticket) is None
    assert [await tickets.holder("link", it) for it in ("", "é\0", ticket[1:])] == [None] * 3
    tries = (each.spend("link", ticket) for each in (tickets, another_worker) * 3)
    assert list(filter(None, await asyncio.gather(*tries))) == ["U1"]
    monkeypatch.setitem(SECONDS, "link", 0)
    assert await tickets.holder("link", await tickets.issue("link", "U1")) is None


def test_a_link_outlasts_previewers_and_signs_in_once(site):
    link = link_for(site[1], "UREADER")
    for _ in range(3):
        preview = httpx.get(link)
        assert (preview.status_code, dict(preview.cookies)) == (200, {})
    with httpx.Client(follow_redirects=True) as client:
        assert "Sign out" in sign_in(client, link).text
    again = httpx.post(link, data=dict(httpx.URL(link).params))
    assert (httpx.get(link).status_code, again.status_code, dict(again.cookies)) == (401, 401, {})


def test_signing_out_ends_that_session_for_good_and_no_other(tmp_path, slack):
    port = free_port()
    settings = {"public_url": f"http://127.0.0.1:{port}"}

    def statuses():
        pages = (httpx.get(f"{bot.url}/dashboard", cookies={COOKIE: it}) for it in copies)
        return [page.status_code for page in pages]

    with midwatch(tmp_path, settings, slack, port) as bot:
        laptop, phone = (signed_in((bot, slack), slack.user_id) for _ in range(2))
        copies = [laptop.cookies[COOKIE], phone.cookies[COOKIE]]
        assert laptop.post("leave", data={"key": "wrong"}).status_code == 403
        assert statuses() == [200, 200]
        key = re.search(r'name="key" value="(\w+)"', laptop.get("skills").text)[1]
        laptop.post("leave", data={"key": key})
        assert statuses() == [401, 200]
    with midwatch(tmp_path, settings, slack, port) as bot:
        assert statuses() == [401, 200]


def test_a_form_is_refused_from_another_site_and_from_someone_who_may_not_steer(site):
    def key_of(client):
        return re.search(r'name="key" value="(\w+)"', client.get("incidents/1").text)[1]

    lead, reader = signed_in(site, site[1].user_id), signed_in(site, "UREADER")
    for client, key, headers in (
        (lead, "", {}),
        (lead, key_of(reader), {}),
        (lead, key_of(lead), {"Sec-Fetch-Site": "cross-site"}),
        (reader, key_of(reader), {}),
    ):
        answer = client.post(
            "incidents/1/redirect", data={"key": key, "text": "refused words"}, headers=headers
        )
        assert answer.status_code == 403
    assert "refused words" not in lead.get("incidents/1").text


def test_a_redirection_starts_a_wave_and_an_open_page_follows(tmp_path, slack):
    seed(tmp_path, "payments")
    port = free_port()
    with midwatch(tmp_path, {"public_url": f"http://127.0.0.1:{port}"}, slack, port) as bot:
        card_saying(slack, "Likely cause")
        with open_page(link_for(slack, slack.user_id), PHONE) as page:
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("button", name="Sign out").wait_for()
            page.goto(f"{bot.url}/dashboard/incidents/1")
            page.locator("summary").first.click()
            page.locator("textarea").first.fill("Look at the cache")
            page.get_by_role("button", name="Redirect").first.click()
            expect(page.locator("#reasoning")).to_contain_text(
                "Look at the cache (from the model's step “payments”)"
            )
            expect(page.locator("#findings")).to_contain_text("2 waves in all")
            page.evaluate("window.isTheSamePage = true")
            bot.post("/alerts/generic", {"title": "Carts are lost", "service": "checkout"})
            expect(page.locator("#alerts")).to_contain_text("Carts are lost")
            assert page.evaluate("window.isTheSamePage")
    assert "Look at the cache" in slack.transcript()
