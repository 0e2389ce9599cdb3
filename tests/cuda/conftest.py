import pytest
import torch

from support import simulated_gpu


@pytest.fixture
def simulated(monkeypatch):
    """Its counts."""
    return simulated_gpu.install(monkeypatch)


@pytest.fixture(params=["simulated", "real"])
def gpu(request):
    if request.param == "simulated":
        request.getfixturevalue("simulated")
    elif not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
