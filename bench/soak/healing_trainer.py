"""The healing soak's trainer: an ordinary script with no recovery loop, which says where it is."""

import enum
import hashlib
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

import graphfeed as gf
from bench.soak.trainer import RANKS

SAVE_EVERY = 5
STEPS_PER_EPOCH = 40
_BATCH_SIZE = 128
_FEATURES, _EMBEDDING_DIM, _HIDDEN, _CLASSES = 16, 128, 32, 4


class Stage(enum.IntEnum):
    IMPORTING = 0
    RENDEZVOUS = enum.auto()
    CONNECTING = enum.auto()
    RESUMING = enum.auto()
    DENSE_STEP = enum.auto()
    SPARSE_STEP = enum.auto()
    SAVING = enum.auto()
    AT_GATE = enum.auto()


_RANK = np.dtype(
    [
        ("pid", "i8"),
        ("restarts", "i8"),
        ("stage", "i8"),
        ("step", "i8"),
        ("model", "S16"),
        ("table", "S16"),
    ]
)
_STEP = np.dtype([("trained", "i8"), ("resumed_from", "i8")])


class Ledger:
    """Shared memory for the driver and the trainers. Giving `steps` creates it."""

    def __init__(self, folder: Path, steps: int | None = None) -> None:
        def mapped(name: str, dtype: Any, size: int) -> Any:
            mode = "w+" if steps else "r+"
            return np.lib.format.open_memmap(folder / f"{name}.npy", mode, dtype, (size,))

        self.ranks = mapped("ranks", _RANK, RANKS)
        # How many times rank 0 has done each step.
        self.steps = mapped("steps", _STEP, steps or 0)
        # Trainers wait at this step, so that none runs past the kills that are still to come.
        self.gate = mapped("gate", np.int64, 1)


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = torch.nn.Linear(_FEATURES + _EMBEDDING_DIM, _HIDDEN)
        self.dropout = torch.nn.Dropout(0.3)
        self.classify = torch.nn.Linear(_HIDDEN, _CLASSES)

    def forward(self, rows: Tensor, batch: gf.Batch) -> Tensor:
        hidden = self.dropout(self.encode(torch.cat([batch.features["feat"], rows], 1)).relu())
        for hop in reversed(batch.hops):
            source, destination = hop.edge_index
            hidden = hidden.index_add(0, destination, hidden.index_select(0, source), alpha=0.2)
        logits: Tensor = self.classify(hidden[: len(batch.seeds)])
        return logits


def digest(pieces: Iterable[bytes]) -> str:
    return hashlib.blake2b(b"".join(pieces), digest_size=8).hexdigest()


def main() -> None:
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    ledger, checkpoint = Ledger(folder), folder / "checkpoint"
    status, steps = ledger.ranks[rank], len(ledger.steps)
    status["stage"] = Stage.IMPORTING
    status["pid"], status["restarts"] = os.getpid(), int(os.environ["TORCHELASTIC_RESTART_COUNT"])

    torch.manual_seed(rank)
    model = Model()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=7, gamma=0.95)
    status["stage"] = Stage.RENDEZVOUS
    dist.init_process_group("gloo")
    # Without find_unused_parameters, DDP regroups the gradients after its first update, so a
    # resumed run would round differently from an uninterrupted one.
    parallel = DistributedDataParallel(model, find_unused_parameters=True)

    status["stage"] = Stage.CONNECTING
    with gf.connect() as graph:
        embedding = gf.Embedding(graph, "nodes", _EMBEDDING_DIM, scale=0.1)
        sparse = gf.optim.SparseAdam(embedding, lr=0.01)
        loader = graph.node_loader(
            None, fanouts=[4, 2], batch_size=_BATCH_SIZE, features="feat", shuffle=True
        )
        assert len(loader) == STEPS_PER_EPOCH
        parts = {"model": model, "optimizer": optimizer, "scheduler": scheduler, "loader": loader}

        status["stage"] = Stage.RESUMING
        saved = graph.resume(checkpoint, parts)
        epoch, step = saved.get("epoch", 0), saved.get("step", 0)
        status["step"] = step
        if rank == 0 and step < steps:
            ledger.steps[step]["resumed_from"] += 1

        while step < steps:
            loader.set_epoch(epoch)
            for batch in loader:
                while ledger.gate[0] <= step:
                    status["stage"] = Stage.AT_GATE
                    time.sleep(0.002)
                status["stage"] = Stage.DENSE_STEP
                optimizer.zero_grad()
                logits = parallel(embedding(batch.node_ids), batch)
                F.cross_entropy(logits, batch.seeds % _CLASSES).backward()
                optimizer.step()
                scheduler.step()
                status["stage"] = Stage.SPARSE_STEP
                sparse.step()
                status["stage"] = Stage.DENSE_STEP
                if rank == 0:
                    ledger.steps[step]["trained"] += 1
                status["step"] = step = step + 1
                if step % SAVE_EVERY == 0:
                    status["stage"] = Stage.SAVING
                    graph.save(checkpoint, {**parts, "epoch": epoch, "step": step})
                    status["stage"] = Stage.DENSE_STEP
                if step == steps:
                    break
            epoch += 1

        status["model"] = digest(each.numpy().tobytes() for each in model.state_dict().values())
        status["table"] = digest([embedding.table[:].numpy().tobytes()])
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
