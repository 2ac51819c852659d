"""Docstring entries that several public functions share."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

ENTRIES = {
    "sparse_bayes": r"""
This is sparse Bayesian learning. For the gain :math:`L_i` of each location and data :math:`Y` of
covariance :math:`C`, the variances :math:`\gamma_i` maximise the marginal likelihood, less a
BIC-type penalty on each source. The estimate :math:`X` is the posterior mean:

.. math::

   \min \; \log|\Sigma| + \operatorname{tr}(\Sigma^{-1} C) + \text{penalty}, \qquad
   \Sigma = \sum_i \gamma_i L_i L_i^\top + N, \qquad
   X_i = \gamma_i L_i^\top \Sigma^{-1} Y.""",
    "windows": """
In an Evoked or Epochs, sources may come and go: each has a variance in every window of time and one
for the whole recording. A window's noise comes from the quiet samples outside it, and from the
trials' departures from their average. The result is one filter for all times.""",
    "snc_model": r"""
The data are modelled as a few sources plus noise :math:`N = AA^\top + bG + D`: low-rank factors
(artifacts: patterns that the brain cannot make, or that the eyes make), a background of activity
all over the brain, and a variance for each sensor. All of it is learned from the data, so no noise
covariance is needed.

{sparse_bayes}

{windows}""",
    "nlc_model": """
The data are modelled as a few sources plus noise :math:`N = bG + D`: a background of activity all
over the brain and a variance for each sensor, all learned from the data. SNC also copes with
artifacts.

{sparse_bayes}

{windows}""",
    "champagne_model": """
The data are modelled as a few sources plus noise :math:`N` with the given covariance, both the same
at all times. With ``rescale``, its scale is fitted to the data, since filtering and averaging
rarely leave that right, and it is shrunk towards a background of brain activity and white noise.

{sparse_bayes}""",
    "scan_model": r"""
SNC's model gives the noise :math:`N` and the covariance :math:`S` of the sources' fields. Each
location gets the filter :math:`w_i \propto (N + sS)^{-1} L_i`, scaled so that noise has a power of
1. It needs no noise covariance and rejects artifacts. :math:`S` holds no correlation between
sources, so correlated ones do not cancel as they do in LCMV.""",
    "vbfa_model": r"""
Variational Bayesian factor analysis (VBFA) prunes the columns of :math:`A` that the data do not
support, by automatic relevance determination. With a diagonal :math:`D`:

.. math:: y = Au + e, \qquad u \sim N(0, I), \qquad e \sim N(0, D).""",
    "mem_model": r"""
The brain is cut into parcels. Under the reference law, parcel :math:`k` is silent, or with
probability :math:`a_k` has Gaussian currents of covariance :math:`S_k`. The estimate is the mean
of the law that explains each sample and is closest to that reference. It shows how far a source
extends. For a whitened sample :math:`y` and gain :math:`G_k`, it follows from the convex dual

.. math::

   \min_\lambda \; \tfrac12 |\lambda|^2 - \lambda^\top y + \sum_k \log(1 - a_k + a_k e^{F_k}),
   \qquad F_k = \tfrac12 \lambda^\top G_k S_k G_k^\top \lambda.

Classic (coherent) MEM, or cMEM, and wavelet MEM (wMEM) follow the methods of the BEst toolbox.""",
    "hierarchical_model": r"""
Each location has smooth currents :math:`Wx` of its own variance. A map :math:`t`, such as one from
fMRI, sets the variances' Gamma hyperprior, and the data can move them away from it:

.. math::

   y \sim N(GWx, \rho I), \qquad x_i \sim N(0, \rho\nu_i), \qquad
   1 / \mathrm{E}[1 / \nu_i] \propto 1 + (m_0 - 1)(t_i / \max t)^2.

The model is that of Sato et al. (2004), whose authors' toolbox is VBMEG.""",
    "joint_diagonalization": r"""
Jacobi rotations find the orthogonal :math:`V` that jointly diagonalises the matrices :math:`M_k`:

.. math:: \min_V \sum_k \sum_{i \ne j} (V M_k V^\top)_{ij}^2.""",
    "ghosh": """
- Ghosh et al. (2025). Structured noise champagne: an empirical Bayesian algorithm for
  electromagnetic brain imaging with structured noise.""",
    "cai": """
- Cai, Hashemi, Diwakar, Haufe, Sekihara and Nagarajan (2021). Robust estimation of noise for
  electromagnetic brain imaging with the Champagne algorithm. NeuroImage 225, 117411.
  doi:10.1016/j.neuroimage.2020.117411""",
    "wipf": """
- Wipf, Owen, Attias, Sekihara and Nagarajan (2010). Robust Bayesian estimation of the location,
  orientation, and time course of multiple correlated neural sources using MEG. NeuroImage 49,
  641-655. doi:10.1016/j.neuroimage.2009.06.083""",
    "nagarajan": """
- Nagarajan, Attias, Hild and Sekihara (2007). A probabilistic algorithm for robust interference
  suppression in bioelectromagnetic sensor data. Statistics in Medicine 26, 3886-3910.
  doi:10.1002/sim.2941""",
    "amblard": """
- Amblard, Lapalme and Lina (2004). Biomagnetic source detection by maximum entropy and
  graphical models. IEEE Transactions on Biomedical Engineering.""",
    "lapalme": """
- Lapalme et al. (2006). Data-driven parceling and entropic inference in MEG. NeuroImage 30,
  160-171. doi:10.1016/j.neuroimage.2005.08.067""",
    "mattout": """
- Mattout, Pelegrini-Issac, Garnero and Benali (2005). Multivariate source prelocalization
  (MSP). As cited by Lapalme et al. (2006).""",
    "yoshioka": """
- Yoshioka et al. (2008). Evaluation of hierarchical Bayesian method through retinotopic brain
  activities reconstruction from fMRI and MEG signals. NeuroImage 42.""",
    "rajapakse": """
- Rajapakse, Cichocki and Sanchez (2002). Independent component analysis and beyond in brain
  imaging: EEG, MEG, fMRI, and PET.""",
    "hierarchical_controls": """
magnification : float | None
    The prior variance at the map's peak over that where the map is zero; the paper's m0. None is
    100, or 500 with the paper's preset.
confidence : float | "auto" | None
    The weight of the prior against the data, above 0 and up to 1, which is the weighted minimum
    norm. ``"auto"`` chooses it by the evidence. None is the preset's.
smoothing : float
    The full width at half maximum of the smooth currents, in mm.
preset : "default" | "paper"
    ``"default"`` fits the size of the prior to the data, with a confidence of 0.008, or 0.002
    without a map.
    ``"paper"`` takes it from the noise, with a Gamma shape of 500, or 10 without a map.""",
    "hierarchical_options": """
prior : SourceEstimate | Label | list of Label | array-like | callable | None
    Where sources are expected, such as the result of :func:`fmri_prior`. Negative values count as
    0, and labels as 1. With ``window``, a function of ``(tmin, tmax)`` gives each its own.
{hierarchical_controls}
window, step : float | None
    Fit variances to each window of this many seconds, and average the currents where windows
    overlap. The step is by default half a window. None fits the data as a whole.""",
    "data_and_model": """
inst : Evoked | list of Evoked | Epochs | Raw
    The data. Their good MEG and EEG channels are used, with all projectors applied and any common
    EEG reference. Epochs are fitted together, as their average and the trials' departures from it.
    A list of conditions gets one fit, in which each counts by its ``nave``.
    Raw is fitted without its mean and its ``BAD`` spans, and need not be preloaded.
forward : Forward
    The forward model, on a surface, volume, discrete or mixed source space.""",
    "optional_cov": """
noise_cov : Covariance | None
    A baseline's covariance, if there is one. It joins the noise model at a learned scale.""",
    "required_cov": """
noise_cov : Covariance
    The noise of a single trial. Unless rescaled, it is divided by the ``nave`` of an Evoked.""",
    "rank": """
rank : None | "info" | "full" | dict
    The dimensions to use. None finds those lost to Maxwell filtering, ICA or interpolation from
    the data, the covariance or the measurement info. ``"info"`` asks only the info. ``"full"``
    keeps all that the projectors leave. A dict like ``dict(meg=64)`` keeps at most that many.""",
    "ica": """
ica : ICA | None
    The ICA that cleaned the data, with its ``exclude`` set. It tells exactly what was removed.""",
    "fit_options": """
{loose}
{data_options}
{search_options}""",
    "loose": """
loose : float | "auto" | dict
    The prior variance of currents along the cortex, relative to those normal to it: 0 is fixed
    and 1 is free. ``"auto"`` is 0.2 on a surface, 0 for a fixed forward model, and otherwise 1.
    A dict has the keys ``surface``, ``volume`` and ``discrete``.""",
    "scan_smoothing": """
smoothing : float
    The full width at half maximum, in mm, over which the power of unsigned maps is averaged, so
    that the peaks of different people overlap. 0 is none.""",
    "distributed_options": """
loose : float | "auto" | dict
    The prior variance of currents along the cortex, relative to those normal to it: 0 is fixed
    and 1 is free. ``"auto"`` is 0 on a person's own cortex or for a fixed forward model, 0.2 on
    a template's (a subject whose name starts with ``fsaverage``), and otherwise 1.
    A dict has the keys ``surface``, ``volume`` and ``discrete``.
{data_options}""",
    "data_options": """
{rank}
{ica}
tmin, tmax : float | None
    The window to fit, in s. None is the edge of the data. The other samples of an Evoked or Epochs
    still show the noise and the rank. The estimate is not cropped.""",
    "unscaled_cov": """
noise_cov : Covariance | None
    A baseline's covariance, whose scale is fitted to the data. SNC learns the other noise.""",
    "mem_options": """
{mem_method}
parcels : list of Label | SourceEstimate | array-like of int | None
    Your own parcels: labels, of which the first wins where they overlap, or each source's number,
    with -1 for none. Sources outside them get no current. None grows parcels from the data.
prior : SourceEstimate | list of Label | array-like | None
    Initial probabilities of being active, from 0, which rules a source out, to 1: one for each
    source, or for each label in ``parcels``. Labels stand for 1 inside and 0 outside.
{mem_sizes}
wavelet : bool
    Whether to fit a law, and a noise level, to each octave of a wavelet transform. It suits
    oscillations.
fmin, fmax : float | None
    With wavelets, keep only the octaves that overlap this band, in Hz.""",
    "real_like_fit": """
inst : Evoked | Epochs | Raw
    Real data from the sensors of the fit, processed in the same way.""",
    "search_options": """
sparsity : float
    Multiplies the penalty that a source's gain in log marginal likelihood must exceed. Lower values
    keep weaker sources, true or not; 0 removes the penalty.
max_iter : int | None
    The most iterations. None allows 50, or 1000 of the small ones of SNC's residual update.""",
    "snc_options": """
max_factors : int
    The most noise factors. At most half the number of sensors are used.
noise_update : "protected" | "residual"
    ``"protected"`` takes as factors only what the brain cannot make, or the eyes make.
    ``"residual"`` is the paper's alternation of Champagne with VBFA on the plain residual. It is
    slower, loses correlated sources, ignores ``sparsity`` and takes no ``noise_cov``.""",
    "nlc_options": """
noise_update : "protected" | "residual"
    ``"protected"`` is SNC's model without factors. ``"residual"`` is the paper's: every location
    and each sensor's noise take the convex-bound update, with no background and no windows. It is
    slower, ignores ``sparsity`` and takes no ``noise_cov``.""",
    "rescale": """
rescale : bool
    Whether to fit the scale of the covariance, and how far to shrink it. False takes it as it is,
    and ignores the directions in which it has no variance.""",
    "inst_like_fit": """
inst : Evoked | Epochs | Raw
    Data from the sensors of the fit, processed in the same way. They may be complex.""",
    "insts_like_fit": """
inst : Evoked | list of Evoked | Epochs | Raw
    Data from the sensors of the fit, processed in the same way. They may be complex. The conditions
    of a list are treated like epochs.""",
    "pick_ori": """
pick_ori : None | "normal" | "max-power" | "vector"
    None gives signed currents for a fixed orientation, and otherwise their norm. ``"normal"``
    gives the signed part normal to the cortex, and ``"vector"`` all three in head coordinates.
    ``"max-power"`` gives the signed part along each source's orientation of most power in the
    returned samples of all epochs, outside ``BAD`` spans. It points to the side of the normal,
    which in a volume is up, and takes a second pass over the data.""",
    "start_stop": """
start, stop : int | None
    The first sample of the result, and the one after its last. None is the edge of the data.""",
    "apply_options": """
{pick_ori}
label : Label | BiHemiLabel | None
    Return only the vertices in this label. The whole brain is fitted all the same.
{start_stop}
return_generator : bool
    For Epochs or a list, whether to make the estimates one at a time.""",
    "verbose": """
verbose : bool | str | int | None
    The log level during this call, as in :func:`mne.set_log_level`.""",
    "fit": """
fit : ChampagneFit
    The fit. It warns if it has not converged or if the data hold no significant response.""",
    "estimates": """
stc : SourceEstimate | list of SourceEstimate | generator
    The currents in A·m over the whole source space, in MNE's class for that space and
    ``pick_ori``. Epochs, and the conditions of a list, give one estimate each.""",
    "sensor_result": """
inst : Evoked | Epochs | Raw
    A copy. The channels of the fit have its projectors applied, EEG with the average reference;
    the other channels are unchanged.""",
    "arrays": """
gain : array-like, shape (n_sensors, n_locations * n_orient)
    The lead field, with the columns of each location side by side. Bring sensors of different
    kinds to a similar gain first.
data : array-like, shape (n_sensors, n_times) | Moments | Average
    The samples, taken to have zero mean. In an :class:`Average`, sources may come and go.""",
    "eyes": """
eyes : array-like, shape (n_sensors, n_patterns) | None
    The fields of the eyes, which look like the brain's but are artifacts.
body : array-like, shape (n_sensors, n_patterns) | None
    The fields of sources in the neck and chest, which are artifacts too.""",
    "array_options": """
{array_layout}
{eyes}
{search_options}""",
    "array_layout": """
n_orient : 1 | 2 | 3
    The columns of each location, which share one variance.
lacking : array-like, shape (n_sensors, n_lacking) | None
    The null space of the data: directions that were projected out of them and of the gain, such as
    a column of ones for an average reference. The fit ignores them.""",
    "edges": """
edges : scipy.sparse array, shape (n_locations, n_locations)
    The distance in mm between neighbouring locations, such as the edges of the cortical mesh.""",
    "scaled_cov": """
noise_cov : array-like, shape (n_sensors, n_sensors) | None
    The noise, at any scale. SNC learns the rest of it, or all.""",
    "mem_method": """
method : "auto" | "reparcel" | "refit" | "classic"
    How the reference law is made. ``"reparcel"`` redraws parcels around the generators that it
    finds, until their evidence stops rising. ``"refit"`` keeps the parcels and re-estimates their
    probabilities and variances. ``"classic"`` is cMEM, in one pass. ``"auto"`` is
    ``"reparcel"``, or ``"refit"`` if ``parcels`` are given.""",
    "mem_sizes": """
parcel_size : float | None
    The radius in mm to which parcels grow. None is 25, or 17 for the classic recipe. The parcels
    of the generators that ``"reparcel"`` finds have the size that the data ask for.
smoothing : float | None
    The full width at half maximum, in mm, of smooth currents within a parcel. None is 18, or 9
    for the classic recipe.
depth : float
    How far prior variances make up for a weak gain, from 0 to 1.""",
    "streaming": """
chunk_duration : float | None
    The seconds that are read at a time, up to a minute. It changes no event. None is a few MB.
n_jobs : int | None
    The minutes of data that are worked on at once, through joblib; by default in threads.""",
    "separated_data": """
inst : Raw | Epochs
    The data, best high-pass filtered at about 1 Hz. ``BAD`` spans are left out.
n_components : int | float | None
    The number of principal components to separate, or the share of the variance that they must
    explain. None is all that the data's rank allows.""",
    "lags": """
lags : float | sequence of float
    The lags in s, or the longest of up to 50 evenly spaced ones. None of them crosses the edge of
    an epoch or a ``BAD`` span.""",
    "separation_options": """
picks : str | list | slice | None
    The channels, as in MNE. None is all data channels. Bad ones are left out.
max_iter : int
    The most sweeps of the joint diagonaliser.
{verbose}""",
    "fitted_ica": """
ica : mne.preprocessing.ICA
    The fitted ICA, with components of unit variance in the order of the variance that they
    explain. All its methods work, except another ``fit``.""",
    "listed": """
inst : Evoked | Epochs | Raw
    Data from the sensors of the fit. Epochs stand for their average.
forward : Forward
    The model that was fitted.
tmin, tmax : float | None
    The window to describe, in s. None is the edge of the data.""",
    "subjects_dir": """
subjects_dir : path-like | None
    The FreeSurfer folder that holds the forward model's subject. None is MNE's ``SUBJECTS_DIR``.
    The template needs none. A model without a subject is put on the template by its fiducials,
    which can be 2 cm off.""",
    "map_time": """
time : float | tuple of float | None
    The time to draw, or the edges of a window, in s. None is all times.
reduce : "rms" | "mean"
    What is drawn of a window. The mean keeps the sign, as a contrast needs.""",
    "map_options": """
{map_time}
threshold : float | None
    The least size to draw, in the estimate's unit. None is a tenth of the peak of currents, and for
    other maps 40% of the way from their median to their peak.""",
    "solution": """
solution : Solution
    The sources, their filters and the noise, in the units of the input.""",
}


def _expand(text: str) -> str:
    def entry(match: re.Match[str]) -> str:
        return textwrap.indent(_expand(ENTRIES[match[2]].lstrip("\n")), match[1])

    return re.sub(r"^( *)\{(\w+)\}$", entry, text, flags=re.MULTILINE)


def documented[F: Callable[..., Any]](function: F) -> F:
    """Replace each docstring line of the form ``{name}`` by that entry."""
    function.__doc__ = _expand(function.__doc__ or "")
    return function
