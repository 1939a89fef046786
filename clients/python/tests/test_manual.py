"""The examples of docs/python-client.md and of the package's README, run as they are written."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MANUAL = (ROOT / "docs/python-client.md").read_text(encoding="utf-8")
README = (ROOT / "clients/python/README.md").read_text(encoding="utf-8")
MANUALS_URL = "http://127.0.0.1:2358"
PASS_AT_K = [sys.executable, ROOT / "clients/python/examples/pass_at_k.py"]


def blocks(language, page=MANUAL):
    return re.findall(rf"^```{language}\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)


def test_each_example_prints_what_its_comments_say(capsys):
    script = "".join(blocks("python"))
    exec(script, {})
    assert capsys.readouterr().out.splitlines() == re.findall("^# (.*)", script, re.MULTILINE)


def test_the_readme(gavel, capsys):
    (script,) = blocks("python", README)
    exec(script.replace(MANUALS_URL, gavel.url), {})
    assert capsys.readouterr().out.split() == ["42"]


def test_verls_overrides_name_a_function_and_its_server(relay):
    (overrides,) = blocks("text")
    lines = overrides.replace(MANUALS_URL, relay.url).splitlines()
    settings = dict(line.split("reward.custom_reward_function.")[1].split("=") for line in lines)
    module = importlib.import_module(settings.pop("path").removeprefix("pkg://"))
    reward = getattr(module, settings.pop("name"))
    options = {key.removeprefix("reward_kwargs."): value for key, value in settings.items()}
    tests = {"inputs": [""], "outputs": ["2"]}
    assert reward(data_source="apps", solution_str="print(2)", ground_truth=tests, **options) == 1
    assert len(relay.posts) == 1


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
