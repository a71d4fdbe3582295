import json
import re
from dataclasses import replace

import pytest

from incidents.diagnosis.diagnosis import Diagnosis
from incidents.diagnosis.steering import Steer
from integrations.model import Model, ModelSettings
from integrations.model.recording import Recording
from investigations.agents import agreement
from response.assess import conclude, deliberate
from tests.investigations.agents.scenes import (
    answer_of,
    bad_deploy,
    by_engine,
    dropped,
    played,
    slow_orders,
    unsure,
    wrong_engine,
)
from tests.investigations.staging import ago, shop, stepped
from tests.servers.messages_api import messages_api
from tests.support import scripted_models as scripts
from tests.support.scripted_models import (
    agent_of,
    attack,
    careful,
    observation,
    proposal,
    sentence,
    with_agents,
)


def of(agent, requests):
    return [request for request in requests if agent_of(request) == agent]


def who(diagnosis):
    return [(step.agent, "haiku" in step.model) for step in diagnosis.reasoning.steps]


async def test_where_the_engine_is_sure_one_cheap_look_explains_the_cause_and_advises():
    inquiry, before = await by_engine(bad_deploy())
    after, _ = await played(careful, inquiry, before)

    assert who(after) == [("lead", True)]
    assert after.reasoning.cost_usd < 0.02
    assert (after.suspects, after.confidence) == (before.suspects, before.confidence)
    assert after.hypothesis.cause == "orders v8"
    assert (after.reasoning.helped, after.reasoning.note) == (True, None)
    assert not (after.reasoning.budget_spent or after.reasoning.contested)
    assessment = conclude(inquiry, after).assessment
    assert after.hypothesis.mechanism in assessment.hypothesis
    assert assessment.blast_radius == "Requests that need orders are affected."
    assert "Roll orders back from v8 to v7." in assessment.escalation.handoff
    assert assessment.actions == conclude(inquiry, before).assessment.actions


async def test_a_doubt_about_a_sure_engine_goes_to_the_strong_model():
    inquiry, before = await wrong_engine()
    after, requests = await played(careful, inquiry, before.model_copy(update={"confidence": 0.95}))

    assert who(after) == [("lead", True), ("traces", True), ("lead", False), ("adversary", False)]
    assert "doubted the engine\n<data>\ndb is unhealthy" in of("lead", requests)[-1].text
    assert after.hypothesis.service == "db"


async def test_every_step_is_traced_with_its_cost_and_what_it_read():
    after, requests = await played(careful, *await unsure(bad_deploy()))

    steps = after.reasoning.steps
    assert who(after) == [("traces", True), ("lead", False), ("adversary", True)]
    assert all(step.summary and step.cost_usd and step.evidence for step in steps)
    assert sum(s.output_tokens for s in steps) == sum(r.usage["output_tokens"] for r in requests)
    assert {each for s in steps for each in s.evidence} <= {each.id for each in after.evidence}
    assert (steps[1].suspect, steps[1].considered) == ("orders", ("web suffers no earlier",))
    assert (steps[2].summary, steps[2].confidence) == ("Found no objection", after.confidence)


async def test_agreement_raises_the_confidence_but_not_towards_acting_unasked():
    after, _ = await played(careful, *await unsure(bad_deploy()))

    assert (after.confidence, after.unaided_confidence) == (agreement.AGREED.chance, 0.7)


async def test_the_lead_is_told_the_engines_record_and_sees_results_with_their_graphs():
    _, requests = await played(careful, *await unsure(bad_deploy()))

    opening, answered = of("lead", requests)
    assert "Confidence: 0.70. At about that confidence it was right in" in opening.text
    result = answered.tool_results[0]
    assert result.startswith('Question: read_service {"service": "orders", "minutes": 60}\nWhy: to')
    assert len(answered.images) == 2
    assert answered.usage["cache_read_input_tokens"] > 1000
    assert "orders v8" not in opening.system


async def test_the_adversary_is_shown_the_real_proposal_and_the_queries_behind_it():
    _, requests = await played(careful, *await wrong_engine())

    told = of("adversary", requests)[0].text
    assert "Component: db\nCause: db is unhealthy" in told
    assert 'read_service {"service": "db", "minutes": 60}\n[e' in told


async def test_a_proposal_that_survives_replaces_the_engines():
    inquiry, before = await wrong_engine()
    after, _ = await played(careful, inquiry, before)

    assert [suspect.service for suspect in after.suspects[:2]] == ["db", "orders"]
    assert (after.support[0].key, after.support[0].role) == ("model:db:cpu", "cause")
    assert after.confidence == agreement.OVERTURNED.chance
    assert (after.reasoning.overturned, after.reasoning.contested) == (True, False)
    assert (after.other_view, after.dependents) == (None, ("orders", "web"))
    assert after.chart.title.startswith("db CPU")
    assert after.hypothesis.mitigation == "Scale db up."
    by_key = {finding.key: finding for finding in after.findings}
    assert by_key["ruled_out:db"].discounted.evidence == after.support[0].evidence
    assert by_key[before.hypothesis.findings[0]].role == "context"


