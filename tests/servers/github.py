"""GitHub Enterprise's REST API, as far as Midwatch uses it, over real git repositories."""

import base64
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.servers.git_repository import Repository
from tests.servers.github_writes import WRITES, Refusal
from tests.servers.loopback import serving

TOKEN = "test-token"
_REPOSITORY = re.compile(r"/api/v3/repos/([^/]+/[^/]+)(/.*)?")


class GitHub:
    def __init__(self, folder):
        self.folder = folder
        self.web = self.url = None
        self.requests = []  # (path, params)
        self.billed = 0  # the answers that count against the rate limit
        self.refusal = None  # the Refusal that every request gets
        self.forbidden = set()  # endpoints that the token has no permission for: "pulls"
        self.lost_replies = 0  # so many writes are made, and answered with an error
        self.hanging = False
        self.closing = threading.Event()
        self._repositories = {}

    def repository(self, name):
        self._repositories[name.casefold()] = Repository(self.folder / name, name)
        return self._repositories[name.casefold()]

    def settings(self, **more):
        return {"kind": "github", "url": self.url, "bearer_token": TOKEN, **more}

    def respond(self, target, headers, body=None):
        """With a body, it is a POST."""
        url = urlsplit(target)
        path, params = unquote(url.path), dict(parse_qsl(url.query))
        self.requests.append((path, params))
        if self.hanging:
            self.closing.wait(30)
        try:
            status, reply, more = self._route(path, params, headers, body)
        except Refusal as refusal:
            return refusal.reply
        tag = f'W/"{hash(json.dumps(reply)):x}"'
        if headers.get("If-None-Match") == tag:
            return 304, None, {"ETag": tag}
        self.billed += 1
        return status, reply, more | {"ETag": tag}

    def _route(self, path, params, headers, body):
        if self.refusal:
            raise self.refusal
        if not headers.get("User-Agent"):
            raise Refusal(403, "Please make sure your request has a User-Agent header")
        if headers.get("Authorization", f"Bearer {TOKEN}") != f"Bearer {TOKEN}":
            raise Refusal(401, "Bad credentials")
        for owner, _, _ in (name.partition("/") for name in self._repositories):
            if path.casefold() == f"/api/v3/users/{owner}":
                return 200, {"login": owner, "type": "Organization"}, {}
        parts = _REPOSITORY.fullmatch(path)
        repository = parts and self._repositories.get(parts[1].casefold())
        if repository and "Authorization" in headers:  # a private repository hides from strangers
            for pattern, endpoint in WRITES if body is not None else ():
                if re.fullmatch(pattern, parts[2] or ""):
                    made = endpoint(repository, body, f"{self.web}/{repository.name}")
                    if self.lost_replies:
                        self.lost_replies -= 1
                        raise Refusal(502, "Bad Gateway")
                    return 201, made, {}
            for pattern, endpoint, known in _ROUTES if body is None else ():
                if found := re.fullmatch(pattern, parts[2] or ""):
                    if endpoint.__name__.lstrip("_") in self.forbidden:
                        raise Refusal(403, "Resource not accessible by personal access token")
                    # GitHub ignores these, so a client that relies on one gets a wrong answer.
                    if unknown := set(params) - {"page", "per_page", *known}:
                        raise Refusal(400, f"no such filter: {unknown}")
                    page = _Page(self.web + path, params)
                    return 200, endpoint(repository, params, page, *found.groups()), page.headers
        raise Refusal(404, "Not Found")


class _Page:
    def __init__(self, url, params):
        self._url, self._params = url, params
        self.number = int(params.get("page", 1))
        self.headers = {}

    def of(self, items):
        size = min(int(self._params.get("per_page", 30)), 100)
        if len(items) > self.number * size:
            following = urlencode(self._params | {"page": self.number + 1})
            self.headers["Link"] = f'<{self._url}?{following}>; rel="next"'
        return items[(self.number - 1) * size : self.number * size]


def _about(repository, params, page):
    return {"full_name": repository.name, "default_branch": "main", "private": True}


