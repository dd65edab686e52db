"""The engine's advice names command-line flags. In an editor, those are settings."""

from __future__ import annotations

import re

from suture.settings.options import OPTIONS

_SETTINGS = {f"--{option.kebab}": f"suture.{option.camel}" for option in OPTIONS.values()} | {
    "--pytest-arg": "suture.pytestArgs",
    "--no-fork": "suture.fork = false",
    "--write-tests": "“Write tests and repair”, which needs suture.model",
}
# Quoted commands, and the flags that pytest itself refuses, are not ours.
_FLAG = re.compile(
    r"`[^`]*`|unrecognized arguments:(?: --?[\w=/-]+)*"
    r"|(?<!\S)(?P<flag>--[a-z-]+)(?![\w=])"
    r"(?: (?P<kind>write|process|network)\b| or (?:the )?`\w+`(?: setting)?"
    r"|, or the `\w+` and `\w+` settings)?"
)


def for_editor(message: str) -> str:
    return _FLAG.sub(_as_setting, message)


def _as_setting(match: re.Match[str]) -> str:
    if match["flag"] not in _SETTINGS:
        return match[0]
    setting = _SETTINGS[match["flag"]]
    return f'{setting} = ["{match["kind"]}"]' if match["kind"] else setting
