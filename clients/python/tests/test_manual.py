"""The examples of docs/python-client.md, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MANUAL = (ROOT / "docs/python-client.md").read_text(encoding="utf-8")
PASS_AT_K = [sys.executable, ROOT / "clients/python/examples/pass_at_k.py"]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)


def test_each_example_prints_what_its_comments_say(capsys):
    script = "".join(blocks("python"))
    exec(script, {})
    assert capsys.readouterr().out.splitlines() == re.findall("^# (.*)", script, re.MULTILINE)


def test_pass_at_k(tmp_path):
    (session,) = blocks("console")
    _, lines, printed = re.split(r"^\$ .*\n", session, flags=re.MULTILINE)
    file = tmp_path / "completions.jsonl"

    def evaluate(text):
        file.write_text(text, encoding="utf-8-sig", newline="\r\n")
        done = subprocess.run([*PASS_AT_K, file, "-k", "1", "2", "3"], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    assert evaluate(lines + "\n") == (0, printed, "")
    status, out, err = evaluate(lines + '{"task_id": "c", "completion": "print(2)", "input_output": ""}')
    assert (status, out) == (1, printed.replace("4 of 4", "4 of 5")) and "of c is left out" in err
    assert evaluate(lines + "{}")[2].startswith("Line 3 is not")
