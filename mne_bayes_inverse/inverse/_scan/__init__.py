"""The scan: a map of every location from SNC's model, and band power."""
