"""The linear algebra. Every loop runs along rows, a vector at a time."""

from perceptui.core.net.kernels.compiler.language import (
    Units,
    kernel,
    lanes,
    lanes_at,
    registers,
    subroutine,
    within,
)
from perceptui.core.net.kernels.compiler.processor import LANES, REGISTERS
from perceptui.core.net.kernels.compiler.vectors import Vector, splat, total, zip_high, zip_low
from perceptui.core.net.kernels.structs import Matrix, Span

# A tile of the product takes three quarters of the registers, and its operands the rest.
TILE_ROWS, TILE_VECTORS = REGISTERS // 4, 3
TILE_SIZE = TILE_ROWS * TILE_VECTORS
ZIP_ROUNDS = LANES.bit_length() - 1


@kernel
def _tile(
    out: Matrix,
    start: Matrix,
    left: Matrix,
    right: Matrix,
    corner: tuple[int, int],
    size: tuple[int, int],
    depth: int,
) -> None:
    """Part of a product. `size` is constant in each caller, so its loops unroll into registers."""
    (top, side), (rows, vectors) = corner, size
    sums = registers(TILE_SIZE)
    for i in range(rows):
        for j in range(vectors):
            sums[i * vectors + j] = start[top + i, lanes_at(side + j * LANES)]
    for k in range(depth):
        for i in range(rows):
            for j in range(vectors):
                sums[i * vectors + j] += left[top + i, k] * right[k, lanes_at(side + j * LANES)]
    for i in range(rows):
        for j in range(vectors):
            out[top + i, lanes_at(side + j * LANES)] = sums[i * vectors + j]


@kernel
def weighted_sum(
    start: Vector, left: Matrix, right: Matrix, row: int, units: Units, depth: int
) -> Vector:
    """One vector of start + left @ right, in two partial sums that do not wait for each other."""
    even, odd = start, splat(0)
    for pair in range(depth >> 1):
        even += left[row, 2 * pair] * right[2 * pair, units]
        odd += left[row, 2 * pair + 1] * right[2 * pair + 1, units]
    if depth & 1:
        even += left[row, depth - 1] * right[depth - 1, units]
    return even + odd


@kernel
def dot_products(left: Matrix, right: Matrix, row: int) -> Vector:
    """left[row] @ rightᵀ, where `right` has at most LANES rows."""
    products = splat(0)
    for i in range(right.shape[0] - 1, -1, -1):
        sums = splat(0)
        for units in lanes(left.shape[1]):
            sums += left[row, units] * right[i, units]
        products = within(i + 1, lanes_at(0), splat(total(sums)), products)
    return products


@subroutine
def multiply(
    out: Matrix, start: Matrix, left: Matrix, right: Matrix, rows: Span, depth: int
) -> None:
    """out[rows] = start + left[rows, :depth] @ right[:depth]"""
    first, last = rows
    width, tiled_rows = out.shape[1], last - (last - first) % TILE_ROWS
    for side in range(0, width, TILE_VECTORS * LANES):
        for top in range(first, tiled_rows, TILE_ROWS):
            if width - side > 2 * LANES:
                _tile(out, start, left, right, (top, side), (TILE_ROWS, 3), depth)
            elif width - side > LANES:
                _tile(out, start, left, right, (top, side), (TILE_ROWS, 2), depth)
            else:
                _tile(out, start, left, right, (top, side), (TILE_ROWS, 1), depth)
    for row in range(tiled_rows, last):
        for units in lanes(width):
            out[row, units] = weighted_sum(start[row, units], left, right, row, units, depth)


@kernel
def add_outer(out: Matrix, row: Matrix, units: Units, factors: Vector) -> None:
    """out[:, units] += rowᵀ @ factors"""
    for i in range(row.shape[1]):
        out[i, units] += row[0, i] * factors


@subroutine
def transpose(out: Matrix, matrix: Matrix, rows: Span) -> None:
    """Square by square: zipping a square's two halves log₂(LANES) times transposes it."""
    square, zipped = registers(LANES), registers(LANES)
    for top in range(rows[0], rows[1], LANES):
        for side in range(0, matrix.shape[1], LANES):
            for i in range(LANES):
                square[i] = matrix[top + i, lanes_at(side)]
            for _ in range(ZIP_ROUNDS):
                for i in range(LANES // 2):
                    zipped[2 * i] = zip_low(square[i], square[i + LANES // 2])
                    zipped[2 * i + 1] = zip_high(square[i], square[i + LANES // 2])
                for i in range(LANES):
                    square[i] = zipped[i]
            for i in range(LANES):
                out[side + i, lanes_at(top)] = square[i]
