"""A filled-in form: its plan, its mistakes, its `lac run` command, and the preset that saves it."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lac_core.config.nesting import KEYWORD, nested
from lac_core.config.plan import Plan, make_plan, setting_kind, setting_value
from lac_core.config.presets import PATHS, load_preset, short_paths, toml_text
from lac_core.config.values import split_outside_brackets
from lac_core.errors import UsageError

#: Where users' presets are saved and looked for, below the working directory.
USER_PRESETS = Path("presets")
#: Fields that are options of `lac run`, and not settings.
OPTIONS = ("seeds", "jobs", "device")
#: A new keyword begins wherever a name and an equals sign follow a space.
_BEFORE_A_KEYWORD = r"[\s,;]*\s(?=\w[\w.]*\s*=)"


@dataclass(frozen=True)
class Request:
    """A preset, and the text typed into each field. A field with several values is swept."""

    preset: str
    fields: Mapping[str, str]

    def changes(self) -> tuple[dict[str, str], dict[str, str]]:
        """What goes to --set, and what to --sweep."""
        typed = {name: text for name, text in self.fields.items() if name not in OPTIONS}
        for pair in split_outside_brackets(typed.pop("env_kwargs", ""), _BEFORE_A_KEYWORD):
            if not (match := re.fullmatch(r"(\w[\w.]*)\s*=\s*(.+)", pair)):
                raise UsageError("Give keywords as NAME=VALUE, such as pole_length=1.5 gravity=9.")
            typed[KEYWORD + match[1]] = match[2]
        swept = {key: text for key, text in typed.items() if _is_sweep(key, text)}
        return {key: text for key, text in typed.items() if key not in swept}, swept

    def plan(self) -> Plan:
        if not re.fullmatch(r"0*[1-9]\d{0,5}", self.fields.get("jobs", "1")):
            raise UsageError("jobs must be a whole number from 1, or empty for every core.")
        if self.fields.get("device", "cpu") not in ("cpu", "cuda"):
            raise UsageError("device must be cpu or cuda.")
        return make_plan(self.preset, *self.changes(), self.fields.get("seeds"))

    def mistakes(self) -> dict[str, str]:
        """What is wrong, by field. A fault of the preset itself is under ""."""
        if not (message := self._refusal()):
            return {}
        for name in reversed(list(self.fields)):
            rest = replace(self, fields={k: v for k, v in self.fields.items() if k != name})
            if rest._refusal() != message:
                return rest.mistakes() | {name: message}
        return {"": message}

    def arguments(self, out: Path) -> list[str]:
        """Those of the `lac` command that does the same."""
        words = ["run", "--preset", self.preset]
        for option, pairs in zip(("--set", "--sweep"), self.changes(), strict=True):
            words += [word for key, text in pairs.items() for word in (option, f"{key}={text}")]
        given = (name for name in OPTIONS if name in self.fields)
        words += [word for name in given for word in (f"--{name}", self.fields[name])]
        here = out.absolute().is_relative_to(Path.cwd())
        out = out.absolute().relative_to(Path.cwd()) if here else out
        return words if out == Path("runs") else [*words, "--out", str(out)]

    def command(self, out: Path) -> str:
        return shlex.join(["lac", *self.arguments(out)])

    def save(self, name: str) -> Path:
        """Write a preset that gives the same runs. An existing one is never replaced."""
        if not re.fullmatch(r"\w[\w.+-]{0,60}", name):
            raise UsageError("Name it with letters, digits, dots and hyphens, such as grn-strict.")
        path = USER_PRESETS / f"{name.removesuffix('.toml')}.toml"
        text = toml_text(self._document())
        try:
            USER_PRESETS.mkdir(exist_ok=True)
            if path.exists():
                raise UsageError(f"{path} exists. Choose another name.")
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
        return path

    def _document(self) -> dict[str, Any]:
        plan, (fixed, swept) = self.plan(), self.changes()
        changes = (f"{key}={text}" for key, text in (fixed | swept).items())
        file = load_preset(self.preset).file
        document: dict[str, Any] = {
            "description": " ".join([plan.name, *changes]),
            "extends": os.path.relpath(file, USER_PRESETS.resolve()) if file else self.preset,
            "seeds": list(plan.seeds),
        }
        document |= nested({key: setting_value(key, text) for key, text in fixed.items()})
        return document | ({"sweep": swept} if swept else {})

    def _refusal(self) -> str:
        try:
            self.plan()
        except UsageError as error:
            return str(error)
        return ""


def users_code(settings: Mapping[str, Any]) -> list[str]:
    """The files and modules that the settings name, whose code an episode would run."""
    short = short_paths(settings)
    named = (str(short.get(key, "")) for key in PATHS)
    return [name for name in named if ":" in name or ".py" in name]


def user_presets() -> list[Path]:
    return sorted(USER_PRESETS.glob("*.toml"))


def _is_sweep(key: str, text: str) -> bool:
    kind = setting_kind(key)
    if kind == "array":
        return bool(re.search(r"[\])]\s*,\s*[\[(]", text))
    if kind == "any" and text.startswith("["):
        # One keyword may well take a list.
        return False
    if text.startswith("{"):
        return len(split_outside_brackets(text)) > 1
    return "," in text or (kind != "string" and bool(re.fullmatch(r"[-+\d.eE\s]+:.*", text)))
