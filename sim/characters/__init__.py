"""The character mover: a shape that walks, climbs steps and rides platforms."""
