"""Every hand-set value of hierarchical Bayes, but for those of its noise, in ``_whitening.py``.

Sizes that only trade time against the thoroughness of the search, and tolerances, stand beside the
code that they bound.
"""

MAGNIFICATION = {"default": 100.0, "paper": 500.0}  # of the prior variance at the map's peak
CONFIDENCE = 0.008  # with a map; a higher one would hide a weak source that the map misses
BLIND_CONFIDENCE = 0.002  # without one
CONFIDENCES = (1.0, 0.3, 0.05, 0.01, BLIND_CONFIDENCE)  # that "auto" chooses from
SHRINKING = 1 / 3  # the prior variances are multiplied by this power of the confidence
DEPTH_WEIGHTING = 0.5  # how far the default prior makes up for a weak gain ...
MOST_DEPTH_WEIGHT = 5.0  # ... up to this factor

# The paper's preset.
PAPER_SHAPE = 500  # of the Gamma hyperprior, with a map
PAPER_BLIND_SHAPE = 10  # and without
PAPER_BLIND = 100  # times the baseline's variance, without a map
