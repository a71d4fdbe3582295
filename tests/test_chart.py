"""What the Helm chart renders. test_kubernetes.py installs it on a real API server."""

import re
import subprocess
import tomllib

import pytest
import yaml

from bot.config.settings import load_settings
from integrations.kubernetes.signing_in import _from_file
from tests.servers.helm import IMAGE, ROOT, helm, rendered
from tests.servers.process import program

pytestmark = pytest.mark.slow

MONITORED = "monitoring.serviceMonitor=true,monitoring.rules=true,monitoring.receiver=true"


def test_it_passes_the_linter_and_has_the_packages_version(tmp_path):
    done = helm(tmp_path, "lint", "--strict", "./deploy", *IMAGE, "--set", "rbac.actIn={shop}")
    assert done.returncode == 0, done.stdout
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((ROOT / "deploy/Chart.yaml").read_text())["appVersion"] == version


def test_by_default_one_worker_keeps_its_data_and_can_only_read(tmp_path):
    objects = rendered(tmp_path)
    assert {kind for kind, _ in objects} == {
        *("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "ConfigMap"),
        *("PersistentVolumeClaim", "Service", "Deployment"),
    }
    rules = objects["ClusterRole", "midwatch-read"]["rules"]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    workers = objects["Deployment", "midwatch"]["spec"]
    assert (workers["replicas"], workers["strategy"]) == (1, {"type": "Recreate"})
    volumes = workers["template"]["spec"]["volumes"]
    assert {"name": "data", "persistentVolumeClaim": {"claimName": "midwatch"}} in volumes
    claim = objects["PersistentVolumeClaim", "midwatch"]
    assert claim["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


def test_the_roles_follow_the_releases_namespace(tmp_path):
    objects = rendered(tmp_path, "--set", "rbac.readIn={shop},rbac.actIn={shop}")
    assert ("ClusterRoleBinding", "midwatch-read") not in objects
    for role, account in (("midwatch-read", "midwatch"), ("midwatch-act", "midwatch-actions")):
        binding = objects["RoleBinding", role]
        assert binding["metadata"]["namespace"] == "shop"
        assert [(it["name"], it["namespace"]) for it in binding["subjects"]] == [(account, "ops")]
    (condition,) = objects["ValidatingAdmissionPolicy", "midwatch-actions"]["spec"][
        "matchConditions"
    ]
    assert "'system:serviceaccount:ops:midwatch-actions'" in condition["expression"]
    assert "namespace: midwatch" not in yaml.safe_dump(list(objects.values()))


@pytest.mark.parametrize("as_a_file", [True, False])
def test_the_settings_load_as_they_were_written(as_a_file, tmp_path, monkeypatch):
    text = (
        "# Für später {{ .Values }} <é>\n"
        "sources:\n"
        "  metrics: {kind: prometheus, url: 'http://prometheus:9090', bearer_token: '${TOKEN}',\n"
        "    limits: {max_records: 2000000}}\n"
        "actions:\n"
        "  clusters: {eu-1: {kubeconfig: actions.kubeconfig, namespaces: [shop]}}\n"
    )
    given = tmp_path / "given.yml"
    if as_a_file:
        given.write_text(text, encoding="utf-8-sig", newline="\r\n")
    else:
        given.write_text(yaml.safe_dump({"settings": yaml.safe_load(text)}))
    how = ("--set-file", f"settings={given}") if as_a_file else ("--values", given)
    files = rendered(tmp_path, *how, "--set", "rbac.actIn={shop}")["ConfigMap", "midwatch-files"]
    for name, content in files["data"].items():
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKEN", "swordfish")
    source = load_settings(tmp_path / "midwatch.yml").sources["metrics"]
    assert source.bearer_token.get_secret_value() == "swordfish"
    assert source.limits.max_records == 2_000_000
    account = _from_file(tmp_path / "actions.kubeconfig", None)
    assert account.user.token_file == "/var/run/secrets/midwatch-actions/token"


def as_the_operator_writes(part):
    if isinstance(part, list):
        return [as_the_operator_writes(each) for each in part]
    if not isinstance(part, dict):
        return part
    return {
        re.sub("[A-Z]", r"_\g<0>", key).lower(): (
            value["key"] if key == "credentials" else as_the_operator_writes(value)
        )
        for key, value in part.items()
    }


def test_prometheus_takes_the_rules_and_alertmanager_the_receiver(tmp_path):
    def run(name, *arguments):
        done = subprocess.run([program(name), *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    objects, file = rendered(tmp_path, "--set", MONITORED), tmp_path / "file.yml"
    file.write_text(yaml.safe_dump(objects["PrometheusRule", "midwatch"]["spec"]))
    assert "rules found" in run("promtool", "check", "rules", file)
    watched = objects["ServiceMonitor", "midwatch"]["spec"]["selector"]["matchLabels"]
    assert watched == objects["Service", "midwatch"]["metadata"]["labels"]

    ours = as_the_operator_writes(objects["AlertmanagerConfig", "midwatch"]["spec"])
    routes = [ours["route"] | {"continue": True}, {"receiver": "pager"}]
    config = {"route": {"receiver": "pager", "routes": routes}}
    file.write_text(yaml.safe_dump(config | {"receivers": [{"name": "pager"}, *ours["receivers"]]}))
    run("amtool", "check-config", file)
    reached = run("amtool", "config", "routes", "test", f"--config.file={file}", "alertname=A")
    assert reached.strip() == "midwatch,pager"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("image.repository=", "Set image.repository"),
        ("worker=2", "'worker' not allowed"),
        ("workers=two", "/workers': got string, want integer"),
        ("workers=2", "set storage.shared=true"),
        ("workers=2,storage.shared=true", "storage.className or storage.existingClaim"),
        ("settings.timezone=UTC,existingConfigMap=mine", "keep only one"),
        ("rbac.suspendIn={argocd}", "needs rbac.actIn"),
        ("monitoring.rules=true", "needs monitoring.serviceMonitor=true"),
    ],
)
def test_wrong_values_are_refused_with_their_mend(values, message, tmp_path):
    done = helm(tmp_path, "template", "midwatch", "./deploy", *IMAGE, "--set", values)
    assert done.returncode == 1
    assert message in done.stderr
