"""The share of SNC's time inside BLAS and LAPACK, and their rate beside a plain matrix product.

It needs py-spy, and the right to trace a child process. Everything runs on one thread.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from _common import seconds
from threadpoolctl import threadpool_limits

import mne_bayes_inverse as mbi
from mne_bayes_inverse._core.champagne import Model, statistics
from mne_bayes_inverse.simulation import simulate_evoked, template_head


def fits(evoked, forward):
    for _ in range(30):
        mbi.apply_snc(evoked, forward)


def share():
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "py-spy",
            "record",
            "-n",
            "-r",
            "50",
            "-f",
            "raw",
            "-o",
            f"{folder}/stacks",
            "--",
        ]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(
            [*command, sys.executable, __file__, "fit"], env=environment, capture_output=True
        )
        lines = Path(folder, "stacks").read_text().splitlines()
    counts = [("openblas" in line, int(line.split()[-1])) for line in lines if "fits (" in line]
    print(f"In BLAS: {sum(n for blas, n in counts if blas) / sum(n for _, n in counts):.0%}")


def rates(m=306, columns=3000):
    rng = np.random.default_rng(0)
    root = np.asfortranarray(np.linalg.cholesky(np.cov(rng.standard_normal((m, 1000)))))
    gain = np.asfortranarray(rng.standard_normal((m, columns), np.float32))
    model = Model(root, np.zeros((m, m), order="F"), sensors=np.ones(m))
    model.learn_noise(1)
    steps = {
        "scan, single precision": (lambda: statistics(model, gain, 3), 2 * m * m * columns, "f"),
        "noise passes, double": (lambda: model.learn_noise(10), (10 * 3 + 1) * m**3, "d"),
    }
    for name, (call, flops, kind) in steps.items():
        square = np.ones((2000, 2000), kind)
        ours, plain = flops / seconds(call, 9), 2 * 2000**3 / seconds(lambda s=square: s @ s)
        print(f"{name:24}{ours / 1e9:5.0f} GFLOP/s, {ours / plain:.0%} of a large product")


if __name__ == "__main__":
    if sys.argv[1:]:
        head = template_head("neuromag")
        fits(simulate_evoked(head.info, head.forward, n_artifacts=3, rng=100).evoked, head.forward)
    else:
        share()
        with threadpool_limits(1):
            rates()
