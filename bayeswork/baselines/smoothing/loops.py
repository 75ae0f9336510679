"""How the smoothers' loops are compiled and shared among the cores."""

from collections.abc import Callable
from functools import partial

from bayeswork.baselines.jit import jit
from bayeswork.parallel import on_threads

LEAST_PIECE, MOST_PIECES = 8192, 8

# These loops allocate nothing, so they need no reference counts, which would slow every call.
loop = partial(jit, _nrt=False)
# Sums may be reordered, so that the processor can do several terms at once.
vector_loop = partial(loop, fastmath={"reassoc", "contract"})


def in_pieces[T](work: Callable[[slice], T], count: int, most: int = MOST_PIECES) -> list[T]:
    """Cover `range(count)` on threads. The pieces, and so the rounding, ignore the core count."""
    number = min(count // LEAST_PIECE, most)
    if number < 2:
        return [work(slice(0, count))]
    pieces = [slice(count * i // number, count * (i + 1) // number) for i in range(number)]
    return on_threads(work, pieces)
