"""``python -m mne_bayes_inverse`` is the ``mne-bayes-inverse`` command."""

import sys

from .cli import main

sys.exit(main())
