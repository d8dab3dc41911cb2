"""The board's arithmetic in Python, equal to the bit.

1. Each input is multiplied by a power of two, by shifting its float's bits, and clamped to a
   *level* from 0 to 16,384 (255 for int8). The rest of its normalization is in the weights.
2. A neuron adds weights times levels in a 24-bit total. Its scale is picked so that the total fits
   for every possible input, so nothing can wrap. The bias makes up for the weights' rounding on an
   average row.
3. A 16-bit gain turns the total into the next level. Sigmoid, tanh and softmax come from small
   tables. ReLU and linear neurons saturate above the largest sums of the training rows, and of
   generated rows with a few columns blank or at their limits.

The label is decided on the last layer's sums, so it is right even where two scores round alike.
Float has its own exponential and logarithm and no fused multiply-adds, so its bits agree too.
"""
