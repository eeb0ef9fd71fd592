"""Loads the plug-in for unittest into whichever Python the project's own command starts."""

import importlib.machinery
import importlib.util
import os
import sys

# This module hides the installation's own of the same name.
_others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
if os.environ.get("PATCHGATE_UNITTEST"):
    importlib.import_module("patchgate_unittest")
