"""The notation that the kernels are written in, and its way to machine code."""
