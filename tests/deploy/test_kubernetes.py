"""The manifests, before a real API server. With no kubelet, the test runs the pods' command."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import jobs, processes

pytestmark = pytest.mark.skipif(
    "GRAPHFEED_KUBERNETES_TOOLS" not in os.environ, reason="run ./dev test --deploy"
)

MANIFEST = jobs.ROOT / "deploy/kubernetes/job.yaml"


@pytest.fixture
def apply(namespaces, tmp_path):
    tools = Path(os.environ["GRAPHFEED_KUBERNETES_TOOLS"])
    key = tmp_path / "accounts.key"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (tmp_path / "tokens.csv").write_text("secret,admin,admin,system:masters\n")
    with namespaces(1) as hosts, contextlib.ExitStack() as stack:
        log = stack.enter_context(open(tmp_path / "servers.log", "w"))
        for command in (
            [tools / "etcd", f"--data-dir={tmp_path}/etcd"],
            [
                tools / "kube-apiserver",
                "--etcd-servers=http://127.0.0.1:2379",
                "--bind-address=127.0.0.1",
                f"--advertise-address={hosts.addresses[0]}",
                f"--cert-dir={tmp_path}/certificates",
                f"--token-auth-file={tmp_path}/tokens.csv",
                "--service-account-issuer=test",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
                "--service-cluster-ip-range=10.77.1.0/24",
            ],
        ):
            stack.enter_context(processes.started(hosts.on(0, *command), stdout=log, stderr=log))

        def kubectl(*words, text=None):
            flags = [
                "--server=https://127.0.0.1:6443",
                "--token=secret",
                "--insecure-skip-tls-verify",
            ]
            command = hosts.on(
                0, tools / "kubectl", *flags, f"--cache-dir={tmp_path}/cache", *words
            )
            return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)

        processes.wait_until(lambda: kubectl("get", "namespace", "default").returncode == 0, 120)
        yield lambda text: kubectl("apply", "--validate=strict", "-ojson", "-f-", text=text)


def test_the_manifests_are_valid_and_their_command_trains(
    apply, namespaces, learnable_folder, tmp_path
):
    text = MANIFEST.read_text()
    assert (
        "startupProbe.grpc.prot"
        in apply(text.replace("grpc:\n              port", "grpc:\n              prot")).stderr
    )
    done = apply(text)
    assert done.returncode == 0, done.stderr
    (job,) = (item for item in json.loads(done.stdout)["items"] if item["kind"] == "Job")
    (container,) = job["spec"]["template"]["spec"]["containers"]

    pods = job["spec"]["completions"]
    subdomain = job["spec"]["template"]["spec"]["subdomain"]
    with namespaces(pods) as hosts, contextlib.ExitStack() as stack:
        names = [f"{job['metadata']['name']}-{index}.{subdomain}" for index in range(pods)]
        lines = [
            f"{address} {name}\n" for address, name in zip(hosts.addresses, names, strict=True)
        ]
        (tmp_path / "hosts").write_text("".join(["127.0.0.1 localhost\n", *lines]))
        named = jobs.with_names(tmp_path / "hosts")
        running = []
        for index in range(pods):
            words = [
                word.replace("$(HOST_RANK)", str(index))
                .replace("/data/parts", str(learnable_folder))
                .replace("=/saved", f"={tmp_path}/saved")
                for word in container["args"]
            ]
            command = hosts.on(index, *named, *words)
            environment = os.environ | {"GRAPHFEED_TOKEN": "sesame"}
            running.append(
                stack.enter_context(processes.started(command, cwd=jobs.ROOT, env=environment))
            )
        output = "".join(pod.communicate(timeout=300)[0] for pod in running)
    assert jobs.check_equal_weights(output, pods) > 0.85
    assert (tmp_path / "saved/train/tables.json").exists()
