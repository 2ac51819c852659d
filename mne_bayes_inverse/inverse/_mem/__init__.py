"""Maximum entropy on the mean on MNE's objects."""
