"""A tracker's state as plain JSON. Floats are written in full, so a resumed run loses no bit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import orjson

from bayeswork.analyses.track.history import Batch, History, OpenLine
from bayeswork.analyses.track.overlap import Recent
from bayeswork.baselines import running
from bayeswork.errors import InputError

FORMAT = 1
KIND = "bayeswork track state"


def encode(columns: list[str], state: running.State, history: History) -> bytes:
    content = {"kind": KIND, "format": FORMAT, "columns": columns, **vars(state)}
    content |= {"history": history.batches, "recent": msgspec.to_builtins(history.recent)}
    if history.open_line:
        before = vars(history.before) if history.before and history.before.count else None
        content |= {"open_line": history.open_line, "before": before}
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)


def read(path: Path) -> tuple[list[str], running.State, History]:
    if not path.is_file():
        raise InputError(f"The state {path} is not a file.")
    damaged = InputError(f"{path} is damaged, or is not a state that `track` wrote.")
    try:
        content = orjson.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return _decode(content)
    except (LookupError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise damaged from error
    raise InputError(
        f"The state {path} is in format {content['format']}, and this bayeswork reads up to "
        f"format {FORMAT}. Upgrade bayeswork to go on from it."
    )


def _decode(content: dict[str, Any]) -> tuple[list[str], running.State, History]:
    columns = content["columns"]
    if content["kind"] != KIND or columns != [str(name) for name in columns]:
        raise ValueError("This is no state.")
    state, before = _state(content, len(columns)), content.get("before")
    fresh = running.start(len(columns), state.forgetting)
    history = History(
        batches=msgspec.convert(content.get("history", []), list[Batch]),
        recent=msgspec.convert(content.get("recent", {}), Recent),
        open_line=msgspec.convert(content.get("open_line"), OpenLine | None),
        before=_state(before, len(columns)) if before else fresh,
    )
    return columns, state, history


def _state(content: dict[str, Any], width: int) -> running.State:
    """The compiled loop trusts its arrays' shapes, so they must be those of a fresh state."""
    count, choice = content["count"], content["choice"]
    factors = tuple(content["factors"])
    fresh = running.start(width, "auto" if factors == running.BANK else factors[1])
    sums: dict[str, Any] = {name: np.array(content[name], float) for name in fresh.sums}
    sound = (
        factors == fresh.factors
        and 0 < min(factors) <= max(factors) <= 1
        and type(count) is type(choice) is int
        and count > 0
        and choice in (range(len(factors)) if fresh.chooses else [fresh.choice])
        and all(sums[name].shape == zeros.shape for name, zeros in fresh.sums.items())
        and all(np.isfinite(values).all() for values in sums.values())
        and min(sums["squares"].min(), sums["errors"].min(), sums["weights"].min() - 1) >= 0
        and sums["weights"][0] == count
    )
    if not sound:
        raise ValueError("The parts of the state do not fit together.")
    return replace(fresh, count=count, choice=choice, **sums)
