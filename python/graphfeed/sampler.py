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
    """The arguments for one batch of a stream. Give one of `ids`, `edges` and `pairs`.

    Attributes:
        ids: Node IDs, as for `Sampler.sample`.
        edges: Edge IDs, as for `Sampler.sample_links`.
        pairs: `(sources, destinations)`, as for `Sampler.sample_links`.
        negative_pairs: As for `Sampler.sample_links`.
        seed_times: As for `Sampler.sample`.
        exclude_edges: As for `Sampler.sample`.
        unknown: As for `Sampler.sample`.
    """

    ids: Any = None
    _: KW_ONLY
    edges: Any = None
    pairs: Any = None
    negative_pairs: Any = None
    seed_times: Any = None
    exclude_edges: Any = None
    unknown: Unknown = "error"


def _listed(given: Any) -> Any:
    """Wrap a single ID in a list, so that a string is not taken for the name of a mask."""
    if isinstance(given, Mapping):
        return {key: _listed(each) for key, each in given.items()}
    return list(given) if _seeds.is_tuple_of_strings(given) else _arguments.listed(given)


def _are_few_integers(ids: Any) -> bool:
    """Whether `ids` is a short int64 array, which needs no check for masks or strings."""
    wanted = torch.int64 if isinstance(ids, torch.Tensor) else np.int64
    if not isinstance(ids, torch.Tensor | np.ndarray) or ids.dtype != wanted:
        return False
    return ids.ndim == 1 and ids.shape[0] <= _arguments.MOST_IDS_OF_0_AND_1


class Sampler:
    """Builds batches on demand. `Graph.sampler` and `Graph.walk_sampler` return one.

    Any number of threads may use it at once, and `with` closes it. See docs/guides/requests.md.
    """

    def __init__(self, connection: _core.Connection, feed: _core.SamplerFeed, on_gpu: bool) -> None:
        self._connection: _core.Connection | None = connection  # Keeps the version open.
        self._feed = feed
        self._on_gpu = on_gpu
        self._read = BatchReader(connection.schema)

    def __repr__(self) -> str:
        return f"<{self._feed.label}, by {self.transport}>"

    @property
    def transport(self) -> str:
        """The transport in use: `"shm"` or `"grpc"`."""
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

        Args:
            ids: Node IDs, as integers or strings. On a typed graph, a dict of those by node type. A
                request lists its seeds, so it takes neither a mask nor `None`.
            epoch: With `step` and the sampler's `seed`, it decides the draws.
            step: See `epoch`. For training, pass a different step in each call.
            seed_times: With `time`, a time for each seed, or one for all. The default is the seeds'
                stored times.
            exclude_edges: Edge IDs to hide from every hop, by relation on a typed graph. They are
                matched by their ends, and with edge times by their time too. Their reverses are
                hidden as well if the sampler's `exclude` is `"both"`.
            unknown: What to do with an ID that the graph lacks. `"error"` rejects the request.
                `"skip"` leaves the ID out, and `batch.input_index` tells which seeds remain.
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
        """Return the batch that a link loader would give for these links.

        On a typed graph, `edges`, `pairs` and `negative_pairs` are dicts by relation.

        Args:
            edges: Edge IDs.
            epoch: As for `sample`.
            step: As for `sample`.
            pairs: `(sources, destinations)`, in place of `edges`. The pairs need not be edges.
            negative_pairs: Any pairs, as 2 x M or 2 x N x k IDs, in place of drawn negatives. See
                docs/guides/requests.md#your-own-negatives.
            seed_times: As for `sample`.
            exclude_edges: As for `sample`.
            unknown: As for `sample`. `"skip"` cannot be used with `negative_pairs`.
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
        """Return an iterator over a batch for each request, built ahead and delivered in order.

        Up to `prefetch` later requests are read before a batch is delivered. See
        docs/guides/requests.md#streams.

        Args:
            requests: Any iterable. Each item is a `Request`, or what `sample` takes as `ids`.
            epoch: The epoch of all the batches.
            step: The step of the first batch. Later batches count up from it.
        """
        if isinstance(requests, str | Mapping) or not isinstance(requests, Iterable):
            raise _arguments.refuse("requests", requests, "an iterable of IDs or of gf.Request")
        epoch = _arguments.integer("epoch", epoch, unsigned=True)
        return Stream(self, requests, epoch, _arguments.integer("step", step, unsigned=True))

    def close(self) -> None:
        """Free the memory of the sampler and its streams. Batches already delivered stay valid."""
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
        """Return the request as the fields of graphfeed.proto's BatchRequest."""
        if (connection := self._connection) is None:
            raise UnknownLoaderError(f"{self._feed.label} is closed")
        skip = _arguments.one_of("unknown", request.unknown, ("error", "skip")) == "skip"
        fields: dict[str, Any] = {"skip_unknown": skip}
        has_links = request.edges is not None or request.pairs is not None
        if has_links == (request.ids is not None):
            raise InvalidArgumentError(
                "a request takes one of ids, edges and pairs; give exactly one that is not None"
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
    """An iterator over the batches of a series of requests. `Sampler.stream` returns one.

    A wrong request raises its error in place of its batch, and the stream then continues with the
    next request. After Ctrl-C or an `UnavailableError`, it retries the same request. `with` closes
    the stream.
    """

    def __init__(
        self, sampler: Sampler, requests: Iterable[Any], epoch: int, step: int = 0
    ) -> None:
        super().__init__()
        self._sampler = sampler
        self._requests = iter(requests)
        self._queue = _core.RequestStream(sampler._feed, epoch, step)
        # By step: a request that was read and is not yet queued, or the error that it raised.
        self._taken: dict[int, Any] = {}
        self._lock = threading.Lock()
        self._advance = self._queue.pop

    def __repr__(self) -> str:
        return f"<stream of {self._sampler._feed.label}, at step {self._queue.front_step}>"

    def __iter__(self) -> Stream:
        return self

    def close(self) -> None:
        """Free the batches that were built ahead. Garbage collection of the stream does so too."""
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
                    # One call reads and stores the request, so that Ctrl-C cannot lose it.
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
