"""One way in which a table may depart from a model."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from bayeswork.models.specification import Change
from bayeswork.records import Option

BLATANT = 1e-4  # A departure with no remedy fails its check below this p.


@dataclass(frozen=True)
class Departure:
    """A cheap screen's result. It only says which `remedies` are worth weighing by their evidence.

    `p` is the chance of as large a departure if the model is right. In a large table every
    departure is significant, so it must also be `sizeable`. One that is `certain` needs no
    weighing. `seen` and `fine` word the two outcomes, and
    `retry` holds the options of the command to try next.
    """

    name: str
    p: float
    sizeable: bool
    seen: str
    fine: str
    remedies: tuple[Change, ...] = ()
    known_outliers: tuple[int, ...] = ()  # The numbers of the rows that must stay outliers.
    certain: bool = False
    retry: dict[str, Option] = field(default_factory=dict)

    def shows(self, level: float) -> bool:
        return self.sizeable and self.p < level


def strongest(tries: Iterable[Departure | None]) -> list[Departure]:
    """The least likely result of a screen, with its p multiplied by the number of tries."""
    results = list(tries)
    found = sorted(filter(None, results), key=lambda departure: departure.p)[:1]
    return [replace(own, p=min(1, own.p * len(results))) for own in found]
