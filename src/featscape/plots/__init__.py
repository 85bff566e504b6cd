"""Figures. Each function draws on the Axes it is given, or makes one, and returns it."""
