"""The package's layers and public face."""

import ast
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi

ROOT = Path(mbi.__file__).parent
PACKAGE = mbi.__name__
LAYERS = [
    "_utils",
    "_core",
    "solvers",
    "_data",
    "_template",
    "inverse",
    "spikes",
    "_io",
    "separation",
    "metrics",
    "simulation",
    "viz",
    "cli",
]
UPWARD = {("plot", "viz"), ("save", "_io")}  # these functions may import these layers
layers = pytest.mark.parametrize("layer", LAYERS)


def parse(path):
    """A module's syntax tree; of a Cython file, that of its imports and cimports."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        pattern = r"^ *((?:from \S+ )?c?import (?:\([^)]*\)|.*))"
        text = "\n".join(re.findall(pattern, text, re.MULTILINE)).replace("cimport", "import")
    return ast.parse(text)


def modules(layer):
    paths = [path for path in (ROOT / layer).rglob("*") if path.suffix in (".py", ".pyx", ".pxd")]
    assert paths
    return paths


def imports(path, node=None, function=None):
    """The parts of each absolute name that a module imports, and the function that does so."""
    package = [PACKAGE, *path.relative_to(ROOT).parts[:-1]]
    for child in ast.iter_child_nodes(node or parse(path)):
        if isinstance(child, ast.Import):
            yield from ((alias.name.split("."), function) for alias in child.names)
        elif isinstance(child, ast.ImportFrom):
            base = package[: len(package) - child.level + 1] if child.level else []
            base += child.module.split(".") if child.module else []
            yield from (([*base, alias.name], function) for alias in child.names)
        else:
            inside = child.name if isinstance(child, ast.FunctionDef) else function
            yield from imports(path, child, inside)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


def test_the_imports_of_cython_files_are_seen():
    path = ROOT / "_core" / "champagne.pyx"
    if not path.exists():
        pytest.skip("This build ships no Cython sources.")
    assert ([PACKAGE, "_core", "blas"], None) in imports(path)


@layers
def test_imports_point_down(layer):
    above = LAYERS[LAYERS.index(layer) + 1 :]
    for path in modules(layer):
        for name, function in imports(path):
            if name[0] == PACKAGE and name[1] != "__version__":
                assert name[1] in LAYERS, (path, name)
                assert name[1] not in above or (function, name[1]) in UPWARD, (path, name)


@pytest.mark.parametrize("layer", ["_utils", "_core", "solvers"])
def test_the_array_layers_know_nothing_of_mne(layer):
    for path in set(modules(layer)) - {ROOT / "_utils" / "log.py"}:
        for name, _ in imports(path):
            assert name[0] != "mne" and name[:3] != [PACKAGE, "_utils", "log"], (path, name)


@layers
def test_private_names_are_imported_only_within_their_package(layer):
    for path in modules(layer):
        home = [PACKAGE, *path.relative_to(ROOT).parts[:-1]]
        for name, _ in imports(path):
            for depth in range(1, len(name)):
                assert not is_private(name[depth]) or name[:depth] == home[:depth], (path, name)


@layers
def test_private_attributes_are_used_only_in_the_folder_that_defines_them(layer):
    defined, used = defaultdict(set), defaultdict(set)
    for path in modules(layer):
        for node in ast.walk(parse(path)):
            if isinstance(node, ast.FunctionDef):
                defined[path.parent].add(node.name)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                defined[path.parent].add(node.target.id)
            elif isinstance(node, ast.Attribute) and is_private(node.attr):
                own = ast.unparse(node.value) in ("self", "cls", "super()")
                (defined if own else used)[path.parent].add(node.attr)
    for folder, names in used.items():
        assert not names - defined[folder] - {"_replace", "_asdict", "_fields"}, folder


def test_apply_passes_every_option_on(method, sim, forward, monkeypatch):
    apply = getattr(mbi, f"apply_{method}")
    fitting = list(inspect.signature(getattr(mbi, f"make_{method}")).parameters)[3:]
    options = {name: object() for name in fitting} | {"loose": 0.3}
    request = {
        "pick_ori": "vector",
        "label": None,
        "start": 1,
        "stop": 5,
        "return_generator": False,
    }
    monkeypatch.setattr(inspect.getmodule(apply), f"make_{method}", make := Mock())
    apply(sim.evoked, forward, sim.noise_cov, **options, **request)
    assert make.call_args.kwargs == options
    assert make.return_value.apply.call_args.kwargs == request | {"verbose": options["verbose"]}


def test_importing_leaves_the_slow_libraries_alone():
    slow = {"sklearn", "nilearn", "pyvista", "matplotlib.pyplot", "h5py", "pandas", "scipy.stats"}
    code = f"import sys, mne_bayes_inverse; print(sorted({slow} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True).strip() == "[]"


def is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def public_functions():
    for module in (mbi, mbi.solvers, mbi.metrics, mbi.simulation, mbi.viz):
        for item in (getattr(module, name) for name in module.__all__):
            if inspect.isclass(item):
                methods = inspect.getmembers(item, is_method)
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
