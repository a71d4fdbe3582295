"""What a responder reads and presses, at a phone's width.

The flows share one stage and run in this order, because the recorded incident ends near the last.
"""

import re
from datetime import UTC, datetime
from functools import partial

import pytest
from playwright.sync_api import expect

from incidents import incident as incident_store
from incidents.diagnosis.diagnosis import OtherView
from incidents.memory import memory_store
from incidents.services import map_store
from investigations.memory.settings import ExploreSettings
from response.memory.exploring import explore
from tests.end_to_end.phone.stage import staged
from tests.servers.browser import fill_form, press
from tests.servers.process import eventually
from tests.support.diagnoses import diagnosis, store_wave
from tests.support.rows import set_columns

CAUSE = "Likely cause: checkout v812"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("phone")) as ready:
        yield ready


@pytest.fixture(scope="module")
def deploy(stage):
    eventually(lambda: stage.stored(map_store.calls, datetime.now(UTC)))
    return stage.fire("ErrorRatioHigh", "frontend", summary="Many requests are failing")


@pytest.fixture(scope="module")
def first_link(stage, deploy):
    """To the evidence behind checkout's errors, as the card first gave it."""
    stage.enter(deploy)
    expect(stage.card).to_contain_text(CAUSE)
    stage.look("card", stage.card)
    link = re.compile(r'checkout error rate[^<]*<a [^>]*href="([^"]+)"')
    return eventually(lambda: link.search(stage.card.inner_html()))[1]


@pytest.fixture(scope="module")
def slow_search(stage, deploy):
    return stage.fire("SlowQueries", "search", "staging", description="The index is slow.")


def test_every_steer_in_slack_is_answered(stage, deploy, first_link):
    stage.write("it's not checkout")
    expect(stage.card).to_contain_text("Ruled out by a responder: checkout")
    expect(stage.card).not_to_contain_text(CAUSE)
    stage.look("ruled-out", stage.card)
    stage.write("it is checkout after all")
    stage.look("after-all", stage.saying("No longer ruled out: checkout"))
    expect(stage.card).to_contain_text(CAUSE)


def test_signing_in_returns_to_an_old_link_with_its_claim_and_graph(stage, deploy, first_link):
    page = stage.page
    stage.write("/midwatch dashboard")
    ticket = stage.saying("The link signs you in").get_by_role("link", name="Open the evidence")
    way_in = ticket.get_attribute("href")
    page.goto(first_link)
    expect(stage.main).to_contain_text("Type /midwatch dashboard")
    expect(stage.main).not_to_contain_text("API token")
    page.goto(way_in)
    page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(first_link)
    expect(page.locator("h1")).to_contain_text("checkout error rate")
    expect(page.locator(".plot > text").last).to_have_text("0%")
    stage.look("old-evidence")


def test_the_call_graph_shows_the_real_calls_beside_the_boxes(stage, deploy):
    stage.visit(f"/incidents/{deploy.id}")
    expect(stage.page.locator(".calls .suspect title")).to_have_text("checkout")
    calls = stage.page.locator(".call title").all_text_contents()
    assert {"frontend calls checkout", "checkout calls payments"} <= set(calls)
    assert "frontend calls payments" not in calls
    behind = """() => {
        const box = document.querySelector(".calls rect").getBBox();
        return [...document.querySelectorAll(".call")].some((it) => it.getBBox().x < box.width);
    }"""
    assert not stage.page.evaluate(behind)
    stage.look("incident-page")
    stage.look("call-graph", stage.page.locator("#calls"))


def test_a_steer_from_the_dashboard_is_answered_in_both_places(stage, deploy):
    reasoning, understood = stage.page.locator("#reasoning"), "Ruled out payments."
    reasoning.locator("summary").first.click()
    reasoning.locator("textarea").first.fill("it's not payments")
    reasoning.get_by_role("button", name="Redirect").first.click()
    expect(reasoning.locator("q")).to_have_text("it's not payments")
    expect(reasoning).to_contain_text(understood)
    stage.look("redirected", reasoning)
    stage.enter(deploy)
    expect(stage.saying(understood)).to_contain_text("From @You: it's not payments")


