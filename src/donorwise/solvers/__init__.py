"""Numerics that methods share, batched over genes.

A compiled kernel calls only kernels of its own file: numba's cache does not see a change in another.
"""
