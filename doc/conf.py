"""Sphinx settings."""

import os
from importlib.metadata import version as installed_version

project = "mne-bayes-inverse"
author = copyright = "the mne-bayes-inverse contributors"
release = installed_version(project)

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.intersphinx",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
# Links to MNE's pages need the network, so only a build that asks for them fetches their index.
links = {"mne": ("https://mne.tools/stable", None)}
intersphinx_mapping = links if os.environ.get("MNE_BAYES_INVERSE_DOC_LINKS") else {}
exclude_patterns = ["_build"]
html_theme = "pydata_sphinx_theme"
html_title = project
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": True}
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../tutorials",
    "gallery_dirs": "auto_tutorials",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "capture_repr": (),
}
