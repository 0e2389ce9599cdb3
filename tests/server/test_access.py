"""Tokens, mutual TLS and host names."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import graphfeed as gf
from bench import network
from support import graphs, jobs, processes
from support.processes import graphfeed, served_by_hand


def test_a_server_with_a_token_wants_it(numbered_folder, monkeypatch):
    environment = os.environ | {"GRAPHFEED_TOKEN": "sesame\n"}
    with served_by_hand(numbered_folder, env=environment) as (_, address):
        with pytest.raises(gf.AccessDeniedError, match=f"{address}.*set GRAPHFEED_TOKEN"):
            gf.connect(address)
        for wrong in ("sesamE", "sesam", "sesame!"):
            with pytest.raises(gf.AccessDeniedError, match="the token is wrong"):
                gf.connect(address, token=wrong)
        with pytest.raises(gf.InvalidArgumentError, match="printable"):
            gf.connect(address, token="a\nb")
        with gf.connect(address, token="sesame") as graph:
            graphs.check_numbered(graphs.numbered_loader(graph).batch(0, 0))
        monkeypatch.setenv("GRAPHFEED_TOKEN", "sesame")
        with gf.connect(address) as graph:
            assert graph.num_partitions == 4


def test_a_peer_with_another_token_is_named(numbered_folder):
    environment = os.environ | {"GRAPHFEED_TOKEN": "theirs"}
    with (
        served_by_hand(numbered_folder, env=environment) as (_, holder),
        served_by_hand(numbered_folder, "--no-parts", f"--hosts={holder}") as (_, address),
        pytest.raises(gf.AccessDeniedError, match=f"^[^0-9]*{holder} refused"),
        gf.connect(address) as graph,
    ):
        graphs.numbered_loader(graph)


def test_private_servers_have_a_token_that_their_user_need_not_know(numbered_folder, monkeypatch):
    with gf.open(numbered_folder, servers=2) as graph:
        (token,) = {each.environ()["GRAPHFEED_TOKEN"] for each in processes.servers()}
        assert len(token) == 32
        assert "GRAPHFEED_TOKEN" not in os.environ
        for each in psutil.Process().children(recursive=True):
            assert token not in " ".join(each.cmdline())
        with pytest.raises(gf.AccessDeniedError, match="it needs a token"):
            gf.connect(graph.address, token="")

        monkeypatch.setenv("GRAPHFEED_TOKEN", "unrelated")
        assert processes.status(graph.address)["address"] == graph.address
        gf.connect(graph.address, token="also unrelated").close()
        with gf.connect(graph.address.replace("127.0.0.1", "localhost")) as earlier:
            processes.kill(processes.private_server(0))
            with gf.connect(graph.address) as later:
                for each in (graph, earlier, later):
                    graphs.check_numbered(graphs.numbered_loader(each).batch(0, 0))

    monkeypatch.delenv("GRAPHFEED_TOKEN")
    with gf.open(numbered_folder):
        assert processes.private_server(0).environ()["GRAPHFEED_TOKEN"] != token


def test_a_token_that_the_user_chose_is_not_handed_out(numbered_folder, monkeypatch):
    monkeypatch.setenv("GRAPHFEED_TOKEN", "sesame")
    with gf.open(numbered_folder) as graph:
        monkeypatch.delenv("GRAPHFEED_TOKEN")
        with pytest.raises(gf.AccessDeniedError, match="it needs a token"):
            gf.connect(graph.address)
        gf.connect(graph.address, token="sesame").close()


AS_ANOTHER_USER = """
    import os, socket, sys, graphfeed as gf
    os.setuid(65534)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as offer:
        offer.connect("\\0graphfeed-token-" + sys.argv[1])
        print(offer.recv(100))
    try:
        gf.connect(sys.argv[1])
    except gf.AccessDeniedError:
        print("refused")
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to be another user")
def test_private_servers_refuse_another_user(numbered_folder):
    with (
        gf.open(numbered_folder) as graph,
        processes.started(processes.python_command(AS_ANOTHER_USER, graph.address)) as visitor,
    ):
        assert visitor.stdout.read().split() == ["b''", "refused"]


