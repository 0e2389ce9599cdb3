"""Makes Python batches from the binding's `BatchView`."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from graphfeed import _core, _host_copies, _lazy, _unread
from graphfeed._arguments import EdgeType
from graphfeed._indexing import pick_rows
from graphfeed.batch import Batch, Hop, TypedBatch, TypedHop


class BatchReader:
    def __init__(
        self,
        schema: _core.Schema,
        own_labels: Mapping[Any, torch.Tensor] | None = None,
        masked: frozenset[str] = frozenset(),
    ) -> None:
        self._typed = schema.typed
        self._masked = masked
        self._node_types, self._edge_types = schema.node_types, schema.edge_types
        self._own_labels = dict(own_labels or {})
        self._labels_on_device = dict(self._own_labels)  # Moved there with the first batch.

    def __call__(self, view: _core.BatchView) -> Any:
        if view.gpu is None:
            return self._read(view)
        view.hand_to(torch.cuda.current_stream(view.gpu).cuda_stream)
        # Inference tensors have no version counter, which is how a stale host copy is detected.
        with torch.inference_mode(False):
            return self._read(view)

    def _pick_labels(self, owner: Any, positions: torch.Tensor) -> torch.Tensor:
        on_device = self._labels_on_device[owner].to(positions.device)
        self._labels_on_device[owner] = on_device
        labels = pick_rows(on_device, positions)
        if (on_host := _host_copies.find(positions)) is not None:
            _host_copies.remember(labels, pick_rows(self._own_labels[owner], on_host))
        return labels

    def _read(self, view: _core.BatchView) -> Any:
        # A graph may have thousands of relations, so the fields by relation are lazy. On a GPU
        # they are not, since tensors must be copied now, on the stream that received the batch.
        has_visits = view.has_visits
        defer = self._typed and view.gpu is None and not has_visits
        fields, hops, host_copies, deferred = view.fields(self._node_types, self._edge_types, defer)
        for tensor, copy in host_copies:
            _host_copies.remember(tensor, copy)
        fields["thinned_to"], fields["_masked"] = view.thinned_to, self._masked
        relations = self._visits_as_edges(hops) if has_visits else self._edge_types
        if not self._typed:
            batch = Batch(*view.header, **fields, hops=[Hop(**hop) for hop in hops])
            for owner in self._own_labels:
                batch.labels["label"] = self._pick_labels(owner, batch.input_index)
            return batch

        fields["edge_types"] = list(relations)
        fields["seed_relations"] = [self._edge_types[index] for index in view.seed_relations]
        if defer:
            typed = self._with_unread_fields(view, fields, hops, deferred)
        else:
            typed = TypedBatch(*view.header, **fields, hops=[TypedHop(**hop) for hop in hops])
        for owner in self._own_labels:
            positions = typed.input_index[owner]
            typed.labels[owner]["label"] = self._pick_labels(owner, positions)
        return typed

    def _visits_as_edges(self, hops: list[dict[str, Any]]) -> list[EdgeType]:
        """Turn visits into edges, and return their relation, which is not a stored one."""
        relations = []
        for hop in hops:
            pairs, counts = hop.pop("visit_index"), hop.pop("visit_counts")
            if not self._typed:
                hop["edge_index"], hop["edge_features"] = pairs, {"visits": counts}
                continue
            (kind,) = pairs
            relations = [(kind, "visits", kind)]
            hop["edge_index"] = {relations[0]: pairs[kind]}
            hop["edge_features"] = {relations[0]: {"visits": counts[kind]}}
        return relations

    def _with_unread_fields(
        self,
        view: _core.BatchView,
        fields: dict[str, Any],
        hops: list[dict[str, Any]],
        deferred: list[tuple[str, int, bool]],
    ) -> TypedBatch:
        roles = {name: role for name, role, _ in deferred}
        seed_relations = list(fields["seed_relations"])
        source = _unread.Source(
            view, self._node_types, self._edge_types, seed_relations, len(hops), roles
        )
        nothing = _unread.NothingLoaded(self._edge_types)
        of_batch: dict[str, Callable[[], Any]] = {} if "labels" in fields else {"labels": nothing}
        of_hops: list[dict[str, Callable[[], Any]]] = [{"edge_features": nothing} for _ in hops]
        for name, role, is_of_hops in deferred:
            for hop, makers in enumerate(of_hops if is_of_hops else [of_batch]):
                makers[name] = _unread.Field(source, role, hop)

        fields["epoch"], fields["step"], fields["global_size"], fields["layout"] = view.header
        fields["hops"] = [_lazy.create(TypedHop, *each) for each in zip(hops, of_hops, strict=True)]
        return _lazy.create(TypedBatch, fields, of_batch)
