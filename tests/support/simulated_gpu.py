"""Puts the simulated GPU of tests/cuda behind device="cuda". Its tensors are CPU tensors."""

import contextlib
import ctypes
import shutil
import time
import types
from pathlib import Path

import torch


class Counts(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_uint64)
        for name in (
            *("capacity", "refuses_locks", "allocations", "allocated_bytes"),
            *("locks", "locked_bytes", "uploads", "unlocked_uploads", "host_waits"),
            *("unpinned_locks", "other_threads"),
        )
    ]


class Event:
    """The default stream works at once, so an event happens when it is recorded."""

    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.seconds = time.perf_counter()

    def elapsed_time(self, later):
        return 1000 * (later.seconds - self.seconds)


def module_path():
    return Path(shutil.which("graphfeed")).with_name("graphfeed-simulated-gpu.so")


def give_pytorch_a_gpu(monkeypatch):
    default_stream = types.SimpleNamespace(cuda_stream=0)
    for name, replacement in {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "set_device": lambda _: None,
        "get_device_name": lambda _: "Simulated GPU",
        "current_stream": lambda _: default_stream,
        "Stream": lambda: default_stream,
        "stream": contextlib.nullcontext,
        "synchronize": lambda: None,
        "_sleep": lambda _: None,
        "Event": Event,
    }.items():
        monkeypatch.setattr(torch.cuda, name, replacement)


def install(monkeypatch):
    """Install the simulated GPU, and return its counters."""
    give_pytorch_a_gpu(monkeypatch)
    monkeypatch.setenv("GRAPHFEED_CUDA_MODULE", str(module_path()))
    find_counts = ctypes.CDLL(module_path()).graphfeed_simulated_counts
    find_counts.restype = ctypes.POINTER(Counts)
    counts = find_counts().contents
    counts.allocations = counts.locks = counts.uploads = counts.unlocked_uploads = 0
    counts.capacity = 2**32
    return counts
