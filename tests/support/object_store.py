"""An S3 server, and its clients, in a network namespace that reaches nothing else."""

import contextlib
import json
import os
import subprocess

import pytest

from bench import network
from support import jobs, processes

PORT = 8333
KEY, SECRET = "tester", "made-up-for-the-test"
# Scripts that are run in the namespace can use these definitions.
PRELUDE = """
import numpy as np, graphfeed as gf
from support.s3_client import names_in, put, s3, upload
"""
# SeaweedFS's parts talk through sockets with fixed names in /tmp, which two servers would share.
# So each gets its own folder as /tmp. The program is opened first, in case the mount hides it.
WITH_OWN_TMP = 'exec 3<"$0" && mount --bind . /tmp && cd /tmp && exec /proc/self/fd/3 "$@"'


class Store:
    """A running S3 server with the bucket `lake`."""

    def __init__(self, hosts, folder):
        self.folder = folder
        self.fetched = folder / "fetched"
        self._hosts = hosts
        own = {name: value for name, value in jobs.environment().items() if "AWS" not in name}
        self.environment = own | {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{PORT}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "GRAPHFEED_FETCH_DIR": str(self.fetched),
        }

    def emptied(self, folder):
        """The same server with nothing in its bucket, for commands that run in `folder`."""
        code = "from support.s3_client import s3; s3.delete_dir_contents('lake')"
        done = self.run(*processes.python_command(code))
        assert done.returncode == 0, done.stderr
        return Store(self._hosts, folder)

    def started(self, *command, **options):
        options |= {"cwd": self.folder, "env": self.environment}
        return processes.started(self._hosts.on(0, *command), **options)

    def run(self, *command, **environment):
        return subprocess.run(
            self._hosts.on(0, *command),
            cwd=self.folder,
            env=self.environment | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def python(self, code):
        """Run Python code in the namespace, and return what it prints."""
        *python, code = processes.python_command(code)
        done = self.run(*python, PRELUDE + code)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextlib.contextmanager
def s3_store(folder):
    server = os.environ.get("GRAPHFEED_S3_SERVER")
    if obstacle := network.obstacle() if server else "./dev test installs the S3 server":
        pytest.skip(obstacle)
    (folder / "objects").mkdir()
    user = {"accessKey": KEY, "secretKey": SECRET}
    identity = {
        "name": "tester",
        "credentials": [user],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=objects", "-master.telemetry=false"]
    flags += ["-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0"]
    flags += ["-master.raftHashicorp", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    flags += ["-s3", f"-s3.port={PORT}", "-s3.config=s3.json"]
    with network.network(1) as hosts, (folder / "s3.log").open("w") as log:
        store = Store(hosts, folder)
        command = ["sh", "-c", WITH_OWN_TMP, server, "server", *flags]
        with store.started(*command, stdout=log, stderr=log):
            store.python(f"""
                import socket
                from support.processes import wait_until
                wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", {PORT})) == 0, 120)
                s3.create_dir("lake")
            """)
            yield store
