"""Readers and writers of robot descriptions: URDF, SDF and Denavit-Hartenberg tables."""
