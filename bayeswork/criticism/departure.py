"""One way in which a table may depart from a model."""

from dataclasses import dataclass, field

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
