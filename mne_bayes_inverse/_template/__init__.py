"""An average head that needs no download, and electrodes on it."""