async def test_a_finding_that_the_engine_has_weighed_can_carry_another_suspect():
    inquiry, before = await unsure(slow_orders())

    def lead(request):
        return proposal("web", scripts.findings_on(request, "web"))

    after, _ = await played(with_agents(lead=lead), inquiry, before)
    assert (before.hypothesis.service, after.hypothesis.service) == ("orders", "web")


async def test_a_sentence_that_fails_goes_back_once_with_the_reason():
    def lead(request):
        if request.turn == 1:
            return scripts.read_service("db")
        slip = [observation("db", "trouble", "db CPU is at 64%", scripts.results(request)[0][0])]
        is_told = "“db CPU is at 64%”: 64% is not in its evidence" in request.text
        return proposal("db", scripts.findings_on(request, "db") if is_told else slip)

    after, _ = await played(with_agents(lead=lead), *await wrong_engine())

    assert after.hypothesis.service == "db"
    assert after.reasoning.steps[0].sent_back[0].endswith("64% is not in its evidence")
    assert not dropped(after)


def objecting(rival, times):
    def adversary(request):
        if request.turn == 1:
            return scripts.read_service(rival)
        if request.text.count("The lead's proposal") > times:
            return attack()
        said = scripts.troubles(request)[0]
        objection = sentence(said["text"], *said["evidence"])
        return attack(objection, rival=rival, settle=f"Compare {rival} with its callers.")

    return adversary


async def test_an_objection_that_the_lead_answers_is_withdrawn():
    def lead(request):
        move = careful(request)
        if "The adversary objects" in request.text:
            cited = move["findings"][0]["evidence"]
            move["replies"] = [sentence("db ran short of CPU first", *cited)]
        return move

    script = with_agents(lead=lead, adversary=objecting("orders", times=1))
    after, requests = await played(script, *await wrong_engine())

    steps = after.reasoning.steps[1:]
    assert [step.agent for step in steps] == ["lead", "adversary", "lead", "adversary"]
    assert steps[1].summary.startswith("Objected: orders latency_ms rose")
    assert "db ran short of CPU first" in of("adversary", requests)[-1].text
    assert (after.hypothesis.service, after.other_view) == ("db", None)


async def test_the_lead_may_be_won_over():
    def lead(request):
        if "The adversary objects" not in request.text:
            return proposal("orders", scripts.findings_on(request, "orders"))
        handle = scripts.every_handle(request)[-1]
        return proposal("db", [observation("db", "trouble", "db CPU rose to 98%", handle)])

    script = with_agents(lead=lead, adversary=objecting("db", times=9))
    after, _ = await played(script, *await wrong_engine())

    assert (after.hypothesis.service, after.reasoning.contested) == ("db", False)


async def test_where_they_still_disagree_both_views_are_kept_with_the_check_that_settles_it():
    inquiry, before = await wrong_engine()
    after, _ = await played(with_agents(adversary=objecting("orders", times=9)), inquiry, before)

    assert (after.hypothesis, after.suspects) == (before.hypothesis, before.suspects)
    assert after.other_view.words.startswith("The model suspects db: db cpu_percent rose")
    assert after.other_view.check == "Compare orders with its callers."
    assert after.reasoning.contested
    assert after.confidence < 0.6
    assert after.other_view.words in conclude(inquiry, after).assessment.escalation.handoff


async def test_near_the_budget_an_objection_stands_unanswered():
    def lead(request):
        return proposal("orders", scripts.findings_on(request, "orders"))

    script = with_agents(lead=lead, adversary=objecting("db", times=9))
    after, requests = await played(script, *await wrong_engine(), budgets={"warning_usd": 0.001})

    assert len(of("lead", requests)) == 1
    assert (after.hypothesis.service, after.other_view.service) == ("orders", "db")
    assert after.reasoning.contested


async def test_a_disputed_change_is_discounted_and_stays_so():
    _, before = await unsure(bad_deploy())
    longer = bad_deploy()
    longer.series["error_percent"][1].values[:] = stepped(0.1, 40, since=30)
    inquiry, _ = await by_engine(longer)

    def propose(request):
        first = scripts.troubles(request)[0]
        dispute = {"finding": "F1", **sentence(first["text"], *first["evidence"])}
        return proposal("orders", [first], disputes=[dispute], mitigation="roll_back")

    after, _ = await played(scripts.leading("orders", propose), inquiry, before)

    (deploy,) = [finding for finding in after.findings if finding.check == "changes"]
    assert deploy.discounted.reason.startswith("orders error_percent rose")
    assert (after.hypothesis.change, after.hypothesis.mitigation) == (None, None)
    assert "v8" not in after.hypothesis.cause

    later, _ = await played(careful, inquiry, before, earlier=after)
    assert later.hypothesis.change is None


