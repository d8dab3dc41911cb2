"""Windows: the stage that turns a stream of samples into raw rows."""
