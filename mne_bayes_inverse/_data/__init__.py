"""The front end: from MNE's recordings and forward models to arrays, and back to estimates."""
