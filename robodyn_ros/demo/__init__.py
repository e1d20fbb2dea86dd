"""The demo: the dynamics node against a simulated arm, each in its own process."""
