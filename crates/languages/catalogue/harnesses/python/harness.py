"""Calls a Python solution for the judge.

Importing `json` or `typing` takes as long as starting Python, so neither is imported unasked.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any, Callable, NoReturn

    # A type is its name followed by its parts. An empty list says nothing.
    Type = list[Any]

REQUESTS, REPLIES = 100, 101
MAX_DEPTH, MAX_VALUES = 100, 1_000_000
RECURSION_LIMIT = 250_000
INFINITY = float("inf")
ESCAPES = {code: f"\\u{code:04x}" for code in [*range(32), ord('"'), ord("\\")]}
TYPE_NAMES = {
    "float": "double", "int": "int", "bool": "bool", "str": "string", "ndarray": "ndarray",
    "list": "list", "sequence": "list", "iterable": "list", "set": "set", "frozenset": "set",
    "tuple": "tuple", "dict": "map", "mapping": "map", "listnode": "ListNode", "treenode": "TreeNode",
}  # fmt: skip


class ListNode:
    def __init__(self, val: Any = 0, next: Any = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


# What the solution is given without asking.
SUPPLIED: dict[str, Any] = {"ListNode": ListNode, "TreeNode": TreeNode}


class CallableModule:
    """Stands for both a module and its function or class of the same name."""

    def __init__(self, module: Any, member: Any) -> None:
        self._module, self._member = module, member

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._member(*arguments, **options)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._member)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module if hasattr(self._module, name) else self._member, name)


def reply(line: str) -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__):
        if hasattr(stream, "flush") and stream is not None and not getattr(stream, "closed", False):
            stream.flush()
    data = memoryview((line + "\n").encode("utf-8", "surrogatepass"))
    while data:
        data = data[os.write(REPLIES, data) :]


def give_up(line: str) -> NoReturn:
    reply(line.replace("\n", " "))
    os._exit(0)


def json_reader() -> Callable[[str], Any]:
    """Gives the reader that `json` is built on."""

    class Options:
        strict, object_hook, object_pairs_hook = False, None, None
        parse_float, parse_int, parse_constant = float, int, float

    if sys.implementation.name == "pypy":
        return lambda text: __import__("_pypyjson").loads(text)
    scan = __import__("_json").make_scanner(Options)
    return lambda text: scan(text, 0)[0]


def load(path: str, implicit: dict[str, tuple[str, str]]) -> dict[str, Any]:
    """Runs the source as a module that has the names which it takes for granted."""
    with open(path, "rb") as file:
        source = file.read()
    # This file's `annotations` feature is inherited, so annotations stay text and import nothing.
    code = compile(source, path, "exec")
    module = sys.modules["solution"] = type(sys)("solution")
    scope = vars(module)
    for name in names_in(code) & implicit.keys():
        if not is_taken_for_granted(name.encode(), source):
            continue
        module_name, member = implicit[name]
        try:
            owner = __import__(module_name)
        except ImportError:
            continue
        value = getattr(owner, member) if member else owner
        SUPPLIED[name] = CallableModule(owner, value) if member == module_name else value
    scope.update(SUPPLIED, __file__=path)
    sys.path[0] = os.getcwd()
    exec(code, scope)
    return scope


def is_taken_for_granted(name: bytes, source: bytes) -> bool:
    """Imports are slow, and neither `text.split()` nor a solution's own `median` needs one."""
    uses = source.count(name) - source.count(b"." + name) - source.count(b"def " + name)
    return uses > 0 and b"\ndef " + name + b"(" not in b"\n" + source


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(it) for it in code.co_consts if isinstance(it, type(code)))
    return set(code.co_names).union(*inner)


def find(names: Any, wanted: str) -> list[str]:
    """The spellings of `wanted` among `names`, with the exact one first."""

    def letters(name: str) -> tuple[bool, str]:
        return name.startswith("_"), name.replace("_", "").lower()

    return sorted((it for it in names if letters(it) == letters(wanted)), key=wanted.__ne__)


def parse_type(annotation: object) -> Type:
    text = annotation if isinstance(annotation, str) else repr(annotation)
    for mark in "[],|":
        text = text.replace(mark, f" {mark} ")
    words = text.replace("'", "").replace('"', "").split()[::-1]

    def union() -> Type:
        members = [single()]
        while words and words[-1] == "|":
            words.pop()
            members.append(single())
        return only(members)

    def only(members: list[Type]) -> Type:
        members = [it for it in members if it != ["none"]]
        return members[0] if len(members) == 1 else []

    def single() -> Type:
        name, parts = words.pop().rpartition(".")[2].lower() if words else "", []
        if words and words[-1] == "[":
            while words and words.pop() != "]":
                parts.append(union())
        if name in ("optional", "union"):
            return only(parts)
        return [TYPE_NAMES[name], *parts] if name in TYPE_NAMES else ["none"] * (name == "none")

    return union()


