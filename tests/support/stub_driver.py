"""Opens a real graphfeed-cuda.so under a driver that does no more than give its version."""

import subprocess
import sys
from pathlib import Path

SOURCE = """
int cuDriverGetVersion(int* version) { *version = VERSION; return 0; }
int cuCtxGetCurrent(void** context) { return 1; }
int cuCtxSetCurrent(void* context) { return 1; }
"""

REGISTRATION = """
import ctypes, sys, torch, graphfeed as gf
ctypes.CDLL(sys.argv[1])
torch.cuda.is_available, torch.cuda.current_device = lambda: True, lambda: 0
gf.partition(sys.argv[2], edges=([0], [1]))
with gf.open(sys.argv[2]) as graph:
    try:
        graph.node_loader(None, fanouts=[1], batch_size=1, device="cuda")
    except gf.InvalidArgumentError as error:
        print(error)
"""


def python_arguments(folder, version):
    """Return arguments for a Python that prints why a loader is rejected. 12040 is CUDA 12.4."""
    driver = folder / f"driver-{version}.so"
    flags = ["-shared", f"-DVERSION={version}", "-Wl,-soname,libcuda.so.1", "-o", driver]
    compiler = Path(sys.prefix, "bin/gcc")
    subprocess.run([compiler, *flags, "-xc", "-"], input=SOURCE, text=True, check=True)
    return ["-c", REGISTRATION, driver, folder / "parts"]
