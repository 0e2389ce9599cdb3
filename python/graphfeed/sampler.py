"""Batches on demand. See docs/guides/requests.md."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
import torch

from graphfeed import _arguments, _core, _gpu, _seeds
from graphfeed._reading import BatchReader
from graphfeed.errors import Error, InvalidArgumentError, UnknownLoaderError

Unknown = Literal["error", "skip"]


@dataclass(frozen=True)
class Request:
    """One batch of a stream: the arguments of `Sampler.sample`, or of `Sampler.sample_links`."""

    ids: Any = None
    _: KW_ONLY
    edges: Any = None
    pairs: Any = None
    negative_pairs: Any = None
    seed_times: Any = None
    exclude_edges: Any = None
    unknown: Unknown = "error"


def _listed(given: Any) -> Any:
    """One ID stands for a list of it, where a loader would take a string for a mask's name."""
    if isinstance(given, Mapping):
        return {key: _listed(each) for key, each in given.items()}
    return list(given) if _seeds.is_tuple_of_strings(given) else _arguments.listed(given)


def _are_few_integers(ids: Any) -> bool:
    """These can be no mask and no strings, so a small request need not look for those."""
    wanted = torch.int64 if isinstance(ids, torch.Tensor) else np.int64
    if not isinstance(ids, torch.Tensor | np.ndarray) or ids.dtype != wanted:
        return False
    return ids.ndim == 1 and ids.shape[0] <= _arguments.MOST_IDS_OF_0_AND_1


class Sampler:
    """Made by `Graph.sampler`. Any number of threads may use it at once."""

    def __init__(self, connection: _core.Connection, feed: _core.SamplerFeed, on_gpu: bool) -> None:
        self._connection: _core.Connection | None = connection  # It keeps its version in use.
        self._feed = feed
        self._on_gpu = on_gpu
        self._read = BatchReader(connection.schema)

    def __repr__(self) -> str:
        return f"<{self._feed.label}, by {self.transport}>"

    @property
    def transport(self) -> str:
        """The transport in use: "shm" or "grpc"."""
        return "shm" if self._feed.shares_memory else "grpc"

    def sample(
        self,
        ids: Any,
        epoch: int = 0,
        step: int = 0,
        *,
        seed_times: Any = None,
        exclude_edges: Any = None,
        unknown: Unknown = "error",
    ) -> Any:
        """Return the batch that a node loader would give for these seeds at that epoch and step.

        ids: Node IDs, as integers or strings. On a typed graph, a dict of those by node type.
        epoch, step: With the sampler's `seed`, they decide the draws.
        seed_times: Under `time`, one for each seed or one for all. By default, the stored ones.
        exclude_edges: Edge IDs, by relation, to leave out of every hop. Their reverses go
            too if the sampler's `exclude` is "both".
        unknown: "skip" leaves out IDs that the graph lacks; `input_index` tells which are left.
        """
        is_plain = seed_times is None and exclude_edges is None and unknown == "error"
        if is_plain and _are_few_integers(ids):
            return self._answer(
                {"seeds": [{"ids": _arguments.array("the seeds", ids)}]}, epoch, step
            )
        request = Request(ids, seed_times=seed_times, exclude_edges=exclude_edges, unknown=unknown)
        return self._answer(self._convert(request), epoch, step)

    def sample_links(
        self,
        edges: Any = None,
        epoch: int = 0,
        step: int = 0,
        *,
        pairs: Any = None,
        negative_pairs: Any = None,
        seed_times: Any = None,
        exclude_edges: Any = None,
        unknown: Unknown = "error",
    ) -> Any:
        """Return a batch as a link loader's. The arguments not listed here are those of `sample`.

        edges: Edge IDs. On a typed graph, this and the next two are dicts by relation.
        pairs: In place of `edges`, (sources, destinations), which need not be edges.
        negative_pairs: Any pairs at all, as 2 x M or 2 x N x k IDs, in place of drawn negatives.
        """
        request = Request(
            edges=edges,
            pairs=pairs,
            negative_pairs=negative_pairs,
            seed_times=seed_times,
            exclude_edges=exclude_edges,
            unknown=unknown,
        )
        return self._answer(self._convert(request), epoch, step)

    def stream(self, requests: Iterable[Any], epoch: int = 0, step: int = 0) -> Stream:
        """Give a batch for each request, in order, from `step` on. They are built ahead.

        A request is what `sample` takes as `ids`, or a `Request`. Up to `prefetch` more are read
        before a batch is given.
        """
        if isinstance(requests, str | Mapping) or not isinstance(requests, Iterable):
            raise _arguments.refuse("requests", requests, "an iterable of IDs or of gf.Request")
        epoch = _arguments.integer("epoch", epoch, unsigned=True)
        return Stream(self, requests, epoch, _arguments.integer("step", step, unsigned=True))

    def close(self) -> None:
        """Free the sampler's memory, and its streams'. Batches already delivered stay valid."""
        self._feed.close()
        self._connection = None

    def __enter__(self) -> Sampler:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answer(self, fields: dict[str, Any], epoch: int, step: int) -> Any:
        fields["epoch"] = _arguments.integer("epoch", epoch, unsigned=True)
        fields["step"] = _arguments.integer("step", step, unsigned=True)
        return self._read(_gpu.with_room_made(self._on_gpu, lambda: self._feed.sample(fields)))

    def _convert(self, request: Request) -> dict[str, Any]:
        """To the contract's BatchRequest."""
        if (connection := self._connection) is None:
            raise UnknownLoaderError(f"{self._feed.label} is closed")
        skip = _arguments.one_of("unknown", request.unknown, ("error", "skip")) == "skip"
        fields: dict[str, Any] = {"skip_unknown": skip}
        has_links = request.edges is not None or request.pairs is not None
        if has_links == (request.ids is not None):
            raise InvalidArgumentError(
                "a request takes one of ids, edges and pairs, which is not None"
            )
        if has_links:
            edges = _listed(request.edges)
            links = _seeds.Links(connection, edges, request.pairs, request.seed_times, skip)
            fields["negatives_per_row"] = links.add_negative_pairs(request.negative_pairs)
            fields["links"] = links.seeds
        elif request.negative_pairs is not None:
            raise InvalidArgumentError("negative_pairs go with edges or pairs, and not with ids")
        else:
            nodes = _seeds.Nodes(connection, _listed(request.ids), request.seed_times)
            if nodes.masked:
                raise InvalidArgumentError(
                    "a request lists its seeds; for a mask, give np.flatnonzero(mask)"
                )
            fields["seeds"] = nodes.seeds
        if request.exclude_edges is not None:
            fields["exclude_edges"] = [
                {
                    "relation": _arguments.relation_fields(key),
                    "ids": _arguments.ids("exclude_edges", ids),
                }
                for key, ids in _arguments.by_key(_listed(request.exclude_edges)).items()
            ]
        return fields


