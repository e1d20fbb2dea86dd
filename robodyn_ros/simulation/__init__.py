"""Simulation on top of `Robot`."""