def test_after_a_dry_run_the_form_offers_close(stage, deploy):
    stage.write("/midwatch act")
    fill_form(stage.page, {"Action": "restart_service", "Service": "checkout"}, submit="Dry-run")
    expect(stage.form).to_contain_text("Waiting for approval: Restart checkout")
    expect(stage.form.get_by_role("button")).to_have_text(["Close"])
    stage.look("dry-run")
    press(stage.page, "Close")
    expect(stage.form).to_have_count(0)


def test_stop_leads_to_the_red_button_and_unpause_away_from_it(stage, deploy):
    page, offers = stage.page, stage.messages.get_by_role("button", name="/midwatch pause stop")
    stage.write("/midwatch stop")
    stage.write("@Midwatch stop")
    expect(offers).to_have_count(2)
    press(page, "/midwatch pause stop")
    stage.write("/midwatch mute 30m")
    expect(stage.card).to_contain_text("All actions are paused")
    expect(stage.card).to_contain_text("Muted until")
    stage.look("paused", stage.card)
    stage.write("/midwatch list")
    listed = stage.saying("1 open incident")
    expect(listed).to_contain_text("Muted until")
    expect(listed).to_contain_text("Actions paused")
    stage.write("/midwatch unpause")
    stage.look("unpause", stage.saying("Did you mean /midwatch resume?"))
    press(page, "/midwatch resume")
    expect(stage.card).not_to_contain_text("paused")


def test_an_update_that_starts_with_another_incidents_number_asks_first(stage, slow_search):
    number = slow_search.id
    stage.write(f"/midwatch update {number} pods are down")
    stage.look("which-incident", stage.saying(f"Does “{number}” mean incident {number}"))
    press(stage.page, f"/midwatch update {number}: pods are down")
    stage.saying("Your update is on its way")
    expect(stage.messages).not_to_contain_text("update from @You")
    stage.enter(slow_search)
    assert "pods are down" in stage.saying("update from @You").inner_text().splitlines()
    expect(stage.card).to_contain_text("The alert says: “The index is slow.”")


def test_a_declared_incident_is_merged_and_split_back(stage, deploy):
    page, title = stage.page, "Customers can't find shoes"
    stage.write(f"/midwatch declare {title}")
    fill_form(page, {"Which service?": "catalog"}, submit="Declare")
    declared = stage.incident("catalog")
    stage.enter(declared)
    expect(stage.card).to_contain_text("Checked at")
    expect(stage.card).to_contain_text(f"SEV3 catalog: {title}")
    stage.look("declared", stage.card)

    stage.write(f"/midwatch merge {deploy.id}")
    fill_form(page, {}, submit="Merge")
    expect(stage.card).to_contain_text("Merged into #inc-1")
    stage.saying("Carry on there")
    for untrue in ("Resolved", "is over"):
        expect(stage.messages).not_to_contain_text(untrue)
    stage.look("merged", stage.card)

    stage.enter(deploy)
    expect(stage.card).to_contain_text(f"Merged in, as declared by @You: “{title}”")
    stage.write("/midwatch split")
    fill_form(page, {"Move these to a new incident": [title]}, submit="Split")
    expect(stage.card).not_to_contain_text(title)
    stage.enter(declared)
    expect(stage.card).to_contain_text("Declared by @You")
    stage.look("split-back", stage.saying("Split from #inc-1"))
    stage.write("/midwatch resolve")
    expect(stage.card).to_contain_text("Resolved by @You")


