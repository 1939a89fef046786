"""Judges a JSON Lines file of completions, and prints pass@k.

Each line has a `task_id`, a `completion` or a list of `completions`, and the task's tests in the columns
of APPS, TACO or LiveCodeBench. The server is $GAVEL, and its API key is $GAVEL_TOKEN.
"""

import argparse
import json
import math
import statistics
import sys
from collections import defaultdict

from gavel_client import GavelError
from gavel_client.rewards import Score, Scorer


def pass_at(k: int, passes: list[bool]) -> float:
    """The chance that k of a task's completions, drawn without replacement, include one that passes."""
    return 1 - math.comb(passes.count(False), k) / math.comb(len(passes), k)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("-k", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--language", default="python")
    options = parser.parse_args()

    tasks, samples = [], []
    with open(options.file, encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = json.loads(line) if line.strip() else {"completions": []}
                for completion in row["completions"] if "completions" in row else [row["completion"]]:
                    tasks.append(row["task_id"])
                    samples.append((completion, row))
            except (KeyError, TypeError, ValueError) as error:
                sys.exit(f"Line {number} is not an object with task_id and completion: {error}")

    passes = defaultdict(list)
    for task, score in zip(tasks, Scorer(language=options.language).score_many(samples), strict=True):
        if isinstance(score, Score):
            passes[task].append(score.reward == 1)
        else:
            print(f"A completion of {task} is left out: {score}", file=sys.stderr)

    judged = sum(map(len, passes.values()))
    print(f"{judged} of {len(samples)} completions judged, for {len(passes)} tasks")
    for k in options.k:
        # The estimate needs at least k completions of every task.
        if 0 < k <= min(map(len, passes.values()), default=0):
            print(f"pass@{k}: {statistics.fmean(pass_at(k, it) for it in passes.values()):.3f}")
    sys.exit(judged < len(samples))


if __name__ == "__main__":
    try:
        main()
    except (GavelError, OSError, UnicodeError) as error:
        sys.exit(str(error))
