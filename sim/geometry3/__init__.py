"""Shapes, meshes, rays and casts in three dimensions."""
