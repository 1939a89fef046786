"""Makes a template of CPython 3.8 or later.

The interpreter is started with the command of a cold run. It is stopped just before it would open
the script, and each copy goes on from there. So the interpreter itself runs the script, reports its
errors and ends, and none of this file is on the stack meanwhile.
"""

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable

USUAL = (
    "__future__ _json array bisect collections copy dataclasses datetime decimal fractions functools "
    "heapq itertools json math operator random re string typing"
)
# With more new objects than this, looking at them would take longer than it saves.
MOST_INSPECTED_BLOCKS = 200_000

# These close files or connections when their objects are freed, or write through the C library.
CLOSING_MODULES = ("_sqlite3", "_dbm", "_gdbm", "_ctypes", "_curses", "_tkinter", "readline")

# A program may change the built-in names, and this file's functions must not see that.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]
bootstrap: "Any" = sys.modules["_frozen_importlib"]
real_find_spec = bootstrap._find_spec
home, warm_cache = os.environ["HOME"], os.environ.get("MPL_WARM_CACHE")


def load_and_record(names: "Iterable[str]") -> "dict[str, list[str]]":
    """Imports the modules that exist. Gives what each module asked for while it was being loaded."""
    needs: "dict[str, list[str]]" = {}
    known, loading = set(sys.modules), [""]
    find_and_load, real_import = bootstrap._find_and_load, builtins.__import__

    def claim_aliases() -> None:
        """A module may put others into `sys.modules` by itself."""
        for alias in [it for it in sys.modules if it not in known and it != loading[-1]]:
            needs.setdefault(alias, []).append(loading[-1])
            needs[loading[-1]].append(alias)
        known.update(sys.modules)

    def record(name: str, importer: "Any") -> "Any":
        if name not in sys.modules:
            claim_aliases()
        needs.setdefault(loading[-1], []).append(name)
        if name in sys.modules:
            return find_and_load(name, importer)
        needs.setdefault(name, [name.rpartition(".")[0]] if "." in name else [])
        loading.append(name)
        try:
            return find_and_load(name, importer)
        finally:
            claim_aliases()
            loading.pop()

    # The built-in function would not report a module that is loaded already.
    bootstrap._find_and_load, builtins.__import__ = record, bootstrap.__import__
    for name in names:
        try:
            bootstrap.__import__(name)
        except ImportError:
            pass
    bootstrap._find_and_load, builtins.__import__ = find_and_load, real_import
    return needs


class Group:
    """A loaded module, and all that importing it would import. It is also that module's loader."""

    def __init__(self, name: str, hidden: "HiddenModules") -> None:
        self.hidden = hidden
        self.modules: "dict[str, Any]" = {}
        # As in a real import, a module comes after those that it needs.
        names, unfinished = {name}, [(name, iter(hidden.needs.get(name, ())))]
        while unfinished:
            for needed in unfinished[-1][1]:
                if needed not in names:
                    names.add(needed)
                    unfinished.append((needed, iter(hidden.needs.get(needed, ()))))
                    break
            else:
                finished = unfinished.pop()[0]
                if finished in hidden.all:
                    self.modules[finished] = hidden.all[finished]
        self.links = [link for other, link in hidden.links.items() if other in names]
        # A file could take the place of any of these, even of one that was not found.
        self.searched = {it for it in names - hidden.at_start if "." not in it} - set(sys.builtin_module_names)

    def create_module(self, spec: "Any") -> None:
        return None

    def exec_module(self, placeholder: "Any") -> None:
        for parent, attribute, module in self.links:
            parent.setdefault(attribute, module)
        sys.modules.update(self.modules)
        self.hidden.names.difference_update(self.modules)


