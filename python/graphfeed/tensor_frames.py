"""Converts PyTorch Frame's `TensorFrame` to stored features, and back.

Each of a frame's blocks of columns is one feature, so that a row is read in few pieces. The
feature's name says what it holds, as in `tf:{"stype": "numerical", "columns": ["age"]}`. See
docs/guides/relational.md#tensorframes.
"""

import functools
import itertools
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from graphfeed.errors import InvalidArgumentError

_MARK = ':{"stype": '
# Lists are padded to the longest. That is rejected if the result exceeds both of these limits: a
# count of numbers, and a multiple of the lists' own values.
_MOST_PADDED_NUMBERS = 1 << 27
_MOST_PADDING = 32


def is_frame(value: object) -> bool:
    """Return whether `value` is a `TensorFrame`, without importing PyTorch Frame."""
    module = sys.modules.get("torch_frame")
    return module is not None and isinstance(value, module.TensorFrame)


def attribute_of(name: str) -> str:
    """Return the name of the frame that a stored feature belongs to, or else `name` itself."""
    return name.partition(_MARK)[0]


def _padded(lists: Any, columns: list[str]) -> tuple[Tensor, Tensor]:
    lengths = lists.offset.diff().view(lists.num_rows, lists.num_cols).cpu()
    longest = int(lengths.max()) if lengths.numel() else 0
    if lengths.numel() * longest > max(_MOST_PADDED_NUMBERS, _MOST_PADDING * len(lists.values)):
        row, column = divmod(int(lengths.argmax()), lists.num_cols)
        raise InvalidArgumentError(
            f"row {row} of the column {columns[column]!r} has {longest} values, and every list "
            "would be stored at that length; cut the long lists short"
        )
    values = torch.zeros(*lengths.shape, max(longest, 1), dtype=lists.values.dtype)
    values[torch.arange(values.size(2)) < lengths[..., None]] = lists.values.cpu()
    return values, lengths.int()


def _parts(frame: Any) -> Iterator[tuple[dict[str, Any], Tensor]]:
    for stype, block in frame.feat_dict.items():
        columns = frame.col_names_dict[stype]
        about = {"stype": stype.value, "columns": columns}
        if isinstance(block, Tensor):
            yield about, block
        elif stype.use_multi_embedding_tensor:
            yield about | {"widths": block.offset.diff().tolist()}, block.values
        else:
            for key, lists in block.items() if isinstance(block, Mapping) else [(None, block)]:
                values, lengths = _padded(lists, columns)
                own = about if key is None else about | {"key": key}
                yield own | {"part": "values"}, values
                yield own | {"part": "lengths"}, lengths
    if frame.y is not None:
        yield {"stype": None}, frame.y


def split(
    name: str, frame: Any, stored: Mapping[str, Sequence[int]] | None = None
) -> dict[str, Tensor]:
    """Return the features that store a frame, by name.

    Args:
        name: The frame's name, with which each feature's name starts.
        frame: The `TensorFrame`.
        stored: For an append, the row shapes of the features that are stored already, by name.
            Lists are padded to the stored length.

    Raises:
        InvalidArgumentError: A list is longer than the stored length, or the lists would need too
            much padding.
    """
    features = {}
    for about, rows in _parts(frame):
        own = f"{name}:{json.dumps(about, ensure_ascii=False)}"
        if about.get("part") == "values" and stored and own in stored:
            if (room := stored[own][-1]) < rows.size(2):
                raise InvalidArgumentError(
                    f"a list in {name!r}, in one of the columns {about['columns']}, has "
                    f"{rows.size(2)} values, and the stored ones have room for {room}; cut it short"
                )
            rows = torch.nn.functional.pad(rows, (0, room - rows.size(2)))
        features[own] = rows
    return features


@functools.cache
def _about(name: str) -> dict[str, Any]:
    about: dict[str, Any] = json.loads(name[name.index(_MARK) + 1 :])
    return about


def _frame(parts: list[tuple[dict[str, Any], Tensor]]) -> Any:
    import torch_frame
    from torch_frame.data import MultiEmbeddingTensor, MultiNestedTensor

    blocks: dict[Any, Any] = {}
    columns, y = {}, None
    for about, rows in parts:
        if about["stype"] is None:
            y = rows
            continue
        stype = torch_frame.stype(about["stype"])
        columns[stype] = list(about["columns"])
        shape = len(rows), len(columns[stype])
        if "widths" in about:
            offsets = torch.tensor([0, *itertools.accumulate(about["widths"])], device=rows.device)
            blocks[stype] = MultiEmbeddingTensor(*shape, rows, offsets)
        elif "part" not in about:
            blocks[stype] = rows
        elif about["part"] == "values":
            (lengths,) = (own for other, own in parts if other == about | {"part": "lengths"})
            offsets = torch.cat([lengths.new_zeros(1), lengths.flatten()]).cumsum(0)
            is_value = torch.arange(rows.size(2), device=rows.device) < lengths[..., None]
            lists = MultiNestedTensor(*shape, rows[is_value], offsets)
            blocks[stype] = (
                blocks.get(stype, {}) | {about["key"]: lists} if "key" in about else lists
            )
    return torch_frame.TensorFrame(blocks, columns, y)


def join(features: Mapping[str, Tensor]) -> dict[str, Any]:
    """Return `features` with each frame's features put together into a `TensorFrame`.

    Args:
        features: Rows by name, such as a batch's features. Those that belong to no frame are
            returned as they are.
    """
    joined: dict[str, Any] = {}
    frames: dict[str, list[tuple[dict[str, Any], Tensor]]] = {}
    for name, rows in features.items():
        if _MARK in name:
            frames.setdefault(attribute_of(name), []).append((_about(name), rows))
        else:
            joined[name] = rows
    return joined | {name: _frame(parts) for name, parts in frames.items()}
