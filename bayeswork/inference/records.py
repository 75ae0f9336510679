"""A posterior as result.json holds it."""

from math import nan

from bayeswork.records import Number, Record


class Estimate(Record):
    """What the draws say of one scalar."""

    q05: Number
    q25: Number
    median: Number
    q75: Number
    q95: Number
    mean: Number
    sd: Number

    @property
    def interval(self) -> tuple[float, float, float]:
        """The one that is printed: its level and its two ends."""
        return 0.9, self.q05, self.q95


class Summary(Estimate):
    """An estimate with the diagnostics of its chains, which a constant lacks."""

    ess: Number = nan
    ess_tail: Number = nan
    ess_interval: Number = nan  # At the ends of the 90% interval.
    r_hat: Number = nan
    mcse: Number = nan


class CrossCheck(Record):
    """How a second sampler's draws compare with the first one's. For NUTS, walkers are chains."""

    sampler: str = "emcee"
    agrees: bool
    conclusive: bool
    worst_z: Number
    worst_parameter: str
    limit: Number
    ess: Number
    parameters: dict[str, Estimate]
    walkers: int = 0
    steps: int = 0
    burn_in: int = 0
    jumps: bool = False

    @property
    def name(self) -> str:
        names = {"gibbs": "the Gibbs sampler", "hamiltonian": "Hamiltonian Monte Carlo"}
        other = names.get(self.sampler, "NUTS")
        return "emcee" if self.sampler == "emcee" else f"an independent run of {other}"


class Sampler(Record):
    """How the main draws were made. `components` are the proposal's, or the runs of NUTS."""

    method: str
    starts: int = 0
    climbed: int = 0
    modes: int = 0
    components: int = 0
    tuning_draws: int = 0
    burn_in: int = 0
    thinning: int = 1
    acceptance: Number = nan
    chains: int = 0
    draws: int = 0
    divergences: int = 0


class LeaveOneOut(Record):
    elpd: Number
    se: Number
    p: Number
    worst_pareto_k: Number
    unreliable: int
    pareto_k_limit: Number = 0.7


class PosteriorRecord(Record):
    """`unchecked` says why there is no `cross_check`."""

    parameters: dict[str, Summary]
    cross_check: CrossCheck | None = None
    unchecked: str | None = None
    trusted: bool
    doubts: list[str]
    sampler: Sampler
    loo: LeaveOneOut | None = None
    log_evidence: Number = nan
    log_evidence_error: Number = nan
