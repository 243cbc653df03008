"""Array types, the Numba decorators, the optimiser, and thrift with memory."""
