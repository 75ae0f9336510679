"""Find a posterior's separate modes, by Newton's method from many starts at once."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.inference.problem import Problem
from bayeswork.quantiles import quantile
from bayeswork.runtime import Density

MOST_DIMENSIONS = 600  # Beyond this, Hessians cost more than they save.
MOST_MODES = 24
NEGLIGIBLE = 15.0  # In log mass, below the heaviest mode.
_PROBE = 0.1  # The length of the finite differences, in standard deviations.
_FINER = 5  # Differences of the density itself take so much shorter steps.
_MOST_WIDENING = 4.0  # Of a climber's scales, in one step.
_STEP_LENGTHS = np.array([4, 2, 1, 0.4, 0.1, 0.01, 0.001])
_STRIDES = np.geomspace(1e-4, 300, 50)  # Of a scan, in the widths that a climber starts with.


@dataclass(frozen=True)
class Modes:
    """Peaks with their Laplace fits: `roots[i] @ roots[i].T` is a covariance.

    A climber that has not `converged` stopped on a kink, or on its way up an endless spike.
    """

    points: Array
    roots: Array
    logp: Array
    converged: Array

    @property
    def log_mass(self) -> Array:
        unit = self.points.shape[1] * np.log(2 * np.pi) / 2
        return self.logp + np.linalg.slogdet(self.roots)[1] + unit

    def __getitem__(self, index: Array | slice | list[int]) -> Self:
        return type(self)(*(getattr(self, part.name)[index] for part in fields(self)))

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True)
class Search:
    starts: Array  # Best first.
    climbed: int
    modes: Modes | None  # Heaviest first.

    @property
    def notable(self) -> int:
        """How many true peaks have at least a hundredth of the heaviest one's mass."""
        if self.modes is None:
            return 0
        masses = self.modes.log_mass[self.modes.converged]
        return max(1, int(np.sum(masses > masses[:1] - np.log(100))))

    @property
    def resolvable(self) -> bool:
        """False where the log density is so vast that rounding errors drown its shape."""
        return self.modes is None or bool(np.spacing(abs(self.modes.logp[0])) < 0.1)


