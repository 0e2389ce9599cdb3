"""`DistTensor`: creates each in the right graph's store, and makes copies share their rows."""

import inspect
from typing import Any

from dgl.distributed import DistTensor, dist_tensor

from graphfeed.distdgl import _job, _patching
from graphfeed.distdgl._store import Store

_create_in_current = DistTensor.__init__
_SIGNATURE = inspect.signature(_create_in_current)


def _create(self: Any, *arguments: Any, **keywords: Any) -> None:
    # `__del__` reads these, even if the tensor is refused.
    self._persistent = self._owner = False
    policy = _SIGNATURE.bind(self, *arguments, **keywords).arguments.get("part_policy")
    # A single process may have several graphs open.
    store = Store.with_book(policy.partition_book) if policy else None
    try:
        with _job.making_tensors_in(store):
            _create_in_current(self, *arguments, **keywords)
    except BaseException:
        self._owner = False
        raise


def _restore(self: Any, state: dict[str, Any]) -> None:
    """A copy has the same rows, and keeps them alive as the original does."""
    vars(self).update(state)
    self._owner = self._owner and self.kvstore.add_owner(self._name)


def install() -> None:
    _patching.replace_method(DistTensor, "__init__", _create)
    _patching.replace_method(DistTensor, "__setstate__", _restore)
    dist_tensor.get_kvstore = _job.current_store
