"""Helpers that know nothing about robots: arrays, files, text and optional imports."""
