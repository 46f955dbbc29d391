"""Telling a database server's address from a path. An address may hold a password, so no message repeats one."""

import re

from kmexp.base.errors import InputError

# One slash is enough, because a Path makes one of two. A drive has only one letter.
_ADDRESS = re.compile(r"\s*[a-z][\w+:]+:/|.*\b(password|pwd)\s*=", re.IGNORECASE)


def is_address(source: object) -> bool:
    return bool(_ADDRESS.match(str(source)))


def check_not_address(source: object) -> None:
    if is_address(source):
        raise InputError("A server's address cannot stand for a file. Give it as text, and as the only source.")
