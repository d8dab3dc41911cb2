"""The algorithm of `backprop` again, as vectorized numba kernels.

`engine` calls them, on the memory that `buffers` allocates and `structs` describes, with the
threads of a `team`. The other modules import numba, and are loaded only by the process that
compiles. `training` is the place to start reading, `build` compiles it, and `compiler` holds the
notation and loads the machine code.
"""
