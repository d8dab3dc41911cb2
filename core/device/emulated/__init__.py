"""Boards with no hardware: `virtual://` and `sim://`."""