def test_a_server_whose_sockets_name_is_taken_offers_its_token_once_it_is_free(numbered_folder):
    address = jobs.loopback_hosts(1)
    private = os.environ | {"GRAPHFEED_TOKEN": "sesame", "GRAPHFEED_TOKEN_IS_PRIVATE": "1"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as holder:
        holder.bind(f"\0graphfeed-token-{address}")
        holder.listen()
        with served_by_hand(numbered_folder, f"--listen={address}", env=private):
            # The holder never answers, and the client gives up on it.
            gf.connect(address, token="sesame").close()
            holder.close()
            processes.wait_until(lambda: graphfeed("status", address).returncode == 0)


def test_a_client_that_waited_for_a_private_server_asks_it_for_the_token(numbered_folder):
    address = jobs.loopback_hosts(1)
    private = os.environ | {"GRAPHFEED_TOKEN": "sesame", "GRAPHFEED_TOKEN_IS_PRIVATE": "1"}
    with ThreadPoolExecutor() as pool:
        with socket.create_server(("127.0.0.1", int(address.split(":")[1]))) as not_yet:
            connecting = pool.submit(gf.connect, address, timeout=60)
            not_yet.accept()[0].close()
        with served_by_hand(numbered_folder, f"--listen={address}", env=private):
            connecting.result().close()


def make_identity(folder, name, authority=None, host="IP:127.0.0.1"):
    """Make a key and a certificate for the host. Without an authority, it is one."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt"]
    command += [
        "ec_paramgen_curve:P-256",
        "-subj",
        f"/CN={name}",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    if authority:
        command += ["-CA", folder / f"{authority}.pem", "-CAkey", folder / f"{authority}.key"]
        command += [
            "-addext",
            f"subjectAltName={host}",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
    subprocess.run(command, check=True, capture_output=True)
    return {"GRAPHFEED_TLS_CERT": str(certificate), "GRAPHFEED_TLS_KEY": str(key)}


@pytest.fixture
def member(tmp_path):
    authority = make_identity(tmp_path, "ca")["GRAPHFEED_TLS_CERT"]
    return make_identity(tmp_path, "member", "ca") | {"GRAPHFEED_TLS_CA": authority}


def test_mutual_tls_admits_only_the_authoritys_certificates(
    numbered_folder, tmp_path, monkeypatch, member
):
    make_identity(tmp_path, "other-ca")
    stranger = member | make_identity(tmp_path, "stranger", "other-ca")
    with served_by_hand(numbered_folder, env=os.environ | member) as (_, address):
        for variables in ({}, stranger):
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            with pytest.raises(gf.UnavailableError, match=f"{address}: failed to connect"):
                gf.connect(address, timeout=1)
        for name, value in member.items():
            monkeypatch.setenv(name, value)
        for graph in (gf.connect(address), gf.open(numbered_folder, servers=2)):
            with graph:
                graphs.check_numbered(graphs.numbered_loader(graph, transport="grpc").batch(0, 0))


def test_a_job_runs_over_tls(numbered_folder, tmp_path, member):
    flags = [
        f"--part-config={numbered_folder}",
        f"--hosts={jobs.loopback_hosts(2)}",
        "--num-trainers=1",
    ]
    done = graphfeed(
        "launch", *flags, "--", *jobs.DIGESTS, cwd=tmp_path, env=jobs.environment() | member
    )
    assert (done.returncode, len(jobs.lines_by_rank(done.stdout))) == (0, 2), done.stderr


def test_half_a_tls_setting_is_refused(numbered_folder, member):
    for change, complaint in [
        ({"GRAPHFEED_TLS_KEY": ""}, "GRAPHFEED_TLS_KEY is not set"),
        ({"GRAPHFEED_TLS_KEY": member["GRAPHFEED_TLS_CA"]}, "holds no PRIVATE KEY"),
        (
            {"GRAPHFEED_TLS_KEY": member["GRAPHFEED_TLS_CA"].replace(".pem", ".key")},
            "TLS key belongs",
        ),
    ]:
        done = graphfeed(
            "serve", numbered_folder, "--listen=127.0.0.1:0", env=os.environ | member | change
        )
        assert done.returncode == 1
        assert complaint in done.stderr


BY_NAME = """
    import ctypes, os, pathlib, sys, pytest, graphfeed as gf
    from support import graphs, processes
    folder, listed = sys.argv[1], pathlib.Path(os.environ["ADDRESS_FILE"])
    with pytest.raises(gf.UnavailableError, match="node1:4000.*not known"):
        gf.connect("node1:4000", timeout=1)
    listed.write_text("127.0.0.2")
    with (
        processes.served_by_hand(folder, "--listen=node1:4000") as (holder, _),
        processes.served_by_hand(folder, "--listen=node1:4001", "--no-parts", "--hosts=node1:4000"),
        gf.connect("node1:4000") as direct,
        gf.connect("node1:4001") as by_peer,
    ):
        graphs.check_numbered(graphs.numbered_loader(by_peer).batch(0, 0))
        with pytest.raises(gf.UnavailableError, match="node2 is not in peer certificate"):
            gf.connect("node2:4000", timeout=1)
        holder.kill()
        listed.write_text("127.0.0.3")
        with processes.served_by_hand(folder, "--listen=node1:4000"):
            for graph in (direct, by_peer):
                graphs.check_numbered(graphs.numbered_loader(graph).batch(0, 0))
    assert not ctypes.CDLL(None).getenv(b"GRPC_DNS_RESOLVER")
"""
OWN_NSSWITCH = ["sh", "-c", 'mount --bind "$0" /etc/nsswitch.conf && exec "$@"']


def test_a_name_that_only_nss_knows_is_found_checked_and_followed(numbered_folder, tmp_path):
    if reason := network.obstacle():
        pytest.skip(reason)
    source = jobs.ROOT / "tests/support/nss_module.c"
    module = tmp_path / "libnss_fromfile.so.2"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", module, source], check=True)
    (switch := tmp_path / "nsswitch.conf").write_text("hosts: fromfile\n")
    environment = os.environ | {
        "GRAPHFEED_TLS_CA": make_identity(tmp_path, "ca")["GRAPHFEED_TLS_CERT"],
        **make_identity(tmp_path, "node1", "ca", host="DNS:node1"),
        "ADDRESS_FILE": str(tmp_path / "address"),
        "LD_LIBRARY_PATH": str(tmp_path),
    }
    environment.pop("GRPC_DNS_RESOLVER", None)
    trainer = processes.python_command(BY_NAME, numbered_folder)
    with network.network(1) as hosts:
        command = hosts.on(0, *OWN_NSSWITCH, switch, *trainer)
        subprocess.run(command, env=environment, cwd=jobs.ROOT / "tests", check=True, timeout=120)
