"""Pretend sensors: one for each driver, and the recordings that they can play."""
