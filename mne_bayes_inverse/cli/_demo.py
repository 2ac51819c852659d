"""``mne-bayes-inverse demo``: simulate, localise, and draw the result."""

import argparse
import itertools
import time
from pathlib import Path
from typing import Any

import mne

from .._utils.files import atomic, check_target
from ..inverse import make_snc
from ..simulation import simulate_evoked, template_head
from ..viz import plot_cortex

NAME = "mne-bayes-inverse-demo"


def add_parser(commands: Any) -> None:
    """Declare the command."""
    summary = "localise simulated sources under an artifact, and save a picture"
    parser = commands.add_parser("demo", help=summary, description=summary.capitalize() + ".")
    parser.add_argument("--output", type=Path, help=f"the picture (default: a new {NAME}.png)")
    parser.add_argument("--overwrite", action="store_true", help="replace --output if it exists")
    parser.add_argument("--seed", type=int, default=0, help="of the simulation (default: 0)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run the demo."""
    import matplotlib.pyplot as plt

    output = _check_output(options.output or _free_name(), options.overwrite)
    if options.seed < 0:
        raise ValueError(f"--seed must not be negative, got {options.seed}.")
    print("Loading the template head (the first run builds it, in under a minute) ...", flush=True)
    with mne.use_log_level("warning"):
        head, finer = (template_head("neuromag", spacing=each) for each in ("oct5", "oct6"))
        truth = simulate_evoked(finer.info, finer.forward, n_artifacts=3, rng=options.seed)
        print(
            "Simulated 3 sources, correlated at 0.9, under an artifact of 10 times their power,\n"
            f"on a finer grid than the solver's: {len(head.info['ch_names'])} MEG channels, "
            f"{head.forward['nsource']:,} locations, {len(truth.evoked.times)} samples."
        )
        start = time.perf_counter()
        fit = make_snc(truth.evoked, head.forward)
        stc = fit.apply(truth.evoked)
        seconds = time.perf_counter() - start
    print(
        f"SNC, with no noise covariance, found {fit.n_sources} sources and "
        f"{fit.n_factors} noise factors in {seconds:.2f} s."
    )
    for number, error in enumerate(truth.errors(fit.positions), 1):
        print(f"  source {number}: localisation error {1e3 * error:.1f} mm")

    plt.switch_backend("agg")
    fig = plot_cortex({"Truth": truth.stc, "SNC estimate": stc}, head.subjects_dir, show=False)
    with atomic(output, options.overwrite) as scratch:
        fig.savefig(scratch, dpi=120)
    plt.close(fig)
    print(f"Saved {output}")


def _free_name() -> Path:
    names = (Path(f"{NAME}{f'-{n}' if n > 1 else ''}.png") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def _check_output(path: Path, overwrite: bool) -> Path:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".pdf", ".svg"):
        raise ValueError(f"--output must end in .png, .jpg, .pdf or .svg, got {path}.")
    return check_target(path, overwrite)
