"""What both searches share: the moves between tiles, their lengths, and the form of a flow field.

A search spreads out from the goals. The least cost from each tile to a goal does not depend on the order
of the search, and the way on from a tile is the first of `MOVES` that keeps to that cost. So any correct
search gives the same paths.

Inside a search the map has a border of walls, and a tile's *place* is its index in that larger map.
"""

# Columns and rows, in the order that settles ties. Diagonal move 4 + n passes between moves n and n + 1.
MOVES = (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)

# Their ratio is √2 to twelve digits. A move costs its length times the sum of the costs of its two tiles.
STRAIGHT = 470_832
DIAGONAL = 665_857
MAX_COST = 255
MAX_SIDE = 4096
BAD_COST = f"the cost of a tile that is not a wall must be from 1 to {MAX_COST}"

# A flow field has a word for each tile: its cost to a goal, above four bits for the way on.
WAY_BITS = 4
ARRIVED = len(MOVES)
NO_WAY = -1
FAR = 1 << 58
