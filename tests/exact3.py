"""Brute force in fractions, by other means than retick's: the nearest point of a set of corners."""

import itertools
from fractions import Fraction

import retick as rt
from retick import Fixed, Quat, Vec3
from retick import geometry3 as g3

STEP = Fraction(1, 65536)


def point(vector):
    return tuple(part.raw * STEP for part in vector)


def sub(a, b):
    return tuple(p - q for p, q in zip(a, b, strict=True))


def moved(a, way, share=1):
    return tuple(p + q * share for p, q in zip(a, way, strict=True))


def dot(a, b):
    return sum(p * q for p, q in zip(a, b, strict=True))


def solve(rows, right):
    """Gaussian elimination. None if the rows are dependent."""
    rows = [[*row, value] for row, value in zip(rows, right, strict=True)]
    for at in range(len(rows)):
        rows[at:] = sorted(rows[at:], key=lambda row: not row[at])
        if not rows[at][at]:
            return None
        pivot = [Fraction(value) / rows[at][at] for value in rows[at]]
        rows = [pivot if n == at else list(moved(row, pivot, -row[at])) for n, row in enumerate(rows)]
    return [row[-1] for row in rows]


def _nearest_in(simplex):
    """The point of a simplex that is nearest to 0, and the fewest corners that hold it."""
    best = None
    for size in range(1, len(simplex) + 1):
        for first, *others in itertools.combinations(simplex, size):
            edges = [sub(other, first) for other in others]
            shares = solve([[dot(a, b) for b in edges] for a in edges], [-dot(a, first) for a in edges])
            if shares is not None and min(shares, default=0) >= 0 and sum(shares) <= 1:
                found = first
                for edge, share in zip(edges, shares, strict=True):
                    found = moved(found, edge, share)
                if best is None or dot(found, found) < dot(best[0], best[0]):
                    best = found, [first, *others]
    return best


def squared_distance(ours, theirs):
    """Between the convex hulls of two sets of points, by Gilbert, Johnson and Keerthi's method."""
    points = [sub(a, b) for a in ours for b in theirs]
    nearest, simplex = points[0], points[:1]
    while True:
        furthest = min(points, key=lambda candidate: dot(candidate, nearest))
        if dot(furthest, nearest) >= dot(nearest, nearest):
            return dot(nearest, nearest)
        nearest, simplex = _nearest_in([*simplex, furthest])


def core(shape):
    """The corners of a shape, and its radius."""
    centre = point(shape.pos)
    if isinstance(shape, g3.Sphere):
        return [centre], Fixed(shape.radius).raw * STEP
    half = point(shape.half)
    if isinstance(shape, g3.Capsule):
        return [moved(centre, half), sub(centre, half)], Fixed(shape.radius).raw * STEP
    w, *axis = map(Fraction, shape.rotation.to_float())
    corners = []
    for signs in itertools.product((-1, 1), repeat=3):
        v = [sign * part for sign, part in zip(signs, half, strict=True)]
        cross = [axis[n - 2] * v[n - 1] - axis[n - 1] * v[n - 2] for n in range(3)]
        turned = moved(
            moved([(w * w - dot(axis, axis)) * p for p in v], axis, 2 * dot(axis, v)), cross, 2 * w
        )
        corners.append(moved(centre, turned, 1 / (w * w + dot(axis, axis))))
    return corners, 0


def pieces(target):
    if not isinstance(target, g3.Mesh):
        places = [target.pos] if isinstance(target.pos, Vec3) else target.pos
        return [core(target._replace(pos=place)) for place in places]
    vertices = [point(vertex) for vertex in target.vertices]
    return [([vertices[at] for at in row], 0) for row in target.triangles.tolist()]


def is_within(ours, theirs, margin):
    """Whether the gap between two cores, less their radii, is at most a margin."""
    reach = ours[1] + theirs[1] + margin
    for axis in range(3):
        a, b = ([corner[axis] for corner in one[0]] for one in (ours, theirs))
        if max(min(a) - max(b), min(b) - max(a)) > reach:
            return False
    return squared_distance(ours[0], theirs[0]) <= reach * reach


def crossing(start, end, triangle):
    """The share of its way at which a ray meets a triangle, or None."""
    a, b, c = triangle
    found = solve(zip(sub(b, a), sub(c, a), sub(start, end), strict=True), sub(start, a))
    if found and min(found[:2]) >= 0 and sum(found[:2]) <= 1 and 0 < found[2] < 1:
        return found[2]
    return None


class Maker:
    """Random shapes of about one size around a centre. `coarse` ones are often parallel, and often touch."""

    def __init__(self, seed, size=1, centre=0, coarse=False):
        self.rng, self.size, self.coarse = rt.Random(seed), Fixed(size), coarse
        self.centre = Vec3(centre, -centre, centre)

    def number(self, low, high):
        return self.size * (self.rng.between(low, high) if self.coarse else self.rng.uniform(low, high))

    def way(self, reach):
        return Vec3(*(self.number(-reach, reach) for _ in "xyz"))

    def place(self, reach=4):
        return self.centre + self.way(reach)

    def round(self):
        radius = self.number(1, 2)
        if self.rng.below(3):
            return g3.Capsule(self.place(), self.way(2), radius)
        return g3.Sphere(self.place(), radius)

    def box(self):
        turn = Quat(1, self.rng.below(2), 0, 0) if self.coarse else Quat(1, *(self.way(3) / self.size))
        return g3.Box(self.place(), Vec3(*(self.number(1, 3) for _ in "xyz")), turn)

    def mesh(self, count):
        centres = [self.place(6) for _ in range(count)]
        return g3.Mesh([centre + self.way(3) for centre in centres for _ in range(3)], range(3 * count))

    def target(self):
        kind = self.rng.below(4)
        if kind == 3:
            return self.round()._replace(pos=rt.Vec3Array([self.place(6) for _ in range(4)]))
        return (self.round, self.box, lambda: self.mesh(9))[kind]()
