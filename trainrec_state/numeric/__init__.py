"""Array types, the Numba decorators and the optimiser."""
