"""Every fit of a curve that may matter, from which a sampler starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves import refusals
from bayeswork.baselines.curves.descent import descend, settle
from bayeswork.baselines.curves.evaluator import Evaluator
from bayeswork.baselines.curves.problem import CurveProblem
from bayeswork.baselines.curves.roles import find_roles
from bayeswork.baselines.curves.search import STARTS, CurveSearch, running_median
from bayeswork.baselines.curves.symmetry import Symmetries
from bayeswork.baselines.curves.waves import MOST_CYCLES, Frequency, find_frequencies, find_phases
from bayeswork.formulas import Prior

ROWS = 240  # The search sees about this many rows at most.
_SOLVERS_ERROR = 3e-3  # As a share of the curve's range, at SciPy's default tolerance.
_MOST_OPTIMA = 5  # But for aliases.
_HOPELESS = 15.0  # An optimum this far below the best in log likelihood carries no weight.


@dataclass(frozen=True)
class Exploration:
    """`solutions` are distinct optima: the best robust one first, and `least_squares` too."""

    solutions: Array
    least_squares: Array
    frequencies: list[Frequency]
    symmetries: Symmetries


def pose(curve: Evaluator, y: Array, errors: Array) -> tuple[CurveProblem, Array]:
    """The problem on sorted rows, and their order, which that of the table does not change."""
    levels = [np.arange(len(basis)) @ basis for basis in curve.bases.values()]
    order = np.lexsort([errors, y, *curve.offsets.values(), *curve.columns.values(), *levels])
    y, errors, open_end = y[order], errors[order], np.full(len(curve.names), np.inf)
    size = np.ptp(running_median(y, 7)) or np.ptp(y) or abs(y[0]) or 1.0
    reach = float(max(size, 10 * np.median(errors), 5 * np.median(np.abs(np.diff(y)))))
    everything = list(range(len(curve.names)))
    return CurveProblem(curve[order], y, errors, reach, everything, -open_end, open_end), order


def telling_rows(problem: CurveProblem) -> Array:
    """Rows spread over each level, and more where a feature would slip between those."""
    y, curve, rng = problem.y, problem.curve, np.random.default_rng(0)
    if len(y) <= ROWS:
        return np.arange(len(y))
    levels = [np.flatnonzero(curve.masks[own[0]]) for own in curve.levels] or [np.arange(len(y))]
    count = max(3 * ROWS // 4 // len(levels), 12)
    blocks = [b for rows in levels for b in np.array_split(rows, min(count, len(rows)))]
    even = np.unique([rng.choice(block) for block in blocks])
    coarse = np.interp(np.arange(len(y)), even, running_median(y[even], 5))
    return np.union1d(even, np.argsort(np.abs(running_median(y, 9) - coarse))[-ROWS // 4 :])


def explore(
    whole: CurveProblem, priors: Mapping[int, Prior], best: Sequence[float] = ()
) -> Exploration:
    """`priors` are the user's, by their places in a point. No seed changes the result.

    If the `best` solution is known from an earlier run, nothing is searched for.
    """
    with np.errstate(all="ignore"):
        rows, roles, rng = telling_rows(whole), find_roles(whole.curve), np.random.default_rng(0)
        in_logs = tuple(j for j in whole.nonlinear if roles[whole.curve.owners[j]].in_logs)
        whole = replace(whole, in_logs=in_logs)
        symmetries = Symmetries(whole[rows], roles, priors)
        natural, phases = find_frequencies(whole.curve), find_phases(whole.curve.curve)
        frequencies = [_widened(f, priors.get(f.place)) for f in natural]
        if len(best):
            symmetries.find(point := np.array(best))
            return Exploration(point[None], point, frequencies, symmetries)

        def searched(ranges: Mapping[int, tuple[float, float]]) -> tuple[CurveSearch, Array]:
            # A phase comes back into its range by whole turns.
            bounded = whole.within({j: r for j, r in ranges.items() if j not in symmetries.phases})
            search = CurveSearch(bounded, bounded[rows], roles, frequencies, phases, rng)
            found, probes = search.optima(), search.draw(search.problem, 1)
            refusals.check_defined(
                bounded, np.vstack([found[:1], probes[:20]]), found=len(found) > 0
            )
            refusals.check_separable(search.problem, np.vstack([found, probes]))
            tamed = np.array([search.tamed(point) for point in _settled(search, bounded, found)])
            return search, refusals.in_range(whole, tamed)

        supports = {j: prior.support for j, prior in priors.items()}
        search, optima = searched(supports)
        plain = replace(search.whole, robust=False)
        rough = _settled(search, plain, search.plain_optima(plain[rows], optima))
        losses = whole.loss(whole.residuals(np.array([optima[0], rough[0]])))
        if losses[1] < losses[0] + _HOPELESS / 3:  # Otherwise it is the work of a wild row.
            rough = refusals.in_range(whole, rough)
        if losses[1] < losses[0]:  # The robust search took a narrow feature for outliers.
            optima = np.vstack([settle(search.whole, rough[:1]), optima])
        fits = [*settle(plain, rough[:1]), *map(search.tamed, rough)]
        optima = np.vstack([optima, _rivals(search, optima)])
        if (bulks := {j: prior.bulk for j, prior in priors.items()}) != supports:
            optima = np.vstack([searched(bulks)[1], optima])
        # Faster twins of a wave fit as well, and must not crowd out the one that a prior favours.
        if slow := _slow_waves(natural, bulks):
            optima = np.vstack([searched(bulks | slow)[1], optima])

        symmetries.find(optima[0])
        optima = np.vstack([optima[:1], *_twins(search, symmetries, optima[0]), optima[1:]])
        named = np.array([symmetries.canonical(point) for point in (*optima, *fits)])
        allowed = whole.within(supports)
        found = np.vstack([named, *map(symmetries.twins, named[: len(optima)])])
        inside = ((found >= allowed.low) & (found <= allowed.high)).all(axis=1)
        solutions = found[inside] if inside.any() else named.clip(allowed.low, allowed.high)
        return Exploration(solutions, named[len(optima)], frequencies, symmetries)


def _widened(frequency: Frequency, prior: Prior | None) -> Frequency:
    """A user's prior may ask for faster waves, if it does not reach to infinitely fast ones."""
    if prior is None or (frequency.power < 0 and prior.bulk[0] <= 0 and not frequency.in_logs):
        return frequency
    fastest = frequency.cycles(np.array(prior.bulk)).max()
    return replace(frequency, most=max(frequency.most, min(fastest, MOST_CYCLES)))


