"""What each kind of file holds: on the left the name in the file, on the right the attribute.

A new entry needs a `default`, for the files that lack it. To rename an entry or change its meaning,
raise `VERSION` and add a migration. Renaming an attribute changes no file.
"""

import math

import numpy as np

from .._data.sensors import Sensors
from .._data.sources import Sources
from ..inverse import ChampagneFit, HierarchicalFit, MEMFit, ScanFit
from ..solvers import Band, Consensus, HierarchicalSolution, Law, Scan, Schedule, Solution
from ..spikes import Component, Events, Spikes, Timeline
from .codecs import PLAIN, SPARSE, STRINGS, Field, Group, list_of
from .info import INFO

VERSION = 2

SENSORS = Group(
    Sensors,
    info=Field("info", INFO),
    scale="scale",
    lacking="lacking",
)
SOURCES = Group(
    Sources,
    kind="kind",
    subject=Field("subject", default=None),
    vertices=Field("vertices", list_of(PLAIN)),
    positions="positions",
    normals="normals",
    axes="axes",
)

CHAMPAGNE_SOLUTION = Group(
    Solution,
    active="active",
    variances="variances",
    patterns="patterns",
    filters="filters",
    posterior_cov="posterior_cov",
    gain_error=Field("gain_error", default=0.0),
    noise_cov="noise_cov",
    factors="factors",
    factor_filters="factor_filters",
    costs="costs",
    n_effective="n_effective",
    converged="converged",
    significant="significant",
    p_value=Field("p_value", default=math.nan),
)
CHAMPAGNE = Group(
    ChampagneFit,
    sensors=Field("sensors", SENSORS),
    sources=Field("sources", SOURCES),
    solution=Field("solution", CHAMPAGNE_SOLUTION),
    method="method",
    explained_variance="explained_variance",
    nave="nave",
    n_samples="n_samples",
)

SCAN_SOLUTION = Group(
    Scan,
    whitener="whitener",
    fields="fields",
    source_cov="source_cov",
    data_cov="data_cov",
    noise_cov="noise_cov",
)
SCAN = Group(
    ScanFit,
    sensors=Field("sensors", SENSORS),
    sources=Field("sources", SOURCES),
    solution=Field("solution", SCAN_SOLUTION),
    smoothing="smoothing",
    nave="nave",
    n_samples="n_samples",
)

SCHEDULE = Group(Schedule, scores="scores", unmixing="unmixing", kernel="kernel")
LAW = Group(
    Law,
    parcels="parcels",
    activation="activation",
    factors=Field("factors", SPARSE),
    starts="starts",
    operator="operator",
    fields="fields",
    noise_cov="noise_cov",
    significant="significant",
    schedule=Field("schedule", SCHEDULE, default=None),
    p_value=Field("p_value", default=math.nan),
)
BAND = Group(Band, level="level", slow="slow")
MEM = Group(
    MEMFit,
    sensors=Field("sensors", SENSORS),
    sources=Field("sources", SOURCES),
    laws=Field("laws", list_of(LAW)),
    bands=Field("_bands", list_of(BAND)),
    sizes="_sizes",
    method="method",
    sfreq="sfreq",
    nave="nave",
    n_samples="n_samples",
)

HIERARCHICAL_SOLUTION = Group(
    HierarchicalSolution,
    variances="variances",
    prior_variances="prior_variances",
    confidence="confidence",
    free_energy="free_energy",
    evidence="evidence",
    smoother=Field("smoother", SPARSE),
    operator="operator",
    fields="fields",
    unit="unit",
    precisions="precisions",
    levels="levels",
    noise_cov="noise_cov",
    converged="converged",
)
HIERARCHICAL = Group(
    HierarchicalFit,
    sensors=Field("sensors", SENSORS),
    sources=Field("sources", SOURCES),
    solution=Field("solution", HIERARCHICAL_SOLUTION),
    windows="windows",
    nave="nave",
    n_samples="n_samples",
)

COMPONENT = Group(
    Component,
    is_spike="is_spike",
    reasons=Field("reasons", STRINGS),
    basis="basis",
    waveform="waveform",
    waveform_times="waveform_times",
    activation="activation",
    threshold="threshold",
    rate="rate",
    measures="measures",
    channel_weights="channel_weights",
    time_weights="time_weights",
    peak_offset="peak_offset",
)
CONSENSUS = Group(Consensus, rank="rank", matrix="matrix", cophenetic="cophenetic", area="area")
EVENTS = Group(
    Events,
    times="times",
    durations="durations",
    labels="labels",
    scores="scores",
    z_scores="z_scores",
    reasons="reasons",
    counts="counts",
    channels="channels",
    lags="lags",
)
TIMELINE = Group(
    Timeline,
    sfreq="sfreq",
    meas_date=Field("meas_date", default=None),  # the origin of the annotations
    onsets="onsets",
    trial_duration="trial_duration",
    epoch_tmin=Field("epoch_tmin", default=None),
    bin_duration="bin_duration",
    usable="usable",
    pauses=Field("pauses", default=np.empty((0, 2))),
)
SPIKES = Group(
    Spikes,
    method="method",
    ch_names=Field("ch_names", STRINGS),
    components=Field("components", list_of(COMPONENT)),
    consensus=Field("consensus", list_of(CONSENSUS)),
    loose_contacts=Field("loose_contacts", STRINGS),
    contacts=Field("contacts", STRINGS),
    reference=Field("reference", default=None),
    gates=Field("gates", STRINGS),
    sensitivity=Field("sensitivity", default=0.5),
    events=Field("events", EVENTS),
    timeline=Field("timeline", TIMELINE),
)

KINDS = {
    "champagne": CHAMPAGNE,
    "scan": SCAN,
    "mem": MEM,
    "hierarchical": HIERARCHICAL,
    "spikes": SPIKES,
}
