"""Reads from the Kubernetes API. Every failure is a SourceError."""

import asyncio
import importlib
import json
import shlex
import ssl
from collections.abc import AsyncGenerator, Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from integrations.http import MAX_REPLY_BYTES, StatusError
from integrations.kubernetes import objects, surroundings
from integrations.kubernetes.mirror import Mirror
from integrations.kubernetes.parts import ObjectList, T
from integrations.kubernetes.settings import ClusterSettings
from integrations.protocol.source import SourceError
from integrations.safeguards.reply_cache import Recent
from integrations.throttle import request_turn

if TYPE_CHECKING:
    import httpx2

PAGE_SIZE = 250
MOST_OBJECTS = 20_000
SHARED_SECONDS = 2  # the questions of one investigation need the same few lists
WATCH_SECONDS = 30  # a connection that has died in silence is noticed soon after this
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

A = TypeVar("A")


@dataclass(frozen=True)
class Resource(Generic[T]):
    prefix: str
    plural: str
    model: type[T]
    accept: str = "application/json"
    is_watched: bool = False  # every wave needs all of them

    def path(self, namespace: str | None) -> str:
        place = f"/namespaces/{namespace}" if namespace else ""
        return f"{self.prefix}{place}/{self.plural}"


PODS = Resource("/api/v1", "pods", objects.Pod)
NODES = Resource("/api/v1", "nodes", objects.Node, is_watched=True)
EVENTS = Resource("/api/v1", "events", objects.Event)
REPLICA_SETS = Resource("/apis/apps/v1", "replicasets", objects.Controller)
REVISIONS = Resource("/apis/apps/v1", "controllerrevisions", objects.ControllerRevision)
CONTROLLERS = {
    kind: Resource("/apis/apps/v1", f"{kind.lower()}s", objects.Controller, is_watched=True)
    for kind in ("Deployment", "StatefulSet", "DaemonSet")
}
JOBS = Resource("/apis/batch/v1", "jobs", objects.Controller)
SERVICES = Resource("/api/v1", "services", surroundings.Service, is_watched=True)
SLICES = Resource("/apis/discovery.k8s.io/v1", "endpointslices", surroundings.EndpointSlice)
INGRESSES = Resource("/apis/networking.k8s.io/v1", "ingresses", surroundings.Ingress)
POLICIES = Resource("/apis/networking.k8s.io/v1", "networkpolicies", surroundings.NetworkPolicy)
QUOTAS = Resource("/api/v1", "resourcequotas", surroundings.Quota)
ACCOUNTS = Resource("/api/v1", "serviceaccounts", surroundings.Named, _ONLY_METADATA)
CLAIMS = Resource("/api/v1", "persistentvolumeclaims", surroundings.Claim)
VOLUMES = Resource("/api/v1", "persistentvolumes", surroundings.PersistentVolume)
STORAGE_CLASSES = Resource("/apis/storage.k8s.io/v1", "storageclasses", surroundings.StorageClass)
AUTOSCALERS = Resource("/apis/autoscaling/v2", "horizontalpodautoscalers", surroundings.Autoscaler)
CONFIG_MAPS = Resource("/api/v1", "configmaps", surroundings.ConfigMap)
CONFIG_MAP_NAMES = Resource(
    "/api/v1", "configmaps", surroundings.Named, _ONLY_METADATA, is_watched=True
)

# What was refused while the present question was being answered.
DENIED: ContextVar[set[str] | None] = ContextVar("denied", default=None)


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: Sequence[T]
    cut: bool = False


