import json

import pytest

from bench import humanevalfix

ROW = {
    "task_id": "Python/0",
    "entry_point": "is_adult",
    "declaration": "def is_adult(age):\n",
    "prompt": 'def is_adult(age):\n    """From 18 on."""\n',
    "buggy_solution": "    return age < 18\n",
    "example_test": "def check(f):\n    assert f(30)\n    assert not f(5)\ncheck(is_adult)\n",
    "test": "def check(f):\n    assert f(18)\n\ncheck(is_adult)",
    "bug_type": "operator misuse",
}


def test_a_patch_is_scored_on_the_hidden_test_and_the_run_resumes(tmp_path, capsys):
    data, results = tmp_path / "tasks.jsonl", tmp_path / "results.jsonl"
    data.write_text(json.dumps(ROW))
    results.write_text('{"task": 0, "cut off')
    words = [str(data), "--results", str(results), "--timeout", "170", "--shown", "example_test"]

    humanevalfix.main(words)
    printed = capsys.readouterr().out
    assert "on the shown test: 1 of 1" in printed
    assert "of all offered: 0 of 1" in printed
    assert "without a warning: 0 of 0" in printed
    assert "For is_adult(age=18), this patch returns False" in results.read_text()

    recorded = results.read_text()
    humanevalfix.main(words)
    assert (capsys.readouterr().out, results.read_text()) == (printed, recorded)
    with pytest.raises(SystemExit, match="other options"):
        humanevalfix.main(words[:-2])
