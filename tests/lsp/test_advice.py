import pytest

from suture.lsp.advice import for_editor


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Raise --max-calls or --max-tokens.", "Raise suture.maxCalls or suture.maxTokens."),
        ("Choose with --python or the `python` setting.", "Choose with suture.python."),
        ("Blocked; --allow write permits that.", 'Blocked; suture.allow = ["write"] permits that.'),
        ("Use --base-url, or the `model` and `baseUrl` settings.", "Use suture.baseUrl."),
        ("Check that `pytest --timeout 1` ends.", None),
        ("pytest: unrecognized arguments: --cov --timeout", None),
        ("It has --verbose, --seed=3 and a--model.", None),
    ],
)
def test_flags_become_settings(message, expected):
    assert for_editor(message) == (expected or message)
