"""Makes Python's batches from the binding's."""

from collections.abc import Mapping
from typing import Any

import torch

from graphfeed import _core, _host_copies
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
        self._pair_labels = dict(pair_labels or {})
        self._labels_on_device = dict(self._pair_labels)  # They follow the first batch there.

    def __call__(self, view: _core.BatchView) -> Any:
        if view.gpu is None:
            return self._read(view)
        view.hand_to(torch.cuda.current_stream(view.gpu).cuda_stream)
        # A tensor that is made in inference mode would not show that its host copy is out of date.
        with torch.inference_mode(False):
            return self._read(view)

    def _pick_labels(self, relation: EdgeType, positions: torch.Tensor) -> torch.Tensor:
        on_device = self._labels_on_device[relation].to(positions.device)
        self._labels_on_device[relation] = on_device
        labels = pick_rows(on_device, positions)
        if (on_host := _host_copies.find(positions)) is not None:
            _host_copies.remember(labels, pick_rows(self._pair_labels[relation], on_host))
        return labels

    def _read(self, view: _core.BatchView) -> Any:
        fields, hops, host_copies = view.fields(self._node_types, self._edge_types)
        for tensor, copy in host_copies:
            _host_copies.remember(tensor, copy)
        for relation in self._pair_labels:
            positions, loaded = (
                fields[name][relation] if self._typed else fields[name]
                for name in ("input_index", "labels")
            )
            loaded["label"] = self._pick_labels(relation, positions)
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