class HiddenModules:
    """Modules that are loaded, but are in `sys.modules` only once the program has imported them."""

    def __init__(self, names: "Iterable[str]") -> None:
        self.at_start = set(sys.modules)
        self.needs = load_and_record(names)
        self.all = dict(sys.modules)
        self.names = self.all.keys() - self.at_start
        self.links: "dict[str, tuple[dict[str, Any], str, Any]]" = {}
        for name in self.names:
            module, (parent, _, attribute) = sys.modules.pop(name), name.rpartition(".")
            scope = getattr(self.all.get(parent), "__dict__", {})
            if scope.get(attribute) is module and getattr(module, "__name__", "") == name:
                self.links[name] = (scope, attribute, scope.pop(attribute))
        self.groups = {name: Group(name, self) for name in self.names if "." not in name}
        self.path, self.machinery = sys.path[:], machinery()
        # numpy cannot be loaded twice, so a template that has it never falls back for a patch.
        watched = () if wanted else [*self.names, "builtins"]
        self.scopes = {name: dict(getattr(self.all[name], "__dict__", {})) for name in watched}

    def is_patched(self, name: str) -> bool:
        """Whether the program has changed a module in a way that a later import could pick up."""
        if name in self.names or name not in self.scopes:
            return False
        scope = getattr(self.all[name], "__dict__", {})
        return any(scope.get(key) is not value for key, value in self.scopes[name].items())

    def group(self, name: str) -> "Group | None":
        """Gives nothing unless a real import would load just the modules that were loaded."""
        group = self.groups.get(name) or Group(name, self)
        for other, module in group.modules.items():
            if sys.modules.get(other, module if other in self.names else None) is not module:
                return None
        if not group.searched:
            return group
        if any(map(self.is_patched, ["builtins", *group.modules])):
            return None
        if machinery() != self.machinery or [it for it in sys.path if it in self.path] != self.path:
            return None
        for folder in sys.path:
            try:
                files = [] if folder in self.path else os.listdir(folder or ".")
                if not group.searched.isdisjoint([file.partition(".")[0] for file in files]):
                    return None
            except FileNotFoundError:
                pass
            except Exception:
                return None
        return group


def machinery() -> "list[Any]":
    return [builtins.__import__, *(sys.meta_path or ()), *(sys.path_hooks or ())]


def find_spec(name: str, path: "Any", target: "Any" = None) -> "Any":
    """Stands in for the import system's search. Other callers than `import` get the true answer."""
    global has_foreign_code
    if name in hidden.names and sys._getframe(1).f_code.co_name == "_find_and_load_unlocked":
        group = hidden.group(name)
        if group:
            return bootstrap.ModuleSpec(name, group)
    spec = real_find_spec(name, path, target)
    if spec is not None:
        origin = str(getattr(spec, "origin", ""))
        is_known = "/lib-dynload/" in origin or name.startswith("numpy.")
        has_foreign_code |= name in CLOSING_MODULES or (origin.endswith(".so") and not is_known)
        if name == "matplotlib" and warm_cache:
            copy_folder(warm_cache, home + "/.cache")
    return spec


def copy_folder(source: str, target: str) -> None:
    """A cold run of Python for ML is given its copy of matplotlib's cache before it starts."""
    for folder, _, names in os.walk(source):
        try:
            os.makedirs(target + folder[len(source) :], exist_ok=True)
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:
                    with open(f"{target}{folder[len(source) :]}/{name}", "xb") as copy:
                        copy.write(file.read())
        except OSError:
            pass


def has_finalizers() -> bool:
    """Whether taking the program's objects apart could run any of its code, or flush a file."""
    if sys.getallocatedblocks() > blocks_at_start + MOST_INSPECTED_BLOCKS or sys.modules["_thread"]._count():
        return True
    if (sys.stdout, sys.stderr) != streams:
        return True
    # The template's own objects are frozen, and so are not listed.
    objects = gc.get_objects()
    kinds = set(map(type, objects)) - IN_MEMORY
    if any(map(has_finalizer, kinds - FILES)) or not kinds.isdisjoint(weakref_proxies):
        return True
    doubtful = {kind for kind in kinds if kind in FILES or issubclass(kind, (type, weakref.ref))}
    for it in [it for it in objects if type(it) in doubtful] if doubtful else ():
        if type(it) in FILES:
            is_harmless = it.closed
        elif issubclass(type(it), type):
            # The instances of a class with no attributes are not listed.
            is_harmless = not has_finalizer(it)
        else:
            # Abstract classes watch their subclasses through a function of this name.
            is_harmless = it.__callback__ is None or it.__callback__.__name__ == "_destroy"
        if not is_harmless:
            return True
    return False


def has_finalizer(kind: type) -> bool:
    for base in kind.__mro__:
        if "__del__" in base.__dict__:
            return True
    return False


def catch_script_frame(frame: "Any", event: str, argument: "Any") -> None:
    """Keeps the script's own frame, which shows afterwards how the script ended."""
    if frame.f_globals is main_scope:
        sys.setprofile(None)
        script_frames.append(frame)


