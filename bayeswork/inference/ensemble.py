"""emcee's walkers on a density. Importing this imports emcee, and with it scipy.stats."""

import emcee
import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.proposal import Mixture
from bayeswork.runtime import Density


class Ensemble(emcee.EnsembleSampler):
    """Walkers that move by differential evolution, and by `jumps` from a mixture if given."""

    def __init__(
        self, density: Density, starts: Array, jumps: Mixture | None, rng: np.random.Generator
    ) -> None:
        moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.DEMove(gamma0=1.0), 0.2)]
        if jumps:

            def jump(points: Array, _: object) -> tuple[Array, Array]:
                proposed = jumps.sample(rng, len(points))
                return proposed, jumps.logpdf(points) - jumps.logpdf(proposed)

            moves.append((emcee.moves.MHMove(jump), 1.0))
        super().__init__(*starts.shape, density.logp, moves=moves, vectorize=True)
        self.log_prob_fn = density.logp  # emcee's wrapper prints every walker on any exception.
        self._state = emcee.State(starts, random_state=np.random.MT19937(rng.integers(2**63)).state)

    def run_to(self, steps: int) -> Array:
        """Go on to this many steps. Gives them all, as (walker, step, coordinate)."""
        more = steps - self.iteration
        self._state = self.run_mcmc(self._state, more, skip_initial_state_check=True)
        return self.get_chain().swapaxes(0, 1)

    def compute_log_prob(self, coords: Array) -> tuple[Array, None]:
        """emcee's own looks for blobs one walker at a time, which costs as much as the density."""
        return self.log_prob_fn(coords), None
