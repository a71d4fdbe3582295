import io
import re
import shlex
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from slack_sdk import WebClient

from incidents.diagnosis.diagnosis import Diagnosis, Gap, OtherView
from incidents.diagnosis.evidence import Line
from incidents.firings import Firing
from incidents.incident import Incident
from incidents.values.scope import Scope
from incidents.values.units import Unit, format_value
from messages.card import card, channel, evidence_view
from messages.comms import update
from messages.markup import graph, mrkdwn
from tests.servers.slack import local_slack
from tests.support.alerting import START, alert, group, read
from tests.support.diagnoses import chart, diagnosis

PIECES = ["<!channel>", "@here", "<@U1>", "<http://x|y>", "&", ">", "*a*", "```", "\n", " ", "é"]
hostile = st.lists(
    st.sampled_from([*PIECES, "#incidents", "<" * 900, "w" * 4000]), min_size=1, max_size=8
).map("".join)


def card_about(text, found, **fields):
    [record] = read(group(alert(f"a{text}", service=text, env=text)))
    blank = {name: None for name, field in Incident.model_fields.items() if field.is_required()}
    incident = blank | {
        "id": 7,
        "title": text,
        "alert_name": text,
        "service": text,
        "scope": Scope(environment=text),
        "severity": "SEV2",
        "status": "open",
        "destination": "channel",
        "opened_at": START,
        "schedule": {"news": 0, "waves": 1, "last_wave_at": None, "wave_due_at": None},
    }
    firing = Firing(
        id=1,
        incident_id=7,
        identity="",
        record=record,
        received_at=START,
        last_seen_at=START,
        listed_by_sender=False,
        cleared_at=None,
        cleared_by=None,
    )
    return card.Card(Incident(**(incident | fields)), [firing] * 5, found)


def test_alerts_of_one_name_are_told_apart_by_the_labels_that_differ():
    base = card_about("cart", None)
    records = read(group(*(alert("Slow", service="cart", zone=zone) for zone in "ab")))
    firings = [base.firings[0].model_copy(update={"record": record}) for record in records]
    twins, alone = (str(card.render(replace(base, firings=it))) for it in (firings, firings[:1]))
    assert "Slow on cart (zone a): firing" in twins
    assert "Slow on cart (zone b): firing" in twins
    assert "Slow on cart: firing" in alone


def test_a_disagreement_shows_both_views_and_what_would_settle_it():
    view = OtherView(service="db", words="The model suspects db: <!here>", check="Open its graph.")
    found = diagnosis("cart").model_copy(update={"other_view": view})
    shown = str(card.render(card_about("cart", found)))
    assert shown.index(" cause: ") < shown.index("*Another view:* The model suspects db: &lt;")
    assert "*To settle it:* Open its graph." in shown


def test_any_text_gives_a_card_that_slack_takes_and_that_pings_nobody():
    with local_slack(rate_limits=False) as slack:
        client = WebClient(slack.bot_token, base_url=slack.api_url)
        here = {"channel": slack.announce_channel}

        @settings(max_examples=60)
        @given(hostile, st.integers(0, 2600))
        def check(text, length):
            shown = card_about(
                text, diagnosis(text, f"http://127.0.0.1/{'q' * length}|{text[:20]}")
            )
            content = {"text": card.notification(shown), "blocks": card.render(shown)}
            client.chat_update(
                **here, ts=client.chat_postMessage(**here, **content)["ts"], **content
            )
            client.conversations_setTopic(**here, topic=channel.topic(shown.incident))
            assert slack.pings() == set()
            assert "<http://x" not in str(content)
            for name in channel.names(shown.incident, "inc"):
                assert re.fullmatch(r"inc-7[a-z0-9-]{0,75}", name)

        check()


def test_the_evidence_dialog_keeps_to_slack_s_limits():
    view = evidence_view.render(diagnosis("<" * 900, "http://127.0.0.1/" + "q" * 2380, n=60))
    sections = [block["text"]["text"] for block in view["blocks"] if block["type"] == "section"]
    assert len(view["blocks"]) <= 100
    assert max(map(len, sections)) <= 3000


@pytest.mark.parametrize(
    ("found", "ending"),
    [
        (None, "Investigating."),
        (diagnosis(confidence=0.9), "Likely cause: payments."),
        (diagnosis(confidence=0.5), "Possible cause: payments."),
        (Diagnosis(as_of=START), "No cause found yet."),
    ],
)
def test_the_wording_follows_the_confidence(found, ending):
    shown = card_about("shop", found, scope=Scope(), title="Checkout fails")
    assert card.notification(shown) == f"SEV2 shop: Checkout fails. {ending}"


def test_a_guess_is_not_given_as_a_percentage():
    assert "(only a guess)" in str(card.render(card_about("shop", diagnosis(confidence=0.04))))


def test_every_claim_links_to_its_query():
    text = str(card.render(card_about("shop", diagnosis())))
    assert text.count("•") == text.count("<http://127.0.0.1:9090/graph?g0.expr=up|") == 4


