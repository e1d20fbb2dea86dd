"""Trajectories: checking and interpolating them, designing excitations, and playing them back."""
