"""Analyse a landscape with two objectives to minimise, the error and the number of features.

One subset *dominates* another if it is no worse in both and better in one. So a face dominates a
subset unless its error is higher, a swap does if its error is lower, and an extension never does.
A *Pareto local optimum* has no neighbour that dominates it.
"""

# A figure of their network shows this many optima by default.
DRAWN_OPTIMA = 200