def exit_code() -> "int | None":
    """Gives nothing unless the code is certain. That of a `SystemExit` only the interpreter knows."""
    for frame in script_frames:
        if frame.f_code.co_code[frame.f_lasti] == RETURN:
            return 0
        # The interpreter has left the error there. An error that was caught came from another place.
        place = getattr(sys, "last_traceback", None)
        if place and place.tb_frame is frame and place.tb_lasti == frame.f_lasti:
            if isinstance(getattr(sys, "last_value", None), Exception) and sys.excepthook is excepthook:
                return 1
    return None


def at_exit() -> None:
    """Runs after the program's threads and exit handlers, and skips what nobody could notice.

    Taking the interpreter apart would copy every page of the template, and take longer than the
    rest of a small run.
    """
    # The program itself may run the exit handlers, and go on.
    if sys._getframe().f_back is not None:
        gc.unfreeze()
        return
    try:
        is_needed = not is_last_handler or has_foreign_code or has_finalizers()
        for stream in () if is_needed else streams:
            stream.flush()
    except Exception:
        is_needed = True
    if is_needed:
        # The template must keep nothing of the program's alive.
        bootstrap._find_spec = real_find_spec
        # In 3.12 and 3.13 a class of the interpreter's holds `ast`, and through it `typing`'s caches.
        if "ast" in hidden.names:
            vars(hidden.all["ast"]).clear()
        vars(hidden).clear()
        script_frames.clear()
        gc.unfreeze()
        return
    code = exit_code()
    if code is not None:
        leave(code)
    # The interpreter goes on to its end, and finds no module to take apart.
    kept: "list[Any]" = [*sys.modules.values(), globals()]
    kept.append(kept)
    gc.freeze()
    sys.modules.clear()


def become_template(path: str) -> "Any":
    """The interpreter asks the path hooks whether its script is a folder or an archive. It is not."""
    global hidden, gc, weakref, is_last_handler, weakref_proxies, streams, IN_MEMORY, FILES, RETURN
    if sys._getframe().f_back is not None:
        raise ImportError
    sys.path_hooks.remove(become_template)
    finders = set(sys.path_importer_cache)
    hidden = HiddenModules([*wanted, *USUAL.split(), "atexit", "gc", "_weakref"])
    for folder in sys.path_importer_cache.keys() - finders:
        del sys.path_importer_cache[folder]
    atexit, gc, weakref, io = (hidden.all[name] for name in ("atexit", "gc", "_weakref", "_io"))
    is_last_handler = atexit._ncallbacks() == 0
    atexit.register(at_exit)
    bootstrap._find_spec = find_spec
    streams = (sys.stdout, sys.stderr)
    weakref_proxies = (weakref.ProxyType, weakref.CallableProxyType)
    IN_MEMORY = frozenset([io.StringIO, io.BytesIO])
    FILES = frozenset([io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.FileIO])
    # The first call also makes all the classes of syntax trees.
    RETURN = compile("", "", "exec").co_code[-2]
    if path.endswith("/harness.pyc"):
        # The harness is no part of a submission, so it can be loaded too before it calls this.
        main_scope["fork_into_runs"] = fork_into_runs
    else:
        fork_into_runs()
        sys.setprofile(catch_script_frame)


def fork_into_runs() -> None:
    """Returns only in the copies, each in the sandbox of a run whose files are there."""
    global blocks_at_start
    gc.collect()
    gc.freeze()
    blocks_at_start = sys.getallocatedblocks()
    os.putenv("GAVEL_TEMPLATE_IS_READY", "1")
    if os.fork():
        # The library was not loaded, so this was an ordinary fork.
        leave(1)
    # `random` seeds itself anew after a fork, and numpy does not.
    if "numpy.random.mtrand" in hidden.all:
        hidden.all["numpy.random.mtrand"].seed()


hidden: HiddenModules
gc: "Any"
weakref: "Any"
is_last_handler: bool
streams: "tuple[Any, Any]"
blocks_at_start: int
RETURN: int
weakref_proxies: "tuple[type, type]"
IN_MEMORY: "frozenset[type]"
FILES: "frozenset[type]"
has_foreign_code = False
script_frames: "list[Any]" = []
leave, excepthook, main_scope = os._exit, sys.excepthook, vars(sys.modules["__main__"])
wanted = os.environ.pop("GAVEL_PRELOAD", "").split()

# This file leaves no trace of itself, and then gives way to the toolchain's own, if there is one.
own_folder = os.environ.pop("PYTHONPATH")
sys.path.remove(own_folder)
del sys.path_importer_cache[own_folder], sys.modules[__name__]
sys.path_hooks.insert(0, become_template)
__import__(__name__)