def test_another_view_stands_below_the_cause_with_what_would_settle_it(stage, slow_search):
    def stored():
        return stage.stored(incident_store.get, slow_search.id)

    eventually(lambda: stored().schedule.waves)
    view = OtherView(
        service="db", words="The model suspects db: its CPU is at 98%", check="Ask db."
    )
    fields = {"as_of": datetime.now(UTC), "other_view": view, "gaps": (), "chart": None}
    # No more waves are due, and one that is under way is not kept, as its number is lower.
    stage.stored(set_columns, slow_search.id, waves=100, wave_due_at=None)
    found = diagnosis("index").model_copy(update=fields)
    stage.run(store_wave, stage.bot.database, found, slow_search.id, 100)
    stage.enter(slow_search)
    expect(stage.card).to_contain_text(f"Another view: {view.words}")
    words = stage.card.inner_text()
    assert words.index("Likely cause") < words.index("Another view") < words.index("To settle it")
    stage.look("another-view", stage.card)


def test_a_corrected_cause_leads_the_card_the_postmortem_and_the_page(stage, deploy):
    page, confirmed = stage.page, "Confirmed cause: an expired certificate (payments)"
    stage.enter(deploy)
    stage.write("/midwatch resolve")
    expect(stage.saying("No hurry")).to_contain_text("Cause: checkout v812")
    stage.write("/midwatch label")
    cause = {"What was the cause?": "an expired certificate"}
    fill_form(page, {"Which service was at fault?": "paymnets"} | cause, submit="Save")
    expect(stage.form).to_contain_text("Did you mean payments?")
    stage.look("label-form")
    fill_form(page, {"Which service was at fault?": "payments"}, submit="Save")
    expect(stage.card).to_contain_text(confirmed)
    expect(stage.card).to_contain_text("I had suspected: checkout v812")
    expect(stage.saying("Postmortem draft:")).to_contain_text(confirmed)
    stage.look("postmortem", stage.saying("Postmortem draft:"))

    stage.visit(f"/incidents/{deploy.id}")
    expect(page.locator("section").first.locator(".lead")).to_have_text(confirmed)
    whole_draft = page.get_by_role("link", name="Read the whole draft")
    expect(whole_draft).to_be_in_viewport()
    stage.look("resolved-page")
    whole_draft.click()
    expect(page.locator("article")).to_contain_text("Service at fault: payments")
    stage.look("postmortem-page")
    draft = page.locator("article").inner_text()
    assert draft.index("it's not checkout") < draft.index("it is checkout after all")
    assert "v812 was deployed" not in draft and "KeyError" not in draft


def test_the_list_is_searched_and_filtered(stage, deploy, slow_search):
    page, rows = stage.page, stage.main.locator("li")
    stage.visit()
    expect(rows).to_have_count(3)
    page.get_by_label("Words").fill("certificate")
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("an expired certificate")
    expect(rows).to_contain_text("was open for")
    page.get_by_label("Words").fill("")
    page.get_by_text("Filters").click()
    page.get_by_label("Service").fill("search")
    page.get_by_label("Opened from").fill(f"{slow_search.opened_at:%Y-%m-%d}")
    page.get_by_role("button", name="Search").click()
    expect(rows).to_contain_text(["SlowQueries"])
    expect(rows).to_have_count(1)
    stage.look("search")


def test_explore_counts_what_it_lists_and_a_restored_memory_is_unconfirmed(stage, slow_search):
    page = stage.page
    stage.enter(slow_search)
    stage.write('/midwatch remember Is the index failing? `{service="search"} |= "boom"`')
    stage.saying("Saved.")
    (memory,) = [it for it in stage.stored(memory_store.listed) if it.origin == "person"]

    def the_count_is_that_of_the_list():
        """An incident's last wave may change a memory between the run and the look."""
        stage.run(partial(explore, stage.bot.response_context, ExploreSettings(), yields=False))
        stage.visit("/memories")
        listed = page.locator(".tag.unverified").count()
        return listed and f" {listed} unverified." in page.locator("h3 + p").first.inner_text()

    eventually(the_count_is_that_of_the_list)
    stage.look("memories")

    stage.enter(slow_search)
    stage.write(f"/midwatch forget {memory.id}")
    press(page, "Restore")
    restored = stage.saying("Restored.")
    expect(restored).to_contain_text("not checked since it was restored")
    expect(restored).not_to_contain_text("confirmed")
    stage.look("restored", restored)
