"""emcee's walkers on a density. Importing this imports emcee, and with it scipy.stats."""

from collections.abc import Callable
from typing import Any

import emcee
import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture

type Proposal = Callable[[Array], tuple[Array, Array]]  # New points, and Hastings's log factors.


class _Differences(emcee.moves.DEMove):
    """Differential evolution in the `shared` coordinates, while the others stay."""

    def __init__(self, shared: Array, length: float) -> None:
        super().__init__(gamma0=length, live_dangerously=True)
        self._shared = shared

    def get_proposal(self, own: Array, others: list[Array], random: Any) -> tuple[Array, Array]:
        shared, proposed = self._shared, own.copy()
        others = [points[:, shared] for points in others]
        proposed[:, shared], factors = super().get_proposal(own[:, shared], others, random)
        return proposed, factors


class Ensemble(emcee.EnsembleSampler):
    """Walkers that move by differential evolution, and by `jumps` from a mixture if given.

    Those move the shared coordinates. `refresh` moves the effects, if there are any.
    """

    def __init__(
        self,
        problem: Problem,
        starts: Array,
        jumps: Mixture | None,
        rng: np.random.Generator,
        refresh: Proposal | None = None,
    ) -> None:
        shared, logp = problem.shared, problem.density.logp
        usual = 2.38 / np.sqrt(2 * len(shared))
        moves = [(_Differences(shared, usual), 0.8), (_Differences(shared, 1.0), 0.2)]
        if jumps:

            def jump(points: Array, _: object) -> tuple[Array, Array]:
                proposed = points.copy()
                proposed[:, shared] = new = jumps.sample(rng, len(points))
                return proposed, jumps.logpdf(points[:, shared]) - jumps.logpdf(new)

            moves.append((emcee.moves.MHMove(jump), 1.0))
        if refresh:
            moves.append((emcee.moves.MHMove(lambda points, _: refresh(points)), 0.4))
        super().__init__(*starts.shape, logp, moves=moves, vectorize=True)
        self.log_prob_fn = logp  # emcee's wrapper prints every walker on any exception.
        self.state = emcee.State(starts, random_state=np.random.MT19937(rng.integers(2**63)).state)
        self._shared, self._visits = shared, list[Array]()

    def run_to(self, steps: int) -> Array:
        """Go on to this many steps. Gives them all, as (walker, step, shared coordinate)."""
        more = steps - len(self._visits)
        for state in self.sample(
            self.state, iterations=more, skip_initial_state_check=True, store=False
        ):
            self._visits.append(state.coords[:, self._shared])
        self.state = state
        return np.stack(self._visits, axis=1)

    def compute_log_prob(self, coords: Array) -> tuple[Array, None]:
        """emcee's own looks for blobs one walker at a time, which costs as much as the density."""
        return self.log_prob_fn(coords), None
