"""Prefetches stored features with a batch, though a DistDGL script asks for them only afterwards.

Once the script reads a feature for exactly the IDs of some part of its batch, such as the input
nodes, later batches arrive with those rows. The rows answer a read only if the IDs are equal.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import dgl
import torch

from graphfeed import Feature
from graphfeed.distdgl._book import Owner


class _Part(NamedTuple):
    role: str
    owner: Owner


@dataclass
class _Held:
    ids: torch.Tensor
    rows: dict[Feature, torch.Tensor]


Offer = dict[_Part, _Held]


def _parts_of(batch: Any) -> Iterator[tuple[_Part, Any]]:
    """Yield each part with its IDs, if the batch is a list of blocks or ends with one."""
    blocks = batch[-1] if isinstance(batch, tuple) and batch else batch
    if not isinstance(blocks, list) or not blocks:
        return
    if not all(isinstance(block, dgl.DGLGraph) and block.is_block for block in blocks):
        return
    for kind in blocks[0].srctypes:
        yield _Part("inputs", kind), blocks[0].srcnodes[kind].data.get(dgl.NID)
    for kind in blocks[-1].dsttypes:
        yield _Part("outputs", kind), blocks[-1].dstnodes[kind].data.get(dgl.NID)
    graphs = [each for each in batch[1:2] if isinstance(each, dgl.DGLGraph) and not each.is_block]
    for number, graph in enumerate([*graphs, *blocks]):
        for relation in graph.canonical_etypes:
            yield _Part(f"edges {number}", relation), graph.edges[relation].data.get(dgl.EID)


class Prefetch:
    """The features to prefetch for one loader. Only the trainer's thread changes this."""

    def __init__(self) -> None:
        self.wanted: Mapping[_Part, tuple[Feature, ...]] = {}
        self.offer: Offer = {}  # The prefetched rows of the trainer's current batch.

    def input_features(self) -> dict[str, tuple[str, ...]]:
        return {
            str(part.owner): tuple(feature.name for feature in features)
            for part, features in self.wanted.items()
            if part.role == "inputs"
        }

    def prepare(self, batch: Any, arrived: Mapping[Any, dict[str, torch.Tensor]]) -> Offer:
        """Read the wanted rows, except input rows that have `arrived`. Runs on any thread."""
        offer = {}
        for part, ids in _parts_of(batch):
            if ids is None or ids.dtype != torch.int64 or not ids.is_cpu or not len(ids):
                continue
            here = arrived.get(part.owner, {}) if part.role == "inputs" else {}
            rows = {
                feature: here[feature.name] if feature.name in here else feature[ids]
                for feature in self.wanted.get(part, ())
            }
            # Clone the IDs, because the script may write to the batch's.
            offer[part] = _Held(ids.clone() if rows else ids, rows)
        return offer

    def take(self, owner: Owner, feature: Feature, ids: torch.Tensor) -> torch.Tensor | None:
        """Return prefetched rows only once, because the script may write to them."""
        for part, held in self.offer.items():
            if part.owner != owner or not torch.equal(held.ids, ids):
                continue
            if feature not in (wanted := self.wanted.get(part, ())):
                self.wanted = {**self.wanted, part: (*wanted, feature)}
            return held.rows.pop(feature, None)
        return None
