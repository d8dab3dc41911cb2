import pytest


@pytest.fixture(params=["kernels", "numpy"])
def engine(request, monkeypatch):
    """Runs a test on each engine. Asked for by name, the kernels cannot fall back unseen."""
    monkeypatch.setenv("PERCEPTUI_ENGINE", request.param)
    return request.param
