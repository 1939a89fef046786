"""Compiles the runner, and fails if pytest cannot be imported."""

import importlib
import py_compile
import sys

if sys.argv[1] not in sys.path:
    sys.path.insert(1, sys.argv[1])
importlib.import_module("pytest")
py_compile.compile("runner.py", "runner.pyc", doraise=True)
