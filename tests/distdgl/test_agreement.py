"""One script, on DistDGL itself and on Graphfeed: two hosts, each with two trainers."""

import pytest
import torch

from bench import drop_in, network


def read(folder, ranks=4):
    return [torch.load(folder / f"{rank}.pt", weights_only=False) for rank in range(ranks)]


def check_same(ours, theirs, where=""):
    assert type(ours) is type(theirs), where
    if isinstance(ours, torch.Tensor):
        torch.testing.assert_close(
            ours, theirs, rtol=1e-5, atol=1e-6, msg=lambda m: f"{where}: {m}"
        )
    elif isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), where
        for key in ours:
            check_same(ours[key], theirs[key], f"{where}/{key}")
    elif isinstance(ours, list | tuple):
        assert len(ours) == len(theirs), where
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            check_same(*pair, f"{where}/{number}")
    else:
        assert ours == theirs, where


def tour_as_dgl_launches(peer, folder, *more, **variables):
    with network.network(2) as hosts:
        command = [peer.python, peer.inside / "api_tour.py", hosts.host_file, folder, *more]
        environment = drop_in.environment() | variables
        drop_in.run_as_dgl_launches(hosts, peer.graph(2), command, environment, trainers=2)
        assert not hosts.processes(0) + hosts.processes(1)
    return folder


@pytest.fixture(scope="module")
def stock(peer, tmp_path_factory):
    return tour_as_dgl_launches(peer, tmp_path_factory.mktemp("stock"))


def test_under_graphfeeds_launcher_the_results_are_distdgls(peer, stock, tmp_path):
    flags = ["--hosts=127.0.0.1,127.0.0.2", "--num_samplers=2"]
    tour = [peer.python, peer.inside / "api_tour.py", "no such file", tmp_path]
    output = peer.launch(peer.graph(2), 2, *tour, flags=flags)
    assert output.count("dgl.distributed runs on Graphfeed") == 1
    assert output.count("sees the held-out links") == 1
    check_same(read(tmp_path), read(stock))


def test_under_dgls_launcher_too_and_distdgls_optimizer_files_load(peer, stock, tmp_path):
    tour_as_dgl_launches(peer, tmp_path, stock, GRAPHFEED_DISTDGL="1")
    check_same(read(tmp_path), read(stock))
    (token,) = peer.graph(2).parent.glob("*.token-*")
    assert token.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("parts", "hosts", "trainers"), [(3, 2, 1), (1, 2, 1), (2, 1, 3)])
def test_any_number_of_partitions_goes_on_any_number_of_hosts(
    peer, tmp_path, parts, hosts, trainers
):
    flags = ["--hosts=" + ",".join(f"127.0.0.{host + 1}" for host in range(hosts))]
    tour = [peer.python, peer.inside / "api_tour.py", "", tmp_path]
    peer.launch(peer.graph(parts), trainers, *tour, flags=flags)
    seen = read(tmp_path, hosts * trainers)
    for number in (0, 1):
        local, even = (
            [own[f"splits, even={even}"][number] for own in seen] for even in (False, True)
        )
        assert max(map(len, even)) - min(map(len, even)) <= 1
        assert min(map(len, local)) > 0
        assert torch.cat(even).sort().values.equal(torch.cat(local).unique())
    saved = [own["SparseAdam"][1]["emb_states"]["SparseAdam"]["ids"] for own in seen]
    assert torch.cat(saved).sort().values.equal(torch.arange(300))
