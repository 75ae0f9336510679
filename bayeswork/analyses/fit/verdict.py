"""A contest's checks and notes, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeswork.analyses.fit import ranking
from bayeswork.analyses.fit.contest import Contest, rows_for_outliers
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.fit.solutions import notes_on, separate_solutions
from bayeswork.criticism.remarks import remarks
from bayeswork.models.model import Model
from bayeswork.wording import listed


def checks_and_notes(
    contest: Contest, described: Model | None = None
) -> tuple[list[Check], list[str]]:
    """Failed checks come first. The notes are what a reader must know of a fit that passes.

    They tell what the table needed of the headline, or of the model that is `described`.
    """
    fit, summaries = contest.headline, contest.headline.posterior.record.parameters
    checks = {
        d.name: Check(name=d.name, passed=False, text=d.seen, retry=d.retry) for d in contest.failed
    }
    medians = {name: summary.median for name, summary in summaries.items()}
    found = (described or fit.model).findings(medians)
    said = [*remarks(contest.residuals, summaries)]
    passed = {d.name: d.fine for d in contest.departures} | contest.harmless | found
    for name, text in (passed | {remark.name: remark.text for remark in said}).items():
        checks.setdefault(name, Check(name=name, passed=True, text=text))
    notes = [
        *_beyond(fit, contest.plan.predict),
        *(remark.text for remark in said if remark.notable),
    ]
    if not contest.failed:
        harmless = list(contest.harmless.values())[:1]
        notes = [*found.values(), *harmless, *notes, *_other_answers(contest)]
    return list(checks.values()), notes


def _beyond(fit: Fit, predict: Sequence[float]) -> Iterator[str]:
    if not predict:
        return
    design, places = fit.model.design, np.array(predict)
    far = places[fit.sampled.beyond_data(design.along(places))]
    if len(far):
        yield (
            f"x = {listed([f'{x:.15g}' for x in far])} {'is' if len(far) == 1 else 'are'} beyond "
            "the data, and nothing shows that the fit holds there."
        )


def _other_answers(contest: Contest) -> Iterator[str]:
    best = contest.headline
    if contest.too_few:
        if len(contest.fits) > 1:
            yield (
                f"With fewer than {rows_for_outliers(best.model)} rows an outlier cannot be told "
                "from a good point, so the headline allows for none."
            )
        return
    for rival in ranking.close_to(best, contest.fits.values())[:1]:
        topics = listed(ranking.disputed(best, rival), 4)
        yield f"The {rival.model.label} model has comparable evidence, and disagrees on {topics}."
    yield from best.curve_findings.notes() or notes_on(
        separate_solutions(best.model.predictor.names, best.posterior)
    )
