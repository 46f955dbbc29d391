"""Specs as TOML files."""

import re
import tomllib
from typing import Any

import tomli_w

from kmexp.base.errors import InputError
from kmexp.experiments.design.spec import Spec


def to_toml(spec: Spec) -> str:
    return "".join(f"{_key(name)} = {_value(value)}\n" for name, value in spec.as_exported().items())


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _value(value: Any) -> str:
    """Lists go on one line, where tomli_w would give each item its own."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return tomli_w.dumps({"v": "None" if value is None else value}).removeprefix("v = ").removesuffix("\n")


def read_toml(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError("The spec is not UTF-8 text. Save it as a UTF-8 TOML file.") from error
    except tomllib.TOMLDecodeError as error:
        lines = text.splitlines()
        named = re.search(r"line (\d+)", str(error))
        number = min(int(named[1]), len(lines)) if named else len(lines)
        raise InputError(f"The spec is not valid TOML near {lines[number - 1].strip()[:80]!r}: {error}.") from error
