"""OLD"""

from typing import Any

from perceptui.core.device.replay import replay


def verify(*arguments: Any, **options: Any) -> Any:
    from types import SimpleNamespace

    result = replay(*arguments, **options)
    text = f"{result.report.rows:,} rows, {result.mismatches} mismatches"
    return SimpleNamespace(mismatches=result.mismatches, text=lambda: text)
