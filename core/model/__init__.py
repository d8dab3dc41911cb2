"""A model, and the config that it is trained from."""
