"""Builds the manual: sphinx-build -W docs build/site"""

import bayesmodels

project, release = "bayesmodels", bayesmodels.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "literal"
autodoc_member_order = "bysource"
# The docstrings give each type in the words that a user needs.
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
