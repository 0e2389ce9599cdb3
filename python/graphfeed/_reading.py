"""Makes Python's batches from the binding's."""

from collections.abc import Mapping
from typing import Any

import torch

from graphfeed import _core
from graphfeed._arguments import EdgeType
from graphfeed._indexing import pick_rows
from graphfeed.batch import Batch, Hop, TypedBatch, TypedHop


class BatchReader:
    def __init__(
        self,
        schema: _core.Schema,
        pair_labels: Mapping[EdgeType, torch.Tensor] | None = None,
        masked: frozenset[str] = frozenset(),
    ) -> None:
        self._typed = schema.typed
        self._masked = masked
        self._node_types, self._edge_types = schema.node_types, schema.edge_types
        self._pair_labels = dict(pair_labels or {})  # They follow the first batch to its device.

    def __call__(self, view: _core.BatchView) -> Any:
        if view.gpu is not None:
            view.hand_to(torch.cuda.current_stream(view.gpu).cuda_stream)
        fields, hops = view.fields(self._node_types, self._edge_types)
        for relation, labels in self._pair_labels.items():
            positions, loaded = (
                fields[name][relation] if self._typed else fields[name]
                for name in ("input_index", "labels")
            )
            self._pair_labels[relation] = labels = labels.to(positions.device)
            loaded["label"] = pick_rows(labels, positions)
        fields["thinned_to"], fields["_masked"] = view.thinned_to, self._masked
        if not self._typed:
            return Batch(*view.header, **fields, hops=[Hop(**hop) for hop in hops])
        return TypedBatch(
            *view.header,
            **fields,
            hops=[TypedHop(**hop) for hop in hops],
            edge_types=list(self._edge_types),
            seed_relations=[self._edge_types[index] for index in view.seed_relations],
        )
