"""Deployments and their statuses, as changes."""

import asyncio
import re
from collections.abc import Sequence
from datetime import datetime

from incidents.services.changes import Change
from incidents.values.mentions import IDENTIFIER, named_in
from incidents.values.scope import Scope
from incidents.values.window import Window
from incidents.values.words import letter_runs
from integrations.github import replies
from integrations.github.api import PAGE_SIZE, GitHubApi
from integrations.github.replies import Deployment, Status
from integrations.github.settings import RepositorySettings
from integrations.http import StatusError
from integrations.protocol.questions import ListChanges
from integrations.protocol.source import Answer

MOST_PAGES = 5
MOST_DEPLOYMENTS = 30  # of one repository in one window, as each costs a request
_FAILURES_PASSED_OVER = 5
_KEEP = 20.0
_FAILED = ("failure", "error")


async def list_changes(api: GitHubApi, question: ListChanges) -> Answer[Change]:
    repositories = sorted({code.repository for code in api.settings.services.values()})
    outcomes = await asyncio.gather(*(_or_refusal(api, each, question) for each in repositories))
    found = [each for each in outcomes if not isinstance(each, StatusError)]
    refusals = [each for each in outcomes if isinstance(each, StatusError)]
    if refusals and not found:
        raise refusals[0]
    changes = sorted((change for some, _ in found for change in some), key=lambda each: each.at)
    query = "; ".join(api.command(f"/repos/{each}/deployments") for each in repositories)
    return Answer(changes, query, partial=bool(refusals) or any(cut for _, cut in found))


async def _or_refusal(
    api: GitHubApi, repository: str, question: ListChanges
) -> tuple[list[Change], bool] | StatusError:
    """One repository that the token can't see hides nothing in the others."""
    try:
        return await _changes_in(api, repository, question)
    except StatusError as error:
        if error.status not in (403, 404):
            raise
        mend = "check its name, and that the token may read its deployments"
        return StatusError(f"can't see {repository} ({error.status}): {mend}", error.status)


async def _changes_in(
    api: GitHubApi, repository: str, question: ListChanges
) -> tuple[list[Change], bool]:
    settings, window = api.settings, question.window
    listed, cut = await _back_to(api, repository, window.start)
    ours = [
        (deployment, service)
        for deployment in listed
        if deployment.created_at <= window.end
        and not deployment.transient_environment
        and question.scope.shares_environment(_scope(settings, deployment))
        and (service := _service(settings, repository, deployment))
    ]

    async def change_at(index: int) -> Change | None:
        deployment, service = ours[index]
        earlier = [
            other
            for other, its_service in ours[index + 1 :]
            if (its_service, other.environment) == (service, deployment.environment)
        ]
        return await _change(api, repository, service, deployment, earlier, window)

    # One made before the window may have waited for approval until it began.
    recent = sum(deployment.created_at >= window.start for deployment, _ in ours)
    count = min(len(ours), recent + 1, MOST_DEPLOYMENTS)
    changes = await asyncio.gather(*map(change_at, range(count)))
    return [each for each in changes if each], cut or recent > count


async def _back_to(
    api: GitHubApi, repository: str, start: datetime
) -> tuple[list[Deployment], bool]:
    """Newest first. GitHub has no filter by time."""
    path, listed = f"/repos/{repository}/deployments", []
    for number in range(1, MOST_PAGES + 1):
        page, more = await api.page(
            replies.DEPLOYMENTS, path, _KEEP, per_page=str(PAGE_SIZE), page=str(number)
        )
        listed += page
        # Some from before the window are needed too, to know what each one replaced.
        if not more or sum(each.created_at < start for each in listed) >= PAGE_SIZE // 4:
            return list({each.id: each for each in listed}.values()), False
    return listed, not any(each.created_at < start for each in listed)


async def _statuses(
    api: GitHubApi, repository: str, of: Deployment, until: datetime
) -> list[Status]:
    """Oldest first."""
    path = f"/repos/{repository}/deployments/{of.id}/statuses"
    statuses = await api.get(replies.STATUSES, path, _KEEP, per_page=str(PAGE_SIZE))
    return [each for each in reversed(statuses) if each.created_at <= until]


async def _change(
    api: GitHubApi,
    repository: str,
    service: str,
    deployment: Deployment,
    earlier: Sequence[Deployment],
    window: Window,
) -> Change | None:
    until = window.end
    statuses = await _statuses(api, repository, deployment, until)
    states = [each.state for each in statuses if each.state in ("in_progress", "success", *_FAILED)]
    began = (each.created_at for each in statuses if each.state == "in_progress")
    if not states or (at := next(began, deployment.created_at)) not in window:
        return None
    previous = None
    for other in earlier[:_FAILURES_PASSED_OVER]:
        if any(each.state == "success" for each in await _statuses(api, repository, other, until)):
            previous = other
            break
    outcome = {"in_progress": "is under way", "success": "succeeded"}.get(states[-1], "failed")
    summary = f"the deployment to {deployment.environment} {outcome}"
    creator = deployment.creator.login if deployment.creator else ""
    web = f"{api.settings.link_base}/{repository}"
    return Change(
        service=service,
        kind="deploy",
        summary=summary,
        at=at,
        version=_version(deployment),
        previous_version=_version(previous) if previous else None,
        url=f"{web}/deployments",
        scope=_scope(api.settings, deployment),
        details=tuple(filter(None, (deployment.description, summary, creator and f"by {creator}"))),
        repository=web,
        commit=deployment.sha,
        previous_commit=previous.sha if previous else None,
    )


def _version(deployment: Deployment) -> str:
    """A tag says which code ran. A branch's name doesn't."""
    ref = deployment.ref.removeprefix("refs/tags/")
    is_tag = re.fullmatch(r"(?:[\w-]+[/@-])?(?:v\d|\d+\.\d)[\w.+-]*", ref)
    return ref if is_tag else deployment.sha[:7]


def _service(settings: RepositorySettings, repository: str, deployment: Deployment) -> str | None:
    """Where a repository holds several services, a deployment must name its own."""
    names = [name for name, code in settings.services.items() if code.repository == repository]
    payload = deployment.payload if isinstance(deployment.payload, dict) else {}
    if isinstance(given := payload.get("service"), str) and given in names:
        return given
    if len(names) == 1 and not settings.services[names[0]].path:
        return names[0]
    text = f"{deployment.task} {deployment.environment} {deployment.ref}"
    return max(named_in(text, names, IDENTIFIER), key=len, default=None)


def _scope(settings: RepositorySettings, deployment: Deployment) -> Scope:
    name = deployment.environment
    if name in settings.environments:
        return Scope(environment=settings.environments[name])
    # "prod-eu" and "checkout (staging)" name their stage among other words.
    stage = Scope(cluster=name).stage
    words = letter_runs(name)
    is_named = any(Scope(environment=word).stage == stage for word in words)
    return Scope(environment=stage if is_named and "pre" not in words else name)
