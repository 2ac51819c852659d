"""What the solvers share: moments, the scaled problem, and distances between sources."""
