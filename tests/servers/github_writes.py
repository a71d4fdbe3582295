"""What can be created on GitHub, and what it refuses."""

from tests.servers.git_repository import stamp


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message, "status": str(status)}, headers or {}


def require(condition, problem):
    if not condition:
        raise Refusal(422, f"Validation Failed: {problem}")


def _issue(repository, body, web):
    require(0 < len(body.get("title", "")) <= 256, "title")
    require(len(body.get("body", "")) <= 65536, "body")
    require(repository.collaborators.issuperset(body.get("assignees", ())), "assignees")
    number = len(repository.issues) + 1
    repository.issues.append(body | {"html_url": f"{web}/issues/{number}", "updated_at": stamp()})
    return repository.issues[-1]


WRITES = (("/issues", _issue),)
