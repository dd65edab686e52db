import sys

import pytest

from tests.cli.command import model_flags, suture
from tests.scripted_model import Refusal, ScriptedModel


@pytest.mark.parametrize(("reply", "status"), [("ok", 0), (Refusal(401), 2)])
def test_doctor_explains_its_choices_and_tries_the_model(median, monkeypatch, reply, status):
    monkeypatch.setenv("SUTURE_API_KEY", "the-users-key")
    with ScriptedModel(lambda prompt: reply) as model:
        run = suture(median, "doctor", "--json", *model_flags(model))
    checks = {check["name"]: check for check in run.json["checks"]}
    assert run.status == status
    assert checks["root"]["choice"] == str(median)
    assert sys.prefix in checks["interpreter"]["choice"]
    assert checks["pytest"]["choice"] == pytest.__version__
    assert "with the key from SUTURE_API_KEY" in checks["model"]["details"]
    assert bool(checks["model"]["problem"]) == bool(status)
    assert model.keys == ["the-users-key"]
    assert "the-users-key" not in run.out + run.err


def test_a_projects_endpoint_is_never_called(median):
    with ScriptedModel(lambda prompt: "ok") as model, open(median / "pyproject.toml", "a") as file:
        print(f'[tool.suture]\nmodel = "m"\nbase-url = "{model.url}"', file=file, flush=True)
        run = suture(median, "doctor")
    assert (run.status, model.requests) == (0, [])
    assert "warning: Ignored model, base-url" in run.err
    assert "built-in edits only" in run.out
