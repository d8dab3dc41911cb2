"""The board's arithmetic in Python, equal to the bit."""