def _slow_waves(
    frequencies: list[Frequency], bulks: Mapping[int, tuple[float, float]]
) -> dict[int, tuple[float, float]]:
    """Of each prior that also allows faster waves, the range that the rows can resolve."""
    ranges = {}
    for own in (own for own in frequencies if own.place in bulks):
        (low, high), limit = bulks[own.place], float(own.value(own.most))
        if low < limit < high:
            low = low if own.in_logs else max(low, -limit)
            ranges[own.place] = (low, limit) if own.power > 0 else (limit, high)
    return ranges


def _settled(search: CurveSearch, problem: CurveProblem, found: Array) -> Array:
    """The distinct optima on all the rows. A large table affords only a few descents."""
    most = STARTS if search.frequencies else _MOST_OPTIMA
    found = _distinct(search, replace(search.problem, robust=problem.robust), found)[: 2 * most]
    found = search.ranked(problem, found)[: int(np.clip(200_000 // len(problem.y), 2, 2 * most))]
    settled = search.ranked(problem, descend(problem, found, steps=100, tolerance=1e-3))
    return _distinct(search, problem, settled if len(settled) else found)[:most]


def _distinct(search: CurveSearch, problem: CurveProblem, points: Array) -> Array:
    """The hopeful points whose curves differ by more than the noise, or by half a cycle."""
    residuals = problem.residuals(points)
    losses, scales = problem.loss(residuals), problem.scale(residuals)
    if not problem.robust:
        scales = np.sqrt(np.mean(residuals**2, axis=1))
    cycles = np.array([0 * losses, *(f.cycles(points[:, f.place]) for f in search.frequencies)])
    cycles = np.sort(cycles, axis=0).T
    kept: list[int] = []
    for i in np.flatnonzero(losses <= losses.min() + _HOPELESS):
        apart = np.linalg.norm(residuals[kept] - residuals[i], axis=1) > scales[i]
        if (apart | (np.abs(cycles[kept] - cycles[i]).max(axis=1) > 0.5)).all():
            kept.append(int(i))
    return points[kept]


def _twins(search: CurveSearch, symmetries: Symmetries, best: Array) -> list[Array]:
    """Other values that draw the very same curve, and are not just other names of `best`."""
    problem = search.problem
    if len(problem.nonlinear) < 2 or search.frequencies or problem.curve.bases or problem.jumps:
        return []
    heights = problem.curve.heights(best[None])[0]
    noise = problem.noise(best)
    # A solver makes other errors at other values.
    room = 1e-4 * noise + _SOLVERS_ERROR * np.ptp(heights) * problem.curve.curve.is_called
    exact = replace(problem, y=heights, errors=1e4 * room, robust=False)
    found = search.plain_optima(exact, best[None][:0], STARTS if search.is_slow else 2 * STARTS)
    kept = [best]
    for point in found[(np.abs(problem.curve.heights(found) - heights) < room).all(axis=1)]:
        named = [symmetries.canonical(own) for own in (point, *kept)]
        slopes = exact.curve.linearise(named[0][None], exact.free, 1 / noise)[1][0]
        if np.linalg.norm((named[1:] - named[0]) @ slopes, axis=1).min() > 1:
            point = settle(replace(exact, errors=noise), point[None])[0]
            symmetries.learn(symmetries.canonical(best), symmetries.canonical(point))
            kept.append(point)
    return kept[1:_MOST_OPTIMA]


def _rivals(search: CurveSearch, optima: Array) -> Array:
    """Curves that only some of the rows follow, as when the table mixes two populations."""
    problem = replace(search.problem, share=0.25)
    points = np.concatenate([optima, search.minorities(problem, optima)])
    residuals = problem.residuals(points)
    losses, scales = problem.loss(residuals), problem.scale(residuals)
    kept = list(range(len(optima)))
    for i in range(len(optima), len(points)):
        apart = np.median(np.abs(residuals[kept] - residuals[i]), axis=1) > 3 * scales[i]
        if apart.all() and losses[i] < losses.min() + _HOPELESS:
            kept.append(i)
    return points[kept[len(optima) :][:3]]
