"""Every hand-set value that shapes the answer of SNC, NLC and Champagne.

``benchmarks/constants.py`` measures what each is worth, but for the scan's. Sizes that only trade
time against the thoroughness of the search, and tolerances, stand beside the code that they
bound.
"""

# A source must lower the cost, times the independent samples K, by
#     SEARCH log(rank) (1 + DEPTH weakness) + MISFIT K for each segment that it is active in.
SEARCH = 5.5  # since the best of all locations that the sensors tell apart always fits something
DEPTH = 3.0  # since a weak gain needs a large current
MISFIT = 0.7  # since no noise model is exact
CAUTION = 2.0  # times that in windows, if sources before the event show that theirs is worse
SHARING = 0.2  # of that penalty, at which neighbours may share a source in the end
L1 = 1.5  # on a variance as large as the data's, lest huge currents cancel each other
HEAD_ERROR = 1e-3  # the share of the data's power that no head model explains
SENSOR_PRIOR = 20.0  # the samples' worth by which each sensor's variance is drawn to the others'

WINDOW = 0.24  # s, in which a source keeps its variance
SUSTAINED = 0.3  # the weight of the recording as a whole, beside its windows
SUBSPACE = 0.9997  # the share of the power of the sources' fields that windows keep
SHRINKAGE = 0.3  # independent samples for each dimension, at which a covariance is trusted by half
TARGET = (0.25, 0.075)  # the background and sensor noise that one without any trust is given

RIDGE = 0.01  # of the mean eigenvalue of the brain's fields, which hardly reach weaker directions
ARTIFACT_EDGE = 8.0  # times the largest variance that sensor noise reaches by chance
UNBRAINLIKE = 8.0  # times what a source's field has outside the brain's span, in an artifact
EYE_EDGE = 2.0  # times the mean component of the data, that the eyes must reach
EYELIKE = 0.96  # the share of a pattern that the eyes must explain

NULL_DOF = 8.0  # how well the noise model knows the variance along one field, in samples
DRIFT = 2.0  # what baseline correction makes of the power of noise, over the baseline's variance

# The scan.
NULLING = 0.3  # of a response's sources; at 0 they hide weak ones, at 1 their peaks are too narrow
UNSEEN_DIRECTION = 0.02  # the share of a location's gain under which a direction fades out
DEEPEST_NULL = 10.0  # times the noise, that a lasting source counts for at most
