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


def _tree(repository, body, web):
    index = repository.folder / ".git" / "scratch-index"
    require(repository.git("cat-file", "-t", body["base_tree"], check=False) == "tree", "base_tree")
    repository.git("read-tree", body["base_tree"], index=index)
    for entry in body["tree"]:
        require(("sha" in entry) != ("content" in entry), "give sha or content")
        require(entry["mode"] in ("100644", "100755") and entry["type"] == "blob", "mode")
        if "content" in entry:
            sha = repository.git("hash-object", "-w", "--stdin", stdin=entry["content"])
            change = ("--add", "--cacheinfo", f"{entry['mode']},{sha},{entry['path']}")
        else:
            require(repository.git("ls-files", entry["path"], index=index), "no such file")
            change = ("--force-remove", entry["path"])
        repository.git("update-index", *change, index=index)
    return {"sha": repository.git("write-tree", index=index)}


def _commit(repository, body, web):
    require(body.get("message") and all(map(repository.resolve, body["parents"])), "commit")
    parents = [part for sha in body["parents"] for part in ("-p", sha)]
    return {"sha": repository.git("commit-tree", body["tree"], *parents, stdin=body["message"])}


def _ref(repository, body, web):
    require(body["ref"].startswith("refs/") and body["ref"].count("/") >= 2, "ref")
    require(not repository.resolve(body["ref"]), "Reference already exists")
    repository.git("update-ref", body["ref"], body["sha"])
    return {"ref": body["ref"], "object": {"sha": body["sha"]}}


def _pull(repository, body, web):
    head, base = (repository.resolve(f"refs/heads/{body[end]}") for end in ("head", "base"))
    require(head and base and repository.log(f"{base}..{head}"), "No commits between them")
    require(0 < len(body.get("title", "")) <= 256 and len(body["body"]) <= 65536, "title")
    require(all(each["head"] != body["head"] for each in repository.opened), "already exists")
    repository.opened.append(body | {"html_url": f"{web}/pull/{900 + len(repository.opened)}"})
    return repository.opened[-1]


WRITES = (
    ("/issues", _issue),
    ("/git/trees", _tree),
    ("/git/commits", _commit),
    ("/git/refs", _ref),
    ("/pulls", _pull),
)
