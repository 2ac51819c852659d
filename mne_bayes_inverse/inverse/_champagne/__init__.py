"""SNC, NLC and Champagne on MNE's objects."""
