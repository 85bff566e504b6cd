"""What every other part needs: subsets, epsilon, errors, limits, files and compiling."""