class Stream(_core.UnbrokenIterator):
    """Made by `Sampler.stream`. A request's error is raised in its place, and the stream goes on.

    After Ctrl-C or an `UnavailableError` it goes on with the same request.
    """

    def __init__(
        self, sampler: Sampler, requests: Iterable[Any], epoch: int, step: int = 0
    ) -> None:
        super().__init__()
        self._sampler = sampler
        self._requests = iter(requests)
        self._queue = _core.RequestStream(sampler._feed, epoch, step)
        self._taken: dict[int, Any] = {}  # By step: a request until it is queued, or its error.
        self._lock = threading.Lock()
        self._advance = self._queue.pop

    def __repr__(self) -> str:
        return f"<stream of {self._sampler._feed.label}, at step {self._queue.front_step}>"

    def __iter__(self) -> Stream:
        return self

    def close(self) -> None:
        """Free the slots of the batches that were built ahead. Dropping the stream does too."""
        with self._lock:
            self._queue.close()

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read_ahead(self) -> None:
        while self._queue.has_room:
            step = self._queue.next_step
            try:
                if step not in self._taken:
                    # In one call, so that Ctrl-C cannot come between taking it and keeping it.
                    self._taken.update(zip([step], self._requests, strict=False))
                if step not in self._taken:
                    return
                given = self._taken[step]
                request = given if isinstance(given, Request) else Request(given)
                self._queue.push(self._sampler._convert(request))
                del self._taken[step]
            except Exception as error:
                self._taken[step] = error
                self._queue.push_gap()

    def _current(self) -> Any:
        self._read_ahead()
        if self._queue.is_empty:
            self._queue.close()
            raise StopIteration
        try:
            view = _gpu.with_room_made(self._sampler._on_gpu, self._queue.front)
        except Error:
            self._queue.pop_if_at_fault()
            raise
        if view is None:
            self._queue.pop()
            raise self._taken.pop(self._queue.front_step - 1)
        return self._sampler._read(view)
