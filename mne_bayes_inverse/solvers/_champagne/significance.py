"""The test of "no response".

A response is locked to the event, or is a source that lasts and is far above the background. With
trials, flipping their signs tests the first exactly. Without, two approximate tests share the work:
surrogates see brief responses, and the baseline sees slow ones. The p-value is the smallest of the
tests', times their number.
"""

import numpy as np
from scipy import fft, linalg
from scipy.special import fdtrc

from ..._core.champagne import Model, whitener_of
from ..._utils.types import Array
from .._common.moments import pivoted_root
from . import constants as c
from .segments import Segments
from .timeline import has_baseline
from .windows import Windows

FLIPS = 999  # of the signs of trials
FEWEST_GROUPS = 8  # of trials, whose flips can reach a p-value under 0.025
SURROGATES = 60  # of an average without trials


def p_value(segments: Segments) -> float:
    """The probability of as strong a response in noise alone."""
    whole = segments.lasting if isinstance(segments, Windows) else segments.whole
    tests = [sustained_p_value(whole.model, whole.n_effective, segments.problem.rank)]
    if isinstance(segments, Windows):
        tests += _locked_p_values(segments)
    return min(len(tests) * min(tests), 1.0)


def _locked_p_values(windows: Windows) -> list[float]:
    average = windows.average
    if average.trials is not None and len(average.trials.sums) >= FEWEST_GROUPS:
        sums = windows.subspace.astype(np.float32) @ average.trials.sums
        return [sign_flip_p_value(sums, windows.tapers)]
    data = windows.reduced.data
    tests = [surrogate_p_value(data, windows.tapers, windows.samples.rate)]
    if has_baseline(average.times) and np.sum(average.times < 0) > 3:
        tests.append(baseline_p_value(data, windows.tapers, average.times))
    return tests


def baseline_p_value(data: Array, tapers: Array, times: Array) -> float:
    """An F-test of the loudest window's power about the baseline's mean, over the baseline's."""
    before = times < 0
    data = data - data[..., before].mean(axis=-1, keepdims=True)
    power = np.sum(data**2, axis=(0, 1))
    loudest = np.max(tapers @ power / tapers.sum(axis=1))
    dof = 2 * c.NULL_DOF * min(-times[0] / 0.2, 1)
    return float(fdtrc(dof, dof, loudest / max(c.DRIFT * power[before].mean(), 1e-300)))


def sustained_p_value(model: Model, n_effective: float, rank: int) -> float:
    """An F-test of the sources' strongest field against the noise, over all dimensions."""
    fields = np.asarray(model.whitener) @ pivoted_root(np.asarray(model.sources))
    share = np.linalg.eigvalsh(fields.T @ fields).max(initial=0)
    ratio = 1 / max(1 - share, 1e-12)
    # The noise model counts for more where the whitened data are hardly less white than by chance.
    products = np.asarray(model.white_root).T @ model.white_root
    spread = rank * np.sum(products**2) / max(np.trace(products) ** 2, 1e-300) - 1
    dof = max(c.NULL_DOF, 2 / max(spread - 0.7 * rank / n_effective, 0.3 * rank / n_effective))
    return min(rank * float(fdtrc(max(n_effective, 1), dof, ratio)), 1.0)


def sign_flip_p_value(sums: Array, tapers: Array) -> float:
    """An exact test of the whitened average's power in its best window, by flipping trials."""
    pooled = np.sum(sums @ sums.mT, axis=0, dtype=float)
    pooled += 0.01 * np.trace(pooled) / len(pooled) * np.eye(len(pooled))
    white = whitener_of(pooled).astype(np.float32) @ sums
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (FLIPS + 1, len(sums)))
    signs[0] = 1
    scores = []
    for taper in tapers:
        flat = (white[..., taper > 0] * np.sqrt(taper[taper > 0])).reshape(len(sums), -1)
        gram = flat @ flat.T
        np.fill_diagonal(gram, 0)
        scores.append(np.vecdot(signs @ gram, signs) / (np.linalg.norm(gram) or 1))
    best = np.max(scores, axis=0)
    return float(np.mean(best >= best[0] - 1e-9))


def surrogate_p_value(data: Array, tapers: Array, rate: float) -> float:
    """Test whether some window is louder than those of stationary noise with this spectrum.

    Surrogates give random signs to the cosine transform of the data. The tail of their
    largest contrast is extended with a Gumbel law.
    """
    data = data - data.mean(axis=-1, keepdims=True)
    flat = np.hstack(list(data))
    count = int(np.clip(rate * flat.shape[1] / 4, 1, 24))
    components = linalg.eigh(flat @ flat.T, driver="evd")[1][:, ::-1][:, :count].T @ data
    components /= np.linalg.norm(components) or 1
    spectrum = fft.dct(components.astype(np.float32))
    rng = np.random.default_rng(0)
    signs = rng.choice(np.array([-1, 1], np.float32), (data.shape[2], SURROGATES, len(data), 1))
    null = _contrast(fft.idct(np.moveaxis(signs, 0, -1) * spectrum), tapers)
    scale = null.std() * np.sqrt(6) / np.pi + 1e-12
    score = (_contrast(components[None], tapers)[0] - null.mean()) / scale + np.euler_gamma
    return float(-np.expm1(-np.exp(-max(score, -50))))


def _contrast(data: Array, tapers: Array) -> Array:
    """For each of some data, the log of the largest power of a window against all outside it."""
    total = np.sum(data @ data.mT, axis=1, dtype=float)
    ridge = 0.02 * np.trace(total, axis1=1, axis2=2)[:, None, None] / total.shape[1]
    ridge = (ridge + 1e-30) * np.eye(total.shape[1])
    contrasts = []
    for taper in tapers:
        part = data[..., taper > 0]
        outside = total - np.sum(part @ part.mT, axis=1) + ridge
        inside = np.sum(part * taper[taper > 0].astype(part.dtype) @ part.mT, axis=1)
        contrasts.append(np.trace(np.linalg.solve(outside, inside), axis1=1, axis2=2))
    return np.log(np.max(contrasts, axis=0) + 1e-300)
