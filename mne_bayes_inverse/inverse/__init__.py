"""The MNE layer of source imaging: one front end, one fit and one estimate for all solvers."""