def test_with_no_evidence_it_says_so_and_names_the_source_that_is_down():
    found = Diagnosis(as_of=START, gaps=[Gap(source="metrics", reason="can't be reached")])
    text = str(card.render(card_about("shop", found)))
    assert "no evidence" in text
    assert "metrics can't be reached" in text


def test_staging_is_named_in_the_notification_and_the_channel():
    shown = card_about("shop", None, scope=Scope(namespace="shop-stg"), alert_name="HTTPErrors5xx")
    assert card.notification(shown).startswith("SEV2 (staging)")
    assert channel.names(shown.incident, "inc")[0] == "inc-7-staging-shop-http-errors5xx"


def test_ordinary_names_are_left_as_they_are():
    assert mrkdwn.text("http_requests_total a*b 2 ~ 3") == "http_requests_total a*b 2 ~ 3"
    assert mrkdwn.link("javascript:alert(1)", "x") is None


def test_a_time_on_another_day_names_the_day():
    assert "{date" not in mrkdwn.time(START, START + timedelta(hours=1))
    assert "{date" in mrkdwn.time(START, START + timedelta(days=1))


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.004, Unit.RATIO, "0.4%"),
        (0.25, Unit.SECONDS, "250 ms"),
        (1500, Unit.MILLISECONDS, "1.5 s"),
        (2048, Unit.MEBIBYTES, "2 GiB"),
        (3412, Unit.COUNT, "3,412"),
    ],
)
def test_values_are_written_as_people_read_them(value, unit, text):
    assert format_value(value, unit) == text


@pytest.mark.parametrize(
    "drawn",
    [
        chart(),
        chart(r"_$\frac{a$ 支付 " * 30),
        chart(lines=[Line(label="one", times=[START.timestamp()], values=[0])], normal=(0, 0)),
        chart(lines=[Line(label="gap", times=[0, 1, 2, 900], values=[-5, 1e12, 3, 4])] * 6),
    ],
)
def test_any_chart_is_drawn_with_its_subject_in_red(drawn):
    pixels = imread(io.BytesIO(graph.draw(drawn, "Asia/Kolkata")))
    plot = pixels[:400]
    assert pixels.shape[:2] == (520, 780)
    assert ((plot[..., 0] > 0.75) & (plot[..., 1] < 0.3)).any()


def test_the_card_shows_the_alerts_description_the_remedy_and_what_not_to_do():
    found = diagnosis()
    advice = {"remedy": "Renew it.", "avoid": "Don't turn verification off."}
    found = found.model_copy(update={"hypothesis": found.hypothesis.model_copy(update=advice)})
    base = card_about("cart", found, alert_name="acart")
    said = {"description": "Buyers will see a warning.\n VALUE = 6\n LABELS = map[a:b]"}
    record = base.firings[0].record.model_copy(update={"annotations": said})
    firings = [base.firings[0].model_copy(update={"record": record})]
    shown = str(card.render(replace(base, firings=firings)))
    assert "The alert says: “Buyers will see a warning.”" in shown
    assert "*Usual remedy:* Renew it." in shown
    assert "turn verification off" in shown


def test_a_figure_is_given_for_the_service_where_it_was_measured():
    harm = {"impact": "57% of requests failing", "impact_on": "tracking"}
    shown = card_about("dispatch", diagnosis().model_copy(update=harm), scope=Scope())
    assert card.headline(shown) == "SEV2 tracking: 57% of requests failing"
    assert update.draft(shown).impact == "57% of requests failing (tracking)."


def with_hypothesis(**fields):
    found = diagnosis()
    return found.model_copy(update={"hypothesis": found.hypothesis.model_copy(update=fields)})


def test_a_command_is_set_apart_in_lines_that_fit_a_phone_and_paste_as_one():
    command = "kubectl logs cart-6bdb8b7ddb-dm8sx --container=cart --previous --namespace=shop"
    words, _, block = mrkdwn.step(f"Read it: {command}").partition("\n")
    lines = block.strip("`").splitlines()
    assert (words, max(map(len, lines)) <= 38) == ("Read it:", True)
    assert shlex.split("\n".join(lines).replace("\\\n", "")) == command.split()
    prose = "kubectl describe the pod and read its events"
    assert mrkdwn.step(prose) == prose


@pytest.mark.parametrize(("mode", "is_first"), [("crashing", False), (None, True)])
def test_a_models_words_follow_the_findings_of_a_known_failure(mode, is_first):
    shown = str(card.render(card_about("cart", with_hypothesis(mode=mode, mechanism="Thus"))))
    assert (shown.index("Thus") < shown.index("payments errors rose")) is is_first


def test_an_update_gives_a_dead_node_no_symptoms():
    found = with_hypothesis(service="worker-01", kind="node")
    found = found.model_copy(update={"affected": ("worker-01", "cart", "web")})
    assert update.draft(card_about("cart", found)).impact == "cart. Symptoms in web too."
