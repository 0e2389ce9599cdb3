"""`graphfeed check-gpu`. The simulated GPU's times mean nothing, and are not looked at."""

import re

import pytest
import torch

from graphfeed import _reading
from graphfeed.check_gpu import _timings
from graphfeed.check_gpu.__main__ import check
from support import processes, simulated_gpu
from support.graphs import NUMBERED_NODES, digests, numbered_loader


def test_it_compares_every_kind_of_loader_and_times_four_ways(gpu, capsys):
    assert check("cuda", 1000) == 0
    output = capsys.readouterr().out
    same = re.findall(r"^  (.+?) +(shm|grpc) +same$", output, re.MULTILINE)
    assert len(same) == 26
    kinds = ("nodes", "links", "typed links", "device_cache", "widen", "8 and 4 bits")
    assert set(same) >= {(kind, transport) for kind in kinds for transport in ("shm", "grpc")}
    assert len(re.findall(r"[\d.]+ ms +[\d.]+ s +[\d.]+%$", output, re.MULTILINE)) == 4
    assert re.search(r"spends [\d.]+% of that waiting for batches", output)


def test_one_wrong_bit_fails_it(simulated, monkeypatch, capsys):
    read = _reading.BatchReader.__call__

    def read_wrongly(reader, view):
        batch = read(reader, view)
        if (
            view.gpu is not None
            and "4bit" in batch.features
            and (batch.epoch, batch.step) == (1, 2)
        ):
            batch.features["4bit"].view(torch.int32)[-1, -1] ^= 1
        return batch

    monkeypatch.setattr(_reading.BatchReader, "__call__", read_wrongly)
    assert check("cuda", 1000) == 1
    output, errors = capsys.readouterr()
    assert output.count("batch.features['4bit'] differs in batch 6") == 4
    assert output.count(" same\n") == 22
    assert "loaders that differ from the CPU's: 4" in errors
    assert "GraphSAGE" not in output


def test_the_pinned_gather_gives_the_same_batches(numbered):
    rows = torch.arange(float(NUMBERED_NODES))[:, None].repeat(1, 20)
    gather = _timings._PinnedGather(numbered_loader(numbered, features=[]), rows, rows.device)
    expected = list(numbered_loader(numbered))
    for batch in expected:
        batch.features = {"float32": batch.features["feat"]}
    assert digests(gather) == digests(expected)


def test_waiting_is_the_time_between_steps(simulated, monkeypatch):
    clock = [0.0]

    def spend(seconds):
        clock[0] += seconds

    monkeypatch.setattr(
        simulated_gpu.Event, "record", lambda event: setattr(event, "seconds", clock[0])
    )
    epoch = _timings._time_epoch(map(spend, [3, 1, 0, 0]), lambda _: spend(9))
    assert epoch == pytest.approx((40, 0.1))


@pytest.mark.parametrize(
    ("waiting", "words"), [(0.049, "4.9% .* is under 5%"), (0.05, "5.0% .* is NOT under")]
)
def test_it_says_whether_the_wait_is_under_5_percent(waiting, words):
    verdict = _timings.verdict(_timings.Epoch(1, waiting), _timings.Epoch(4, 0.7))
    assert re.search(words, verdict)
    assert "0.25 times as long" in verdict


def test_a_lack_of_memory_is_an_error_with_advice(simulated, capsys):
    simulated.capacity = simulated.allocated_bytes
    assert check("cuda", 1000) == 1
    assert re.search("a batch needs .*; free some memory", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("device", "message"),
    [("cuda:1", "no GPU 1 (valid: 0 to 0)"), ("cpu", '--device is "cpu"'), ("gpu", "is 'gpu'")],
)
def test_a_wrong_device_is_refused(simulated, capsys, device, message):
    assert check(device, 1000) == 1
    assert message in capsys.readouterr().err


def test_the_command_says_what_is_missing_without_a_gpu():
    if torch.cuda.is_available():
        pytest.skip("there is a GPU")
    done = processes.graphfeed("check-gpu", "--device=cuda:2")
    lack = "finds no GPU or driver" if torch.version.cuda else "was built without CUDA"
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        f'graphfeed: --device is "cuda:2", but this PyTorch {lack}; '
        "check-gpu needs an NVIDIA GPU and a PyTorch with CUDA\n"
    )
    assert processes.graphfeed("check-gpu", "--nodes=5").returncode == 2
