import gc
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("PERCEPTUI_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """As the program does when it starts. Not on import, since the benchmarks import this file.

    Otherwise idle BLAS threads spin on the other workers' cores, and a quarter of a workbench test
    goes on collecting garbage.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests, which no collection could free


@pytest.fixture(scope="session")
def public_data():
    if not DATA.is_dir():
        pytest.skip(f"no public data in {DATA}; set PERCEPTUI_TEST_DATA")
    return DATA


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Keep each test's runs and exports out of the checkout, and its settings out of the home."""
    monkeypatch.setenv("XDG_CONFIG_HOME", f"{tmp_path}-config")
    monkeypatch.setenv("XDG_STATE_HOME", f"{tmp_path}-state")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def same_draws(request):
    """Rewind a module's generators, or a test's data would depend on which tests ran before it."""
    shared = [it for it in vars(request.module).values() if isinstance(it, np.random.Generator)]
    states = [it.bit_generator.state for it in shared]
    yield
    for generator, state in zip(shared, states, strict=True):
        generator.bit_generator.state = state


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process: `cli("train", "xor")` has .code, .out and .err."""
    from perceptui.tui.cli.main import run

    def call(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return call


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("PERCEPTUI_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report