def merge(own: Type, declared: Type | None) -> Type:
    """The solution's own type, with its gaps filled from the one that the problem declares."""
    declared = declared or []
    if declared[:1] == ["optional"]:
        declared = declared[1]
    if not own or own == ["none"] or declared[:1] in (["ListNode"], ["TreeNode"]):
        return declared[:1] + [merge([], part) for part in declared[1:]]
    count = max(len(own), len(declared))
    return own[:1] + [merge(part(own, at), part(declared, at)) for at in range(1, count)]


def part(of: Type, at: int) -> Type:
    return of[at] if at < len(of) else []


def decode(value: Any, kind: Type, scope: dict[str, Any]) -> Any:
    name = kind[0] if kind else ""
    if isinstance(value, dict) and name == "map":
        keys = int if part(kind, 1)[:1] in (["int"], ["long"]) else str
        return {keys(key): decode(item, part(kind, 2), scope) for key, item in value.items()}
    if not isinstance(value, list):
        return float(value) if name == "double" and type(value) is int else value
    if name in ("ListNode", "TreeNode"):
        return (linked_list if name == "ListNode" else tree)(value, scope[name])
    if name == "ndarray":
        return __import__("numpy").array(value)
    if name == "tuple":
        is_fixed = len(kind) == len(value) + 1 and bool(kind[-1])
        kinds = kind[1:] if is_fixed else [part(kind, 1)] * len(value)
        return tuple(decode(item, it, scope) for item, it in zip(value, kinds))
    if part(kind, 1)[:1] not in ([], ["int"], ["long"], ["string"], ["char"], ["bool"]):
        value = [decode(item, kind[1], scope) for item in value]
    return set(value) if name == "set" else value


def linked_list(values: list[Any], node_class: Any) -> Any:
    head = None
    for value in reversed(values):
        node = node_class(value)
        node.next, head = head, node
    return head


def tree(values: list[Any], node_class: Any) -> Any:
    nodes = [None if value is None else node_class(value) for value in values]
    children = iter(nodes[1:])
    for node in nodes:
        if node is not None:
            node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None


def encode(value: Any, kind: Type, depth: int = 0) -> str:
    """Goes by a value's true class, so nothing that the solution overrides is asked."""
    cls = type(value)
    if cls is int:
        return str(value)
    if value is None:
        return "[]" if kind[:1] in (["ListNode"], ["TreeNode"]) else "null"
    if cls is bool:
        return "true" if value else "false"
    if issubclass(cls, str):
        return '"' + str.translate(value, ESCAPES) + '"'
    if issubclass(cls, int):
        return int.__repr__(value)
    if issubclass(cls, float):
        if not -INFINITY < float(value) < INFINITY:
            give_up(f"!holds {float(value)}, which JSON cannot")
        return float.__repr__(value)
    if depth == MAX_DEPTH:
        give_up(f"!contains itself, or is nested more than {MAX_DEPTH} deep")
    if issubclass(cls, dict):
        members = (
            f"{encode_key(key)}:{encode(item, part(kind, 2), depth + 1)}" for key, item in value.items()
        )
        return "{" + ",".join(members) + "}"
    if cls.__module__ == "numpy" or cls.__module__.startswith("pandas") and hasattr(value, "tolist"):
        return encode(value.tolist(), kind, depth + 1)
    if cls.__module__ in ("decimal", "fractions"):
        is_whole = value == value and abs(value) != INFINITY and value == int(value)
        return encode(int(value) if is_whole else float(value), kind, depth + 1)
    inner = part(kind, 1)
    return "[" + ",".join([encode(item, inner, depth + 1) for item in items_of(value)]) + "]"


def encode_key(key: Any) -> str:
    text = encode(key, [])
    if text[0] in "[{":
        give_up(f"!has a key of the type {type(key).__name__}, which JSON cannot")
    return text if text[0] == '"' else f'"{text}"'


def items_of(value: Any) -> Any:
    if isinstance(value, (list, tuple, set, frozenset)):
        return value
    items: list[Any] = []
    if hasattr(value, "val") and hasattr(value, "left") and hasattr(value, "right"):
        # Trees may share their nodes, so only the count can show a cycle.
        nodes = [value]
        for node in nodes:
            items.append(None if node is None else node.val)
            nodes += () if node is None else (node.left, node.right)
            if len(items) > 2 * MAX_VALUES:
                give_up(f"!is a tree with a cycle, or with more than {MAX_VALUES} values")
        while items and items[-1] is None:
            items.pop()
    elif hasattr(value, "val") and hasattr(value, "next"):
        behind = value
        while value is not None:
            items.append(value.val)
            value, behind = value.next, behind if len(items) % 2 else behind.next
            if value is behind:
                give_up("!is a linked list with a cycle")
    elif hasattr(value, "__iter__") and not isinstance(value, (bytes, bytearray)):
        items += (item for item, _ in zip(value, range(MAX_VALUES)))
    else:
        give_up(f"!holds an object of the type {type(value).__name__}, which JSON cannot")
    return items