class KubernetesApi:
    def __init__(self, settings: ClusterSettings) -> None:
        self.settings = settings
        self._client: httpx2.AsyncClient | None = None
        self._recent = Recent()
        self._mirrors: dict[str, Mirror[Any]] = {}

    async def aclose(self) -> None:
        await self._recent.close()
        watching = [each.task for each in self._mirrors.values() if each.task.cancel()]
        await asyncio.gather(*watching, return_exceptions=True)
        if self._client:
            await self._client.aclose()

    def kubectl(self, *words: str) -> str:
        context = self.settings.context
        return shlex.join(("kubectl", *([f"--context={context}"] if context else []), *words))

    def kubectl_get(self, plurals: str, output: str = "yaml") -> str:
        places = [f"--namespace={each}" for each in self.settings.namespaces]
        return "; ".join(
            self.kubectl("get", plurals, place, f"--output={output}")
            for place in places or ["--all-namespaces"]
        )

    async def everywhere(self, resource: Resource[T]) -> Listing[T]:
        """In every namespace that the settings allow."""
        namespaces: Sequence[str | None] = self.settings.namespaces or [None]
        found = await asyncio.gather(*(self.list(resource, each) for each in namespaces))
        items = [item for listing in found for item in listing.items]
        return Listing(items, any(listing.cut for listing in found))

    async def list(
        self, resource: Resource[T], namespace: str | None = None, **selectors: str
    ) -> Listing[T]:
        path = resource.path(namespace)
        mirror = self._mirrors.get(path) if resource.is_watched and not selectors else None
        if mirror and not mirror.task.done():
            return Listing((items := mirror.items())[:MOST_OBJECTS], len(items) > MOST_OBJECTS)
        fetch = partial(self._pages, path, resource, selectors)
        return await self._recent.get((path, *selectors.items()), SHARED_SECONDS, fetch)

    async def one(self, resource: Resource[T], namespace: str | None, name: str) -> T | None:
        """None where there is no such object."""
        path = f"{resource.path(namespace)}/{quote(name, safe='')}"

        async def fetch() -> T | None:
            try:
                return _parsed(resource.model, await self.get(path, {}), path)
            except StatusError as error:
                if error.status == 404:
                    return None
                raise

        return await self._recent.get(path, SHARED_SECONDS, fetch)

    async def if_allowed(self, resource: Resource[Any], reading: Awaitable[A]) -> A | None:
        """For a kind that an older role doesn't grant, or that this cluster doesn't serve."""
        try:
            return await reading
        except StatusError as error:
            if error.status not in (403, 404):
                raise
            if error.status == 403 and (denied := DENIED.get()) is not None:
                denied.add(resource.plural)
            return None

    async def _pages(
        self, path: str, resource: Resource[T], selectors: Mapping[str, str]
    ) -> Listing[T]:
        items: list[T] = []
        paging = {"limit": str(PAGE_SIZE)}
        for _ in range(MOST_OBJECTS // PAGE_SIZE):
            try:
                body = await self.get(path, {**selectors, **paging}, resource.accept)
            except StatusError as error:
                if error.status == 410:  # the list's snapshot has expired
                    break
                raise
            page: ObjectList[T] = _parsed(ObjectList[resource.model], body, path)  # type: ignore[name-defined]
            items += page.items or ()
            if not page.metadata.token:
                if resource.is_watched and not selectors and len(items) > PAGE_SIZE:
                    watch = partial(self._watch, path, resource.accept)
                    version = page.metadata.resource_version
                    self._mirrors[path] = Mirror(resource.model, items, version, watch)
                return Listing(items)
            paging["continue"] = page.metadata.token
        return Listing(items, cut=True)

    async def _watch(self, path: str, accept: str, version: str) -> AsyncGenerator[str, None]:
        """It takes no turn in the budget, since waiting is no work for the server."""
        assert self._client
        params = {"watch": "1", "allowWatchBookmarks": "true", "resourceVersion": version}
        params["timeoutSeconds"] = str(WATCH_SECONDS)
        headers = {"Accept": accept.replace("MetadataList", "Metadata")}
        with self._explaining(self._client):
            async with (
                asyncio.timeout(WATCH_SECONDS + self.settings.timeout_seconds),
                self._client.stream("GET", path, params=params, headers=headers) as response,
            ):
                if not response.is_success:
                    raise StatusError("refused a watch", response.status_code)
                async for line in response.aiter_lines():
                    yield line

    async def get(self, path: str, params: Mapping[str, str], accept: str = "*/*") -> bytes:
        client = self._client or await self._recent.get("client", 0, self._connect)
        body = bytearray()
        with self._explaining(client):
            async with (
                request_turn(),
                asyncio.timeout(self.settings.timeout_seconds),
                client.stream("GET", path, params=params, headers={"Accept": accept}) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise SourceError(f"sent too much for {path}: set namespaces")
        if not response.is_success:
            status = response.status_code
            raise StatusError(_status_failure(status, path, bytes(body)), status)
        return bytes(body)

    @contextmanager
    def _explaining(self, client: "httpx2.AsyncClient") -> Iterator[None]:
        import httpx2

        from integrations.kubernetes.signing_in import ConfigError

        try:
            yield
        except TimeoutError:
            seconds = self.settings.timeout_seconds
            raise SourceError(
                f"did not answer in {seconds:g} s: check its load, or raise timeout_seconds"
            ) from None
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise SourceError(_transport_failure(error, str(client.base_url))) from None
        except (ConfigError, OSError, ValueError, KeyError):
            raise SourceError(
                "got no token from its kubeconfig's command or token file: try it with kubectl"
            ) from None

    async def _connect(self) -> "httpx2.AsyncClient":
        signing_in: ModuleType = await asyncio.to_thread(
            importlib.import_module, "integrations.kubernetes.signing_in"
        )
        client: httpx2.AsyncClient = await asyncio.to_thread(signing_in.client_for, self.settings)
        self._client = client
        return client


def _parsed(model: type[T], body: bytes, path: str) -> T:
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise SourceError(
            f"did not answer {path} as Kubernetes does: check the server in its kubeconfig"
        ) from None


def _transport_failure(error: BaseException, server: str) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted: check its kubeconfig's certificate authority"
    return f"can't be reached at {server} ({type(error).__name__}): check that it is running"


def _status_failure(status: int, path: str, body: bytes) -> str:
    if status == 401:
        return "refused the credentials (401): check the kubeconfig's user or the service account"
    if status == 403:
        return f"denied access to {path} (403): apply deploy/read-only-rbac.yaml, or set namespaces"
    if status == 429:
        return "is limiting requests (429): lower this source's limits, or try again later"
    try:
        reason = f": {json.loads(body)['message']:.300}"
    except (ValueError, KeyError, TypeError):
        reason = ""
    return f"failed on {path} ({status}){reason}"
