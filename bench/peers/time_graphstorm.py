"""Run one of GraphStorm's scripts, unchanged, and time its steps. Runs in its environment.

The first argument names the script's module, and the rest are the script's.
"""

import contextlib
import multiprocessing
import os
import re
import runpy
import sys
import threading
import time
from pathlib import Path
from typing import Any

from bench import workload
from bench.comparison import APART_FROM_MODEL

WARM_UP_STEPS = 5
TIMED_STEPS = 20


def host_memory() -> float:
    """In MiB, of all processes in this network namespace, with each shared page counted once."""
    own, kib = os.readlink("/proc/self/ns/net"), 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(process / "ns/net") == own:
                rollup = (process / "smaps_rollup").read_text()
                kib += sum(map(int, re.findall(r"^Pss: +(\d+)", rollup, re.MULTILINE)))
    return kib / 1024


class Meter:
    """The model's time is the trainer's processor time outside the calls of DistDGL's API."""

    def __init__(self) -> None:
        self.steps = 0
        self._api_seconds = 0.0
        self._depth = 0
        self.sizes: list[tuple[int, int]] = []
        self.result = {"MiB a host": 0.0}
        self._started = 0.0, 0.0
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def _note_memory(self) -> None:
        self.result["MiB a host"] = max(self.result["MiB a host"], host_memory())

    def _watch_memory(self) -> None:
        # Reading it takes time, so it rests while steps are timed.
        while self.steps < WARM_UP_STEPS - 1:
            self._note_memory()
            time.sleep(1)

    def leave_out(self, owner: Any, name: str) -> None:
        function = getattr(owner, name)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            if self._depth or threading.current_thread() is not threading.main_thread():
                return function(*arguments, **keywords)
            self._depth, start = 1, time.thread_time()
            try:
                return function(*arguments, **keywords)
            finally:
                self._depth = 0
                self._api_seconds += time.thread_time() - start

        setattr(owner, name, timed)

    def end_step(self) -> None:
        import torch.distributed

        self.steps += 1
        if self.steps == 1:
            self.result["ms to the first step"] = workload.since_launch_ms()
        if self.steps == WARM_UP_STEPS:
            self._started, self._api_seconds = (time.perf_counter(), time.thread_time()), 0
        if self.steps < WARM_UP_STEPS + TIMED_STEPS:
            return
        step_ms = 1e3 * (time.perf_counter() - self._started[0]) / TIMED_STEPS
        model_ms = 1e3 * (time.thread_time() - self._started[1] - self._api_seconds) / TIMED_STEPS
        nodes, edges = (sum(each) / len(self.sizes) for each in zip(*self.sizes, strict=True))
        self._note_memory()
        times = {"ms": step_ms, "ms of the model": model_ms, APART_FROM_MODEL: step_ms - model_ms}
        workload.report(times | {"nodes": nodes, "edges": edges} | self.result)
        torch.distributed.barrier()
        for sampler in multiprocessing.active_children():
            sampler.kill()
        os._exit(0)


def attach(meter: Meter) -> None:
    import dgl.distributed
    import graphstorm.model.gnn
    import torch

    model: Any = torch.nn.parallel.DistributedDataParallel
    meter.leave_out(dgl.distributed.DistDataLoader, "__next__")
    meter.leave_out(dgl.distributed.DistTensor, "__getitem__")
    meter.leave_out(dgl.distributed.DistEmbedding, "__call__")
    meter.leave_out(dgl.distributed.optim.SparseAdam, "step")
    optimizer = graphstorm.model.gnn.GSOptimizer
    forward, step = model.forward, optimizer.step

    def forward_and_measure(self: Any, blocks: Any, *arguments: Any, **keywords: Any) -> Any:
        meter.sizes.append((blocks[0].num_src_nodes(), sum(each.num_edges() for each in blocks)))
        return forward(self, blocks, *arguments, **keywords)

    def step_and_count(self: Any) -> None:
        step(self)
        meter.end_step()

    model.forward, optimizer.step = forward_and_measure, step_and_count


def main() -> None:
    if os.environ.get("DGL_ROLE") != "server":
        attach(Meter())
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
