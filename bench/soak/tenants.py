"""The two jobs of the neighbours' soak. Each answers a line of input with a line of JSON."""

import hashlib
import itertools
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

import graphfeed as gf
from bench.soak import misbehavior

_CHECKED_BATCHES = 20


def _answer(reply: object) -> None:
    print(json.dumps(reply), flush=True)


def sound(address: str) -> None:
    """For each line with a number of seconds, pull batches that long, and then make requests."""
    graph = gf.connect(address, job="sound")
    ordinary = np.arange(misbehavior.HUBS, misbehavior.NODES)
    loader = graph.node_loader(
        ordinary, fanouts=[5, 5], batch_size=256, features="feat", shuffle=True
    )
    sampler = graph.sampler(fanouts=[5, 5], features="feat")
    requests = np.random.default_rng(0).choice(ordinary, (4096, 4))
    for line in sys.stdin:
        loader.set_epoch(0)
        batches = itertools.chain.from_iterable(itertools.repeat(loader))
        digest = hashlib.sha256()
        checked = [
            *itertools.islice(batches, _CHECKED_BATCHES),
            *map(sampler.sample, requests[:20]),
        ]
        while checked:
            digest.update(checked.pop().features["feat"].numpy().data)

        count, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < float(line):
            next(batches)
            count += 1

        times, end = [], time.perf_counter() + float(line)
        for ids in itertools.cycle(requests):
            start = time.perf_counter()
            sampler.sample(ids)
            times.append(time.perf_counter() - start)
            if start > end:
                break
        tail = float(np.percentile(times, 99))
        _answer({"rate": count / elapsed, "tail": tail, "digest": digest.hexdigest()})


def rogue(address: str, outside: Path) -> None:
    """For each line that names a misbehaviour, misbehave in that way until the next line."""
    with ThreadPoolExecutor(1) as pool:
        for line in sys.stdin:
            with gf.connect(address, job="rogue") as graph:
                state = misbehavior.Rogue(graph, threading.Event(), outside)
                running = pool.submit(misbehavior.WAYS[line.strip()], state)
                _answer("started")
                sys.stdin.readline()
                state.stop.set()
                running.result()
            _answer({"attempts": state.attempts, "refusals": state.refusals})


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1] == "sound":
        sound(sys.argv[2])
    else:
        rogue(sys.argv[2], Path(sys.argv[3]))
