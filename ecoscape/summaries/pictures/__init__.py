"""Grids of minutes, or of frequencies, in which each cell becomes a pixel."""
