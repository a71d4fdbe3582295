"""The parts of Argo CD's Application objects that are read."""

import re

from pydantic import Field

from incidents.values.record import Moment
from integrations.kubernetes.api import Resource
from integrations.kubernetes.parts import Metadata, Part

# Warnings may follow, and for a role, what `kubectl auth reconcile` said comes first.
_OUTCOME = re.compile(r"/\S+ (unchanged|configured|created)\b")


class ApplicationSource(Part):
    repo_url: str = Field(default="", alias="repoURL")
    chart: str = ""


class Initiator(Part):
    username: str = ""
    automated: bool = False


class Managed(Part):
    kind: str = ""
    name: str = ""
    namespace: str | None = None
    message: str = ""  # in a sync's result, kubectl's own: "deployment.apps/cart unchanged"
    status: str = ""
    hook_type: str = ""

    @property
    def has_changed(self) -> bool | None:
        """None after a server-side apply, or where a word on its health replaced kubectl's."""
        if self.status == "Pruned":
            return True
        outcome = _OUTCOME.search(self.message)
        return outcome[1] != "unchanged" if outcome else None


class Synced(Part):
    """An application has one source or several, and each form has fields of its own."""

    revision: str = ""
    revisions: tuple[str, ...] = ()
    source: ApplicationSource = ApplicationSource()
    sources: tuple[ApplicationSource, ...] = ()

    @property
    def versions(self) -> list[tuple[ApplicationSource, str]]:
        several = list(zip(self.sources, self.revisions, strict=False))
        return several or [(self.source, self.revision)]


class PastSync(Synced):
    deployed_at: Moment
    deploy_started_at: Moment | None = None
    initiated_by: Initiator = Initiator()


class SyncResult(Synced):
    resources: tuple[Managed, ...] = ()


class SyncRequest(Part):
    dry_run: bool = False


class Operation(Part):
    initiated_by: Initiator = Initiator()
    sync: SyncRequest = SyncRequest()


class OperationState(Part):
    phase: str
    started_at: Moment
    finished_at: Moment | None = None
    operation: Operation = Operation()
    sync_result: SyncResult | None = None


class ApplicationStatus(Part):
    history: tuple[PastSync, ...] = ()
    resources: tuple[Managed, ...] = ()
    operation_state: OperationState | None = None


class Destination(Part):
    name: str = ""
    server: str = ""
    namespace: str | None = None


class ApplicationSpec(Part):
    destination: Destination = Destination()


class Application(Part):
    metadata: Metadata
    spec: ApplicationSpec = ApplicationSpec()
    status: ApplicationStatus = ApplicationStatus()


APPLICATIONS = Resource("/apis/argoproj.io/v1alpha1", "applications", Application, is_watched=True)
