"""Compiles the harness, and lists the names that a solution may use without importing them."""

import builtins
import importlib
import marshal
import py_compile

# A later module's name replaces an earlier one's.
OPENED = (
    "string re datetime copy random statistics typing decimal fractions queue functools "
    "collections itertools heapq bisect operator math sortedcontainers"
)
NAMED = (
    "array bisect collections copy datetime decimal fractions functools heapq io itertools json "
    "math operator queue random re sortedcontainers statistics string sys time typing"
)

names: "dict[str, tuple[str, str]]" = {}
for module_name in OPENED.split():
    try:
        module = importlib.import_module(module_name)
    except ImportError:
        continue
    for name in getattr(module, "__all__", dir(module)):
        # `math.pow` must not hide the built-in function, which takes a modulus.
        if not name.startswith("_") and not hasattr(builtins, name):
            names[name] = (module_name, name)
for module_name in NAMED.split():
    # `bisect(a, x)` and `bisect.bisect_left(a, x)` are both common. The harness allows both.
    names[module_name] = (module_name, names.get(module_name, ("", ""))[1])

with open("names.marshal", "wb") as file:
    marshal.dump(names, file)
py_compile.compile("harness.py", "harness.pyc", doraise=True)
