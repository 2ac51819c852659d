"""Every hand-set value that shapes the answer of MEM, but for its noise, in ``_whitening.py``.

Sizes that only trade time against the thoroughness of the search, and tolerances, stand beside the
code that they bound.
"""

SIZES = (25.0, 18.0)  # mm; the default radius of a parcel, and FWHM of its smooth currents
SLIVER = 0.2  # of the typical parcel; smaller ones join a neighbour
GENERATOR_ACTIVATION = 0.5  # the prior probability that a generator's parcel is active
BACKGROUND_ACTIVATION = 0.05  # and that any other is
FAINTEST = 1e-4  # of the strongest parcel's energy, which every parcel keeps in a refit
UNSEEN = 1e-4  # of the noise, or of its parcel's strongest if less; a fainter field is left out

SOURCE_LIKE = 12.0  # the evidence that a component needs; noise has it once in a few thousand
CLEAR = 3.0  # times its noise; only so strong a component has been parted from the others

GENERATOR_PENALTY = 2.5  # times log(locations): by how much a generator must lower the cost
EVEN_ODDS = 0.7  # of that penalty; a generator that saves this much is as likely there as not
ELLIPSE_PENALTY = 4.0  # in evidence, since there are more ellipses than discs
TEMPERATURE = 3.0  # widens the posterior, since no generator is quite a disc or an ellipse
DEPARTURE = 0.05  # the least share of a generator's power that departs from its shape
GENERATOR_REACH = 25.0  # mm beyond the best disc; one centred further off is another generator
OUTLINE = 0.1  # of its peak, where a generator's parcel ends

# The classic recipe, and MSP.
CLASSIC_SIZES = (17.0, 9.0)  # mm, as above
CLASSIC_VARIANCE = 0.05  # of the minimum norm's peak power, in the strongest parcel
CERTAIN = 0.8  # the score above which a parcel is surely active
KEPT_SHARE = 0.95  # of the data's variance, and of the sum of the gain's singular values
