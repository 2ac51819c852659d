"""Maximum entropy on the mean."""