def search(problem: Problem, rng: np.random.Generator, breadth: int = 1) -> Search:
    """Score many starts, climb from the best and from some others, and keep the distinct peaks.

    Both are of the shared coordinates alone.
    """
    problem = problem.held()
    density = problem.sketch or problem.density
    affordable = int(np.clip(200_000 // (density.cost * (density.size + 1)), 8, 48))
    affordable = problem.climbers or affordable
    # In many dimensions each step's Hessian is costly, however few rows there are.
    climbers = breadth * min(problem.breadth * affordable, max(3, 1500 // density.size))
    starts = problem.starts(rng, 12 * climbers)
    scores = density.logp(starts)
    starts = starts[np.argsort(-scores)[: np.isfinite(scores).sum()]]
    if not len(starts):
        raise InputError("The model gives these data zero probability wherever it was started.")
    if density.size > MOST_DIMENSIONS:
        return Search(starts, 0, None)

    chosen = starts[_promising(starts, climbers, rng)]
    roots = np.tile(np.diag(0.1 * typical_spread(starts)), (len(chosen), 1, 1))
    steps = problem.stepped
    modes = climb(
        density, chosen, roots[..., [*np.delete(range(density.size), list(steps)), *steps]], steps
    )
    if not modes.converged.any():  # One wild coordinate can shrink all scales, which regrow slowly.
        modes = climb(density, modes.points, modes.roots, steps)
    modes = _distinct(density, modes)
    if problem.sketch:  # Its ranking of the modes is rough, so several go on to the full data.
        modes = modes[: 4 * breadth]
        modes = _distinct(problem.density, climb(problem.density, modes.points, modes.roots, steps))
    modes = modes[modes.log_mass >= modes.log_mass[0] - NEGLIGIBLE]
    return Search(starts, len(chosen), _with_floor(modes, starts, steps) if steps else modes)


def _with_floor(modes: Modes, starts: Array, stepped: tuple[int, ...]) -> Modes:
    """Many low steps may hold weight, and no peak. So a light mode is spread over them all."""
    modes, own = modes[[*range(len(modes)), 0]], list(stepped)
    low, high = np.quantile(starts[:, own], [0.03, 0.97], axis=0)
    modes.points[-1, own] = (low + high) / 2
    modes.roots[-1] *= 1.3
    modes.roots[-1, own, range(-len(own), 0)] = (high - low) / 3
    modes.logp[-1] += modes.log_mass[0] - 2 - modes.log_mass[-1]
    modes.converged[-1] = False
    return modes


def _promising(starts: Array, count: int, rng: np.random.Generator) -> Array:
    """A third each: the best starts, those that beat most neighbours, and random ones."""
    scaled = np.clip((starts - starts[0]) / typical_spread(starts), -1e6, 1e6)
    lengths, beaten = np.vecdot(scaled, scaled), []
    # With these, one product gives the squared distances, less a constant a row.
    left, right = np.c_[-2 * scaled, np.ones(len(starts))], np.vstack([scaled.T, lengths])
    for rows in np.array_split(np.arange(len(starts)), 1 + len(starts) // 200):
        distances, firsts = left[rows] @ right, len(starts) * np.arange(len(rows))
        better = np.column_stack([firsts, firsts + rows]).ravel()  # Where they begin and end.
        nearest_better = np.minimum.reduceat(distances.ravel(), better)[::2]
        nearest_better[rows == 0] = np.inf
        beaten.append((distances < nearest_better[:, None]).sum(axis=1, dtype=np.int32))
    local_bests = np.argsort(-np.concatenate(beaten), kind="stable")[: count // 3]
    best = range(min(max(count // 3, 1), len(starts)))
    ranked = [*best, *local_bests, *rng.permutation(len(starts))]
    return np.array(list(dict.fromkeys(ranked))[:count])


def typical_spread(points: Array) -> Array:
    """A first guess at each coordinate's scale, whatever its units."""
    distances = np.abs(points - quantile(points.T, 0.5))
    sizes = np.abs(points[0])
    guesses = [quantile(distances.T, 0.5), distances.mean(axis=0), 1e-3 * sizes]
    # Starts that agree, such as lines through rows on one line, still differ by rounding errors.
    least = 1e-12 * np.maximum(sizes, distances.mean(axis=0))
    return np.select([guess > least for guess in guesses], guesses, 1.0)


def climb(density: Density, points: Array, roots: Array, stepped: tuple[int, ...] = ()) -> Modes:
    """Newton's method cannot see steps, so those coordinates are scanned. Their roots come last."""
    if not stepped:
        return _by_newton(density, points, roots)
    roots, axes = np.split(roots, [-len(stepped)], axis=2)
    for _ in range(3):
        peaks = _by_newton(density, points, roots)
        points, roots, widths = peaks.points, peaks.roots, []
        for axis in np.moveaxis(axes, 2, 0):
            points, width = _along_steps(density, points, axis)
            widths.append(width[:, None, None] * axis[..., None])
    roots = np.concatenate([roots, *widths], axis=2)
    return Modes(points, roots, density.logp(points), peaks.converged)


def _along_steps(density: Density, points: Array, axis: Array) -> tuple[Array, Array]:
    """A high point near the middle of the stretch that no deep step divides, and that one's sd."""
    offsets, here = np.concatenate([-_STRIDES[::-1], [0], _STRIDES]), len(_STRIDES)
    gains = (
        density.logp(points[:, None] + offsets[:, None] * axis[:, None])
        - density.logp(points)[:, None]
    )
    valleys = np.cumsum(~(gains > -3), axis=1)
    gains[(valleys != valleys[:, [here]]) | ~(gains > -3)] = -np.inf
    weights = np.exp(gains - gains.max(axis=1, keepdims=True)) * np.gradient(offsets)
    weights /= weights.sum(axis=1, keepdims=True)
    squares = (offsets - (weights @ offsets)[:, None]) ** 2
    variances = np.vecdot(weights, squares) + _STRIDES[0] ** 2
    best = (gains - squares / variances[:, None] / 2).argmax(axis=1)
    return points + offsets[best, None] * axis, np.sqrt(variances)


def _by_newton(density: Density, points: Array, roots: Array) -> Modes:
    """Each climber works in whitened coordinates, in which its last Hessian is the identity.

    So no step size has units, and parameters of very different sizes do no harm.
    """
    points, roots, heights = points.copy(), roots.copy(), density.logp(points)
    stalls, converged = np.zeros(len(points)), np.zeros(len(points), bool)
    for _ in range(int(np.clip(3000 // density.size, 20, 60))):
        active = np.flatnonzero(stalls < 4)
        if not len(active):
            break
        here = points[active]
        root, step, rescaling = _newton_step(density, here, roots[active])
        settled = (np.abs(np.log(rescaling)) < 0.2).all(axis=1)
        trials = here[:, None] + _STEP_LENGTHS[:, None] * np.matvec(root, step)[:, None]
        reached = density.logp(trials)
        pick = np.arange(len(active)), reached.argmax(axis=1)
        gain = np.where(reached[pick] > heights[active], reached[pick] - heights[active], 0)
        points[active] = np.where(gain[:, None] > 0, trials[pick], here)
        heights[active] = np.maximum(reached[pick], heights[active])
        # A long step that gains nothing shows that the scales are too coarse to see the peak.
        misled = (gain == 0) & (np.vecdot(step, step) > 4)
        roots[active] = root * np.where(misled, 0.1, 1)[:, None, None]
        # A climber whose scales are still far too fine has not yet seen the slope.
        widening = (rescaling == _MOST_WIDENING).any(axis=1) & ~misled
        stalls[active] = np.where(
            (gain > 0.01) | widening, 0, stalls[active] + np.where(settled, 4, 0.5)
        )
        converged[active] = settled & (gain <= 0.01)
        if converged.any():
            stalls[_have_arrived(Modes(points, roots, heights, converged))] = np.inf
    return Modes(points, roots, heights, converged)


def _have_arrived(climbers: Modes) -> Array:
    """Those just below the highest known peak, and within an sd of it by both their reckonings."""
    top = np.where(climbers.converged, climbers.logp, -np.inf).argmax()
    variances = np.vecdot(climbers.roots, climbers.roots)
    squares = (climbers.points - climbers.points[top]) ** 2 / np.minimum(variances, variances[top])
    below = climbers.logp[top] - climbers.logp
    return (squares.sum(axis=1) < 1) & (below > 0) & (below < 1)


def _newton_step(density: Density, points: Array, roots: Array) -> tuple[Array, Array, Array]:
    """New covariance roots, the whitened step, and the factor by which each axis changed."""
    slopes = _slopes_around(density, points, roots)
    broken = ~(np.abs(slopes) < 1e150).all(axis=(1, 2))
    slopes[broken] = 0
    change = (slopes[:, :1] - slopes[:, 1:]) / _PROBE
    curvatures, axes = np.linalg.eigh((change + change.mT) / 2)
    scales = np.clip(np.abs(curvatures), _MOST_WIDENING**-2, 1e8) ** -0.5
    scales[broken] = 0.1
    turn = axes * scales[:, None]
    return roots @ turn, np.vecmat(slopes[:, 0], turn), scales


def _slopes_around(density: Density, points: Array, roots: Array) -> Array:
    """The gradient at each point, and then one probe's length from it along each axis."""
    steps = _PROBE * roots.mT
    if density.model.gradient:
        probes = np.concatenate([points[:, None], points[:, None] + steps], axis=1)
        return density.gradient(probes.reshape(-1, density.size)).reshape(probes.shape) @ roots
    # Without an exact gradient, second differences take a quarter of the evaluations.
    size = roots.shape[-1]
    steps, (first, second) = steps / _FINER, np.triu_indices(size, 1)
    offsets = np.concatenate([steps, -steps, steps[:, first] + steps[:, second]], axis=1)
    changes = density.logp(points[:, None] + offsets) - density.logp(points)[:, None]
    ahead, behind, both = np.split(changes, [size, 2 * size], axis=1)
    bends = np.eye(size) * (ahead + behind)[:, None]
    bends[:, first, second] = bends[:, second, first] = both - ahead[:, first] - ahead[:, second]
    here = (ahead - behind)[:, None] / 2
    return np.concatenate([here, here + _FINER * bends], axis=1) * _FINER / _PROBE


def _distinct(density: Density, peaks: Modes) -> Modes:
    """Of climbers that ended close together, or with no valley between them, keep the highest."""
    peaks = peaks[np.isfinite(peaks.log_mass)]
    if not len(peaks):
        raise InputError("The posterior has no peak: its priors may be improper.")
    peaks = peaks[np.argsort(-peaks.logp, kind="stable")]
    offsets = (peaks.points[None] - peaks.points[:, None]) @ np.linalg.inv(peaks.roots).mT
    near, kept = np.linalg.norm(offsets.clip(-1, 1), axis=2) < 1, list[int]()
    covered = np.zeros(len(peaks), bool)
    for index in range(len(peaks)):
        if not covered[index] and not _leads_up(density, peaks[[index]], peaks[kept]):
            kept.append(index)
            covered |= near[index]
    peaks = peaks[kept]
    return peaks[np.argsort(-peaks.log_mass, kind="stable")[:MOST_MODES]]


def _leads_up(density: Density, peak: Modes, higher: Modes) -> bool:
    """Whether a straight path rises from `peak` to a higher one: then its climber stopped short."""
    if not len(higher):
        return False
    towards = higher.points[:4, None] - peak.points
    paths = peak.points + np.array([[0.01], [0.05], [0.2], [0.5], [0.8]]) * towards
    return bool((density.logp(paths) > peak.logp).all(axis=1).any())
