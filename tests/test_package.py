"""The package's layers and public face."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi

ROOT = Path(mbi.__file__).parent
LAYERS = [
    "_core",
    "solvers",
    "inverse",
    "spikes",
    "separation",
    "metrics",
    "simulation",
    "viz",
    "cli",
]


def imports(path):
    """The absolute names that a module imports as it loads."""
    package = ["mne_bayes_inverse", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*base, node.module, alias.name]))


@pytest.mark.parametrize("level", range(len(LAYERS)), ids=LAYERS)
def test_imports_point_down_and_use_only_public_mne(level):
    above = [f"mne_bayes_inverse.{layer}" for layer in LAYERS[level + 1 :]]
    if level < LAYERS.index("inverse"):
        above += ["mne", "mne_bayes_inverse._utils.log"]
    paths = list((ROOT / LAYERS[level]).rglob("*.py"))
    assert paths
    for path in paths:
        for name in imports(path):
            assert not any(f"{name}.".startswith(f"{layer}.") for layer in above), path
            assert not re.match(r"mne\.(.*\.)?_", name), path


def test_importing_leaves_the_slow_libraries_alone():
    slow = {"sklearn", "nilearn", "pyvista", "matplotlib.pyplot", "h5py", "pandas", "scipy.stats"}
    code = f"import sys, mne_bayes_inverse; print(sorted({slow} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "[]"


def public_functions():
    for module in (mbi, mbi.solvers, mbi.metrics, mbi.simulation, mbi.viz):
        for item in (getattr(module, name) for name in module.__all__):
            if inspect.isclass(item):
                methods = inspect.getmembers(item, inspect.isroutine)
                yield from (method for name, method in methods if not name.startswith("_"))
            elif callable(item):
                yield item


@pytest.mark.parametrize(
    "function", list(public_functions()), ids=lambda function: function.__qualname__
)
def test_every_parameter_is_documented_in_order(function):
    section = inspect.getdoc(function).partition("Returns\n---")[0]
    documented = ", ".join(re.findall(r"^([\w, ]+) : ", section, re.MULTILINE))
    parameters = [name for name in inspect.signature(function).parameters if name != "self"]
    assert documented == ", ".join(parameters)


def test_simulation_has_the_stated_correlation_amplitude_and_levels(simulate):
    options = {"n_sources": 3, "correlation": 0.8, "n_times": 5000}
    sim = simulate(snr_db=3, n_artifacts=2, artifact_db=10, **options)
    courses = sim.stc.data[sim.stc.data.any(axis=1)] / 30e-9
    assert_allclose(courses @ courses.T / 5000, 0.8 + 0.2 * np.eye(3))
    signal, noisy = (simulate(snr_db=db, **options).evoked.data for db in (300, 3))
    assert_allclose(np.sum((noisy - signal) ** 2) / np.sum(signal**2), 10**-0.3, 0.05)
    assert_allclose(np.sum((sim.evoked.data - noisy) ** 2) / np.sum(signal**2), 10, 0.05)
    assert_array_equal(simulate(snr_db=3, **options).evoked.data, noisy)


def test_template_sensors_lie_outside_the_head_and_no_gain_stands_out(head):
    gain = head.forward["sol"]["data"]
    for rows in (slice(0, 306), slice(306, None)):
        norms = np.linalg.norm(gain[rows].reshape(len(gain[rows]), -1, 3), axis=(0, 2))
        assert norms.max() < 5 * np.median(norms)
