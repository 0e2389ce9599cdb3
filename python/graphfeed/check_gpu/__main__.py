"""Takes a device and a number of nodes from the `graphfeed` command, which has checked them."""

import sys
import tempfile
from pathlib import Path

import torch

import graphfeed as gf
from graphfeed import _gpu
from graphfeed.check_gpu import _comparisons, _timings


def _choose_gpu(name: str) -> str:
    device = _gpu.resolve_device("--device", name)
    if device == "cpu":
        raise gf.InvalidArgumentError('--device is "cpu" (valid: "cuda" or "cuda:N")')
    index, count = torch.device(device).index, torch.cuda.device_count()
    if index >= count:
        raise gf.InvalidArgumentError(f"there is no GPU {index} (valid: 0 to {count - 1})")
    torch.cuda.set_device(index)
    return device


def check(name: str, nodes: int) -> int:
    """Return the exit status."""
    try:
        device = _choose_gpu(name)
    except gf.InvalidArgumentError as error:
        print(
            f"graphfeed: {error}; check-gpu needs an NVIDIA GPU and a PyTorch with CUDA",
            file=sys.stderr,
        )
        return 1
    print(
        f"Graphfeed {gf.__version__} and PyTorch {torch.__version__} on {device}, "
        f"{torch.cuda.get_device_name(device)}",
        flush=True,
    )
    torch.manual_seed(0)
    try:
        with tempfile.TemporaryDirectory(prefix="graphfeed-check-gpu-") as folder:
            if failures := _comparisons.run(Path(folder), device):
                print(
                    f"graphfeed: loaders that differ from the CPU's: {failures}; "
                    f"do not train with device={device!r}",
                    file=sys.stderr,
                )
                return 1
            _timings.run(Path(folder), device, nodes)
    except (gf.Error, torch.cuda.OutOfMemoryError) as error:
        is_memory = isinstance(error, gf.ResourceExhaustedError | torch.cuda.OutOfMemoryError)
        advice = "; free some memory, or lower --nodes" if is_memory else ""
        print(f"graphfeed: {error}{advice}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(check(sys.argv[1], int(sys.argv[2])))
