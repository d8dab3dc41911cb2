"""Tells JSON that defines something (a model, a run, evolve's config) from JSON that is data."""

import re

import msgspec

_DEFINING_KEY = re.compile(rb'"(?:format_version"\s*:|Network"\s*:\s*\{|Layers"\s*:\s*\[)')
_OBJECT = re.compile(rb"\s*\{")
_NEXT_RECORD = re.compile(rb"\}[ \t\r]*\n\s*\{")


def is_definition(content: bytes) -> bool:
    """Judged by the outermost keys, so a record that happens to have such a key is still data."""
    if not _OBJECT.match(content) or not _DEFINING_KEY.search(content):
        return False
    try:
        top = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return not _NEXT_RECORD.search(content)  # a damaged one, unless this is JSON lines
    opening = {key: bytes(memoryview(value)[:1]) for key, value in top.items()}
    arrays = {key for key, mark in opening.items() if mark == b"["}
    if "format_version" in top:
        parts = (opening.get("columns"), opening.get("config"))
        return arrays <= {"weights", "biases"} or b"{" in parts
    if opening.get("Network") == b"{":
        return not arrays or b'"Layers"' in bytes(top["Network"])
    return arrays == {"Layers"}