async def test_disputing_a_finding_that_the_cause_does_not_rest_on_costs_no_confidence():
    def propose(request):
        first = scripts.troubles(request)[0]
        healthy = re.search(r"\[(F\d+)\] \(engine, healthy", request.text)[1]
        dispute = {"finding": healthy, **sentence(first["text"], *first["evidence"])}
        return proposal("orders", [first], disputes=[dispute])

    after, _ = await played(scripts.leading("orders", propose), *await unsure(bad_deploy()))

    assert who(after)[-1] == ("adversary", True)
    assert (after.hypothesis.cause, after.confidence) == ("orders v8", agreement.AGREED.chance)


@pytest.mark.parametrize("disputes", [True, False])
async def test_the_lead_may_name_no_cause_if_it_disputes_the_engines(disputes):
    _, before = await unsure(slow_orders())
    inquiry, _ = await by_engine(shop())

    def propose(request):
        said = sentence("orders had 0 shifted signals", scripts.results(request)[0][0])
        return proposal(None, [], disputes=[{"finding": "F1", **said}] * disputes)

    after, _ = await played(scripts.leading("orders", propose), inquiry, before)
    assert (after.hypothesis is None) is disputes
    assert ("F1 stands until you dispute it" in dropped(after)) is not disputes


async def test_only_what_was_measured_as_well_is_ruled_out():
    def propose(request):
        handles = [handle for handle, _ in scripts.results(request)]
        well = [observation(it, "healthy", f"{it} is steady", *handles) for it in ("db", "orders")]
        return proposal("orders", [*well, *scripts.findings_on(request, "orders")])

    inquiry, before = await by_engine(bad_deploy())
    before = before.model_copy(update={"findings": tuple(before.support)})
    after, _ = await played(scripts.leading("orders", propose), inquiry, before)
    assert [f.claim for f in after.findings if f.role == "ruled_out"] == ["db is steady"]


async def test_a_service_that_a_responder_ruled_out_is_not_made_the_cause():
    steer = Steer(at=ago(5), author="U1", text="it's not the database", rules_out=("db",))
    inquiry, before = await wrong_engine()
    after, requests = await played(careful, replace(inquiry, steers=[steer]), before)

    assert answer_of(after) == answer_of(before)
    assert "a responder has ruled it out" in dropped(after)
    assert all("it's not the database" in request.text for request in requests)


async def test_a_later_loop_can_cite_what_was_found_before_and_rewording_changes_nothing():
    inquiry, before = await wrong_engine()
    first, _ = await played(careful, inquiry, before)

    def lead(request):
        return proposal("db", scripts.findings_on(request, "db"), cause="db is in a bad way")

    second, requests = await played(with_agents(lead=lead), inquiry, before, earlier=first)

    assert "Your last look ended as follows" in requests[0].text
    assert {f.key for f in second.findings} == {f.key for f in first.findings}
    assert answer_of(second)[:2] == answer_of(first)[:2]
    assert second.hypothesis.cause == first.hypothesis.cause


async def test_with_nothing_wrong_the_model_names_no_cause_and_that_is_attacked_too():
    after, requests = await played(careful, *await by_engine(shop()))

    assert after.hypothesis is None
    assert after.reasoning.helped
    assert after.confidence < 0.2
    assert "Component: none" in of("adversary", requests)[0].text


async def test_a_recorded_loop_replays_to_the_same_diagnosis(tmp_path):
    inquiry, before = await wrong_engine()
    with messages_api(careful) as api:
        async with api.model() as model:
            live = await deliberate(inquiry, before, model.with_recording(Recording(tmp_path)))
    replaying = Model.offline(ModelSettings()).with_recording(Recording(tmp_path))
    replayed = await deliberate(inquiry, before, replaying)

    assert replayed.assessment == live.assessment
    assert replayed.diagnosis.hypothesis.service == "db"


async def test_reasoning_that_an_earlier_release_stored_opens_and_is_built_on():
    inquiry, before = await wrong_engine()
    first, _ = await played(careful, inquiry, before)
    stored = first.model_dump(mode="json", exclude={"other_view", "engine_confidence"})
    step = {"agent": "hypothesis", "summary": "db is short of CPU.", "dropped": ["x: says nothing"]}
    stored["reasoning"] = {"steps": [step], "helped": True, "overturned": True}
    earlier = Diagnosis.model_validate_json(json.dumps(stored))

    assert earlier.reasoning.steps[0].dropped == ("x: says nothing",)
    assert earlier.unaided_confidence == earlier.confidence
    assert (await played(careful, inquiry, before, earlier=earlier))[0].hypothesis.service == "db"