def _compare(repository, params, page, base, head):
    base, head = repository.resolve(base), repository.resolve(head)
    if not base or not head:
        raise Refusal(404, "Not Found")
    ahead, behind = repository.log(f"{base}..{head}")[::-1], repository.log(f"{head}..{base}")
    statuses = [["identical", "behind"], ["ahead", "diverged"]]
    compared = {
        "status": statuses[bool(ahead)][bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": page.of(ahead) if params else ahead[-250:],
    }
    if page.number == 1:
        compared["files"] = repository.changed_files(base, head)[:300]
    return compared


def _commits(repository, params, page):
    if not (sha := repository.resolve(params.get("sha", "main"))):
        raise Refusal(404, "Not Found")
    return page.of(repository.log(sha, "--", params.get("path", ".")))


def _pulls(repository, params, page, ref):
    if not (sha := repository.resolve(ref)):
        raise Refusal(422, f"No commit found for SHA: {ref}")
    return page.of([repository.pulls[sha]] if sha in repository.pulls else [])


def _deployments(repository, params, page):
    filters = {key: value for key, value in params.items() if "page" not in key}
    found = [each for each in repository.deployments if filters.items() <= each.items()]
    return page.of([{k: v for k, v in each.items() if k != "statuses"} for each in found[::-1]])


def _statuses(repository, params, page, number):
    for deployment in repository.deployments:
        if deployment["id"] == int(number):
            return page.of(deployment["statuses"][::-1])
    raise Refusal(404, "Not Found")


def _issues(repository, params, page):
    return page.of(
        [each for each in repository.issues[::-1] if each["updated_at"] >= params.get("since", "")]
    )


def _git_commit(repository, params, page, ref):
    if not (sha := repository.resolve(ref)):
        raise Refusal(404, "Not Found")
    tree, *parents = repository.git("show", "--no-patch", "--format=%T %P", sha).split()
    return {"sha": sha, "tree": {"sha": tree}, "parents": [{"sha": each} for each in parents]}


def _commit(repository, params, page, ref):
    bare = _git_commit(repository, params, page, ref)
    (commit,) = repository.log("-1", bare["sha"])
    commit["commit"]["tree"] = bare["tree"]
    files = [repository.changed_files(it["sha"], bare["sha"]) for it in bare["parents"][:1]]
    return commit | {"parents": bare["parents"], "files": files[0] if files else []}


def _tree(repository, params, page, sha):
    entries = []
    for row in repository.git("ls-tree", "--long", sha).splitlines():
        about, path = row.split("\t")
        mode, kind, sha, size = about.split()
        sized = {} if size == "-" else {"size": int(size)}
        entries.append({"path": path, "mode": mode, "type": kind, "sha": sha} | sized)
    return {"tree": entries, "truncated": False}


def _blob(repository, params, page, sha):
    content = repository.git("cat-file", "blob", sha, raw=True).encode()
    return {"content": base64.encodebytes(content).decode(), "encoding": "base64"}


def _opened(repository, params, page):
    owner = repository.name.partition("/")[0]
    return page.of([it for it in repository.opened if params["head"] == f"{owner}:{it['head']}"])


_ROUTES = (
    ("/pulls", _opened, ("head", "state")),
    ("/git/commits/(\\w+)", _git_commit, ()),
    ("/git/trees/(\\w+)", _tree, ()),
    ("/git/blobs/(\\w+)", _blob, ()),
    ("/issues", _issues, ("state", "since")),
    ("", _about, ()),
    (r"/compare/(.+)\.\.\.(.+)", _compare, ()),
    ("/commits", _commits, ("sha", "path")),
    ("/commits/([^/]+)/pulls", _pulls, ()),
    ("/commits/(.+)", _commit, ()),
    ("/deployments", _deployments, ("sha", "ref", "task", "environment")),
    (r"/deployments/(\d+)/statuses", _statuses, ()),
)


@contextmanager
def github(folder):
    service = GitHub(folder)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def do_GET(self, sent=None):
            status, body, headers = service.respond(self.path, self.headers, sent)
            content = b"" if status == 304 else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                sent = {"Content-Type": "application/json", "Content-Length": len(content)}
                for name, value in (sent | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with serving(Handler) as server:
        service.web = f"http://127.0.0.1:{server.server_port}"
        service.url = f"{service.web}/api/v3"
        try:
            yield service
        finally:
            service.closing.set()
