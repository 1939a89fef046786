"""Takes the code out of what a model wrote."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Completion = str | Sequence[Mapping[str, Any]]
"""A text, or the messages of a chat."""

# Blocks with these tags show a program's input, its output or how to start it.
NOT_SOLUTIONS = {
    *("text", "txt", "plain", "plaintext", "input", "output", "stdin", "stdout", "json", "markdown", "math"),
    *("console", "shell", "sh", "bash"),
}
TAG = re.compile(r"[\w+#.-]*")


@dataclass
class Block:
    fence: str
    tag: str
    lines: list[str] = field(default_factory=list)
    is_closed: bool = False

    @property
    def code(self) -> str:
        return textwrap.dedent("\n".join(self.lines))


def extract_code(completion: Completion, language: str = "python", function: str | None = None) -> str:
    """Gives the last fenced block in `language` after any reasoning, or all of a text that has no fence.

    With `function`, a block that defines it is preferred, since an example of its use often follows.
    The result is empty if there is no code.
    """
    text = text_of(completion).removeprefix("\ufeff").replace("\r\n", "\n")
    answer = text.rpartition("</think>")[2]
    if answer.lstrip().startswith("<think>"):
        # The model was cut off while it reasoned, and a draft is no answer.
        return ""
    blocks = blocks_in(answer)
    if not blocks:
        return answer.strip().removeprefix("<answer>").removesuffix("</answer>")
    if len(blocks) == 1 and not blocks[0].tag and not blocks[0].is_closed:
        # A lone fence closes a block that the prompt opened, unless a sentence leads up to it.
        before = answer.partition(blocks[0].fence)[0].strip()
        if before and not before.endswith((":", ".")):
            return before

    # A version or a variant, as in `python@3.12` and `python-ml`, is no part of a tag.
    name = re.split("[@-]", language.lower())[0]

    def rank(block: Block) -> tuple[bool, ...]:
        return defines(block.code, function), block.is_closed, block.tag == name, block.tag != ""

    candidates = [it for it in reversed(blocks) if it.code.strip() and it.tag not in NOT_SOLUTIONS - {name}]
    return max(candidates, key=rank).code if candidates else ""


def text_of(completion: Completion) -> str:
    """In a chat, the answer is the last thing that the model said. A tool's reply is never one."""
    if isinstance(completion, str):
        return completion
    for message in reversed(completion):
        content = message.get("content")
        if message.get("role", "assistant") == "assistant" and content:
            return (
                content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
            )
    return ""


def blocks_in(text: str) -> list[Block]:
    """Reads fences as models write them, which may be indented or share a line with other text."""
    blocks: list[Block] = []
    for line in text.split("\n"):
        if not blocks or blocks[-1].is_closed:
            before, fence, after = line.partition("```")
            info = after.lstrip("`")
            # Backticks that are closed on their line, or stand inside a sentence or a string, open no block.
            if fence and "`" not in info and (not before.strip() or TAG.fullmatch(info.strip())):
                tag = TAG.findall(info.strip())[0].lower()
                blocks.append(Block("`" * (3 + len(after) - len(info)), tag))
            continue
        block, end = blocks[-1], line.rstrip().removesuffix("</answer>")
        if line.lstrip().startswith(block.fence):
            block.is_closed = True
        elif end.endswith(block.fence):
            block.lines.append(end.rstrip("`"))
            block.is_closed = True
        else:
            block.lines.append(line)
    return blocks


def defines(code: str, function: str | None) -> bool:
    if function is None:
        return False
    # The server ignores letter case and underscores in a function's name.
    name = re.escape(function.replace("_", ""))
    definition = rf"\b(class Solution|(def|fn|func|function|class) {name})\b"
    return re.search(definition, code.replace("_", ""), re.IGNORECASE) is not None
