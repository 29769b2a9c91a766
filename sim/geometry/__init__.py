"""Shapes, rays, sliding boxes and the grid of neighbours."""
