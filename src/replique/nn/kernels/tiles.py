"""The matrix product in bfloat16, for x86 processors that have AVX-512's instruction for it.

PyTorch's compiles new code for each new shape, and rearranges the weights in every call. A
recurrent layer has a new shape at almost every step, and the same weights.

The instruction multiplies pairs of neighbours along the inner axis, so a pair is one uint32 here.
The right factor is cut into panels of `WIDTH` columns, which are read front to back. A tile of
`HEIGHT` × `WIDTH` sums stays in the registers while one panel goes by.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from .arithmetic import Array, bits, copy, instruction, kernel, read, u32

LANES, HEIGHT, WIDTH = 16, 8, 32
CACHED_PAIRS = 2**17  # of the right factor, which then stay in the second-level cache


@instruction
def _tile(_: Any, left: Any, starts: Any, stride: Any, panel: Any, sums: Any, place: Any) -> Any:
    """sums[i, place : place + WIDTH] = Σₖ left[starts[i] + k·stride] · panel[k]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, starts, stride, panel, sums, place = (
            context.make_array(kind)(context, builder, value) if kind != numba.intp else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        index, int32 = context.get_value_type(numba.intp), ir.IntType(32)
        floats, pairs = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(int32, LANES)
        add_products = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(floats, [floats, pairs, pairs]),
            "llvm.x86.avx512bf16.dpbf16ps.512",
        )

        def at(array: Any, place: Any, kind: Any, then: int = 0) -> Any:
            pointer = builder.gep(array.data, [builder.add(place, index(then))])
            return builder.bitcast(pointer, kind.as_pointer())

        rows = [builder.load(at(starts, index(i), index)) for i in range(HEIGHT)]
        lanes = range(0, WIDTH, LANES)
        tile = [[cgutils.alloca_once_value(builder, floats(None)) for _ in lanes] for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as k:
            line, along = builder.mul(k.index, index(WIDTH)), builder.mul(k.index, stride)
            columns = [builder.load(at(panel, line, pairs, j), align=4) for j in lanes]
            for row, totals in zip(rows, tile, strict=True):
                pair = builder.load(at(left, builder.add(row, along), int32))
                first = builder.insert_element(pairs(None), pair, int32(0))
                repeated = builder.shuffle_vector(first, first, pairs(None))
                for column, total in zip(columns, totals, strict=True):
                    more = builder.call(add_products, [builder.load(total), repeated, column])
                    builder.store(more, total)
        for i, totals in enumerate(tile):
            line = builder.add(builder.mul(builder.extract_value(sums.shape, 1), index(i)), place)
            for j, total in zip(lanes, totals, strict=True):
                builder.store(builder.load(total), at(sums, line, floats, j), align=4)

    return numba.void(left, starts, numba.intp, panel, sums, numba.intp), emit


@kernel
def multiply(
    left: Array,  # flat pairs
    starts: Array,  # [M]: where each row of the left factor begins
    stride: int,  # from one of a row's pairs to the next
    panels: Array,  # [N / WIDTH, K / 2, WIDTH]
    products: Array,  # [M, N], filled here
    add: bool,  # to what `products` holds
) -> None:
    together = min(len(panels), max(1, CACHED_PAIRS // panels[0].size))
    sums, rows = np.empty((HEIGHT, together * WIDTH), np.float32), np.empty(HEIGHT, np.intp)
    for first in range(0, len(panels), together):
        some = panels[first : first + together]
        for top in range(0, len(starts), HEIGHT):
            for i in range(HEIGHT):  # the last tile repeats the last row
                rows[i] = starts[min(top + i, len(starts) - 1)]
            for number in range(len(some)):
                _tile(left, rows, stride, some[number], sums, number * WIDTH)
            for i in range(min(HEIGHT, len(starts) - top)):
                row, total = products[top + i, first * WIDTH : (first + together) * WIDTH], sums[i]
                if add:
                    for j in range(len(row)):
                        total[j] += read(row, j)
                copy(total, row)


@kernel
def panels_of(matrix: Array, panels: Array) -> None:
    """Cut a right factor [K, N] into panels. What lies past its last column is never used."""
    last = len(matrix) - 1
    for k in range(panels.shape[1]):
        kept = u32(0xFFFFFFFF if 2 * k < last else 0xFFFF)  # an odd row out is paired with zeros
        for number in range(len(panels)):
            columns = slice(number * WIDTH, (number + 1) * WIDTH)
            even, odd = matrix[2 * k, columns], matrix[min(2 * k + 1, last), columns]
            line = panels[number, k]
            for j in range(len(even)):
                line[j] = u32(bits(read(even, j)) | u32(bits(read(odd, j)) << 16)) & kept


@kernel
def panels_of_transposed(pairs: Array, panels: Array) -> None:
    """The same, given the factor's transpose as pairs [N, K / 2]."""
    for n in range(len(panels) * WIDTH):
        column, panel = pairs[min(n, len(pairs) - 1)], panels[n // WIDTH]
        for k in range(len(column)):
            panel[k, n % WIDTH] = column[k]
