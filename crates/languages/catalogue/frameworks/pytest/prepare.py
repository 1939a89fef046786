"""Compiles the runner, and fails if pytest cannot be imported."""

import importlib
import py_compile
import sys

sys.path.append(sys.argv[1])
importlib.import_module("pytest")
py_compile.compile("runner.py", "runner.pyc", doraise=True)
