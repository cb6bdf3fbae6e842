"""A factor's rows in float32, LANES rows to a panel, and their squared products with contexts."""

from sim.core.arrays import Floats, Ints, Singles
from sim.core.jit import bare_kernel, subroutine
from sim.linucb.llvm.tiles import LANES, QUAD, ROWS, WIDE, add_quad_squares, add_squares


@subroutine
def panel_count(rows: int) -> int:
    return (rows + LANES - 1) // LANES


@subroutine
def extent(panel: int, dim: int, triangle: bool) -> tuple[int, int]:
    """The factor's row in a panel's first lane, and how many columns of the panel are in use.

    A triangle's spare lanes go in its first panel, which has the fewest columns.
    """
    start = panel * LANES - (-dim % LANES if triangle else 0)
    return start, start + LANES if triangle else dim


@subroutine
def pack(factor: Floats, done: int, rows: int, triangle: bool, panels: Singles) -> None:
    """Put the factor's rows from `done` up to `rows` into its panels."""
    for panel in range(done // LANES, panel_count(rows)):
        start, columns = extent(panel, len(factor), triangle)
        own = panels[panel]
        if not done or start >= done:
            for k in range(columns if start < 0 or start + LANES > rows else 0):
                for lane in range(LANES):
                    own[k, lane] = 0
        for row in range(max(start, done), min(start + LANES, rows)):
            source, column = factor[row], own[:, row - start]
            for k in range(columns):
                column[k] = source[k]


@bare_kernel
def pack_whole(factors: Floats, triangle: bool, panels: Singles, arms: Ints) -> None:
    """Put each square factor into the panels of its arm."""
    for i in range(len(arms)):
        pack(factors[i], 0, factors.shape[1], triangle, panels[arms[i]])


@subroutine
def add_panel(
    panel: Singles,
    number: int,
    used: int,
    triangle: bool,
    rows: Singles,
    sheets: Singles,
    alive: Ints,
    left: int,
    squares: Singles,
) -> None:
    """Add the squared products with a panel's rows, for the first `left` visits of `alive`.

    It is panel `number` of a factor with `used` rows. Other visits may get their sums too.
    """
    start, columns = extent(number, rows.shape[1], triangle)
    low, high = max(-start, 0) // QUAD, (min(used - start, LANES) + QUAD - 1) // QUAD
    # Whole sheets go at a higher rate than picked visits, and skip the unused lanes.
    if 3 * left * LANES > 2 * len(sheets) * WIDE * (high - low) * QUAD:
        for sheet in range(len(sheets)):
            for quad in range(low, high):
                depth = start + (quad + 1) * QUAD if triangle else columns
                add_quad_squares(panel, sheets[sheet], squares[sheet * WIDE :], quad * QUAD, depth)
    else:
        for i in range(ROWS):
            alive[left + i] = len(rows) - 1
        for tile in range((left + ROWS - 1) // ROWS):
            add_squares(rows, alive[tile * ROWS :], panel, squares, columns)


@bare_kernel
def add_triangle(
    panels: Singles, rows: Singles, sheets: Singles, every: Ints, out: Singles
) -> None:
    """Add |Sx|^2 for every visit. `every` numbers them, and has ROWS places to spare."""
    dim, visits = rows.shape[1], len(rows) - 1
    for panel in range(len(panels)):
        add_panel(panels[panel], panel, dim, True, rows, sheets, every, visits, out)
