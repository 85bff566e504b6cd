"""Fit the model of one subset, to predict new rows. Start at `entry`."""