class Caller:
    def __init__(self, description: dict[str, Any], scope: dict[str, Any]) -> None:
        self.name: str = description["name"]
        self.is_class: bool = description["class"]
        self.result: int | None = description["result"]
        self.declared: dict[str, list[Type]] = description["types"]
        self.scope = scope
        self.types: dict[str, list[Type]] = {}

    def answer(self, case: list[Any]) -> str:
        if not self.is_class:
            return self.call(self.name, self.function(), case)
        classes = [it for it in find(self.scope, self.name) if isinstance(self.scope[it], type)]
        if not classes:
            give_up(f"?the source has no class named {self.name}")
        instance = self.invoke(self.name, self.scope[classes[0]], case[0][1:])[0]
        values = ["null"]
        methods: dict[str, Any] = {}
        for name, *arguments in case[1:]:
            if name not in methods:
                found = find(dir(instance), name) or give_up(f"?it has no method named {name}")
                methods[name] = getattr(instance, found[0])
            values.append(self.call(name, methods[name], arguments))
        return "[" + ",".join(values) + "]"

    def function(self) -> Any:
        solution = self.scope.get("Solution")
        for name in find(dir(solution), self.name) if isinstance(solution, type) else []:
            return getattr(self.scope["Solution"](), name)
        for name in find(self.scope, self.name):
            if callable(self.scope[name]) and self.scope[name] is not SUPPLIED.get(name):
                return self.scope[name]
        give_up(f"?the source has no function named {self.name}, in Solution or at the top level")

    def call(self, name: str, function: Any, arguments: list[Any]) -> str:
        value, arguments = self.invoke(name, function, arguments)
        if type(value).__name__ == "coroutine":
            value = __import__("asyncio").run(value)
        if self.result is not None:
            return encode(arguments[self.result], part(self.types[name], self.result + 1))
        return "null" if self.types[name][0] == ["void"] else encode(value, self.types[name][0])

    def invoke(self, name: str, function: Any, given: list[Any]) -> tuple[Any, list[Any]]:
        if name not in self.types:
            own, declared = annotated_types(function), self.declared[name]
            count = max(len(own), len(declared))
            self.types[name] = [merge(part(own, at), part(declared, at)) for at in range(count)]
        try:
            kinds = self.types[name]
            arguments = [decode(it, part(kinds, at), self.scope) for at, it in enumerate(given, 1)]
            return function(*arguments), arguments
        except (TypeError, ValueError) as error:
            if solution_frames(error.__traceback__) is None:
                give_up(f"?{error}")
            raise


def annotated_types(function: Any) -> list[Type]:
    """The type of the returned value, and then that of each parameter."""
    skipped = int(isinstance(function, type) or hasattr(function, "__self__"))
    function = getattr(function, "__init__") if isinstance(function, type) else function
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    if not hasattr(function, "__code__"):
        return [[]]
    names = ["return", *function.__code__.co_varnames[skipped : function.__code__.co_argcount]]
    annotations = function.__annotations__
    return [parse_type(annotations[name]) if name in annotations else [] for name in names]


def solution_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames


def allow_deep_recursion() -> None:
    sys.setrecursionlimit(RECURSION_LIMIT)
    if sys.implementation.name != "cpython" or sys.version_info[:2] not in ((3, 12), (3, 13)):
        return
    # These two versions count calls that pass through C, as those of `@cache` and of `max(... for ...)`
    # do, against a second limit of a few thousand. It has no setter, but follows the first in the
    # thread's state. One call of a solution's function counts up to three times.
    try:
        import ctypes
    except ImportError:  # A Python that was built without libffi keeps its limit.
        return
    thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
    fields = (ctypes.c_int * 16).from_address(thread_state)
    fields[list(fields).index(RECURSION_LIMIT) + 1] = 4 * RECURSION_LIMIT


def main() -> None:
    allow_deep_recursion()
    del sys.argv[0]
    with open(os.path.join(os.path.dirname(__file__), "names.marshal"), "rb") as file:
        implicit = marshal.loads(file.read())
    read = json_reader()
    # In a template, all of the above is done once for many runs.
    globals().pop("fork_into_runs", lambda: None)()
    requests = open(REQUESTS, encoding="utf-8", newline="\n")
    try:
        caller = Caller(read(requests.readline()), load(sys.argv[0], implicit))
        for line in requests:
            reply("=" + caller.answer(read(line)))
    except (Exception, KeyboardInterrupt) as error:
        error.__traceback__ = solution_frames(error.__traceback__)
        sys.__excepthook__(type(error), error, error.__traceback__)
        sys.exit(1)
    os._exit(0)


main()
