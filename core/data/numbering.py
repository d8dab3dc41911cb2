"""Numbers the different values of a column, in the order in which they first appear."""

import sys

import numpy as np

_WORTH_PANDAS = 200_000  # values; for fewer, importing it takes longer than it saves


def factorize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's number, and the different values. All NaNs are one value."""
    if len(values) > _WORTH_PANDAS or "pandas" in sys.modules:
        import pandas as pd

        return pd.factorize(values, use_na_sentinel=False)
    if values.dtype == object:
        items = values.tolist()
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
        codes = np.fromiter(map(numbers.__getitem__, items), np.intp, len(items))
        return codes, np.fromiter(numbers, object, len(numbers))
    _, firsts, ranks = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[ranks], values[firsts[order]]
