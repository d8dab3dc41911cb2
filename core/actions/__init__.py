"""Each thing that a user does, as one function. The front ends parse, call and show."""
