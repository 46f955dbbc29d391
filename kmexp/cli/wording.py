"""Messages as the command words them: a setting is a flag."""

import shlex

from kmexp.base.messages import Message, Option

_SINGULARS = {"columns": "column", "kinds": "kind", "scores": "score"}  # these flags are repeated for each value


def flag(name: str) -> str:
    return "--" + _SINGULARS.get(name, name).replace("_", "-")


def worded(message: Message) -> str:
    return message.worded(flag, _with_value)


def _with_value(option: Option) -> str:
    if option.value is None:
        return flag(option.name)
    value = shlex.quote(option.value) if option.value else '""'  # double quotes work in every shell
    return f"{flag(option.name)} {value}"
