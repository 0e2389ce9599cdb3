import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time

import psutil

# What follows this in a command gets only loopback, and sees only its own processes. It needs root.
ISOLATED = [
    *("unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "$@"', "sh"),
]


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition did not come true"
        time.sleep(0.005)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _running(program, root):
    found = []
    for child in (root or psutil.Process()).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if os.path.basename(child.exe()) == program:
                found.append(child)
    return found


def samplers(root=None):
    return _running("graphfeed-sampler", root)


def servers(root=None):
    found = {}
    for each in _running("graphfeed", root):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "serve" in each.cmdline():
                found[each] = each.ppid()
    # A sampler that is being started looks like its server.
    return [each for each, parent in found.items() if parent not in {one.pid for one in found}]


def mappings(process, label):
    with open(f"/proc/{process.pid}/maps") as maps:
        return {line.split()[4] for line in maps if label in line}


def ring_mappings(process):
    return mappings(process, "graphfeed-ring")


def port_of(server):
    (port,) = {each.laddr.port for each in server.net_connections() if each.status == "LISTEN"}
    return port


def private_server(position):
    """Return the server at that position. Exactly one graph must be open."""
    (server,) = [each for each in servers() if each.cmdline()[4] == str(position)]
    return server


def stop(process):
    process.suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED)


def kill(process):
    process.kill()
    wait_until(lambda: is_gone(process))


def python_command(code, *arguments):
    return [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]


@contextlib.contextmanager
def started(command, **options):
    """Run a command with text pipes, and kill it at the end if it is still there."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def graphfeed(*arguments, **options):
    command = ["graphfeed", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, check=False, **options
    )


def status(address):
    done = graphfeed("status", address, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextlib.contextmanager
def served_by_hand(folder, *arguments, **options):
    """Give the process and the address of a `graphfeed serve`."""
    if not any(str(word).startswith(("--listen", "--host-rank")) for word in arguments):
        arguments = (*arguments, "--listen=127.0.0.1:0")
    with started(
        ["graphfeed", "serve", folder, *arguments], stderr=subprocess.PIPE, **options
    ) as server:
        line = server.stderr.readline()
        assert "serving" in line
        yield server, line.split()[-1]
