"""A row's likelihood from any distribution's density and tails, with limits and truncation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from bayeswork.models.symbolic import Tensor, pt

type Own = Mapping[str, Tensor]  # A family's own parameters by name, and each row's `trials`.


class Distribution(ABC):
    """Its location is on the scale of a link."""

    is_discrete: ClassVar[bool] = False

    @abstractmethod
    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor: ...

    @abstractmethod
    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        """Of the chance of y or less where `side` is 1, and of more than y where it is -1."""

    def log_likelihood(
        self, y: Tensor, side: Tensor | None, location: Tensor, own: Own, *, truncated: bool
    ) -> Tensor:
        """A limit counts by the chance of a value at or beyond it."""
        found = self.log_density(y, location, own)
        if side is not None:
            edge = y - pt.lt(side, 0) if self.is_discrete else y
            found = pt.where(pt.eq(side, 0), found, self.log_tail(edge, side, location, own))
        if not truncated:
            return found
        zero = self.log_density(pt.constant(0.0, dtype="float64"), location, own)
        if side is not None:  # Only an upper limit held the chance of zero.
            found += pt.log1mexp(pt.where(side > 0, pt.minimum(zero - found, -1e-100), -700))
        return found - pt.log1mexp(zero)
