"""What the bundled notebooks use to write their reports, and yours may too."""

from bnlab.core.frames import as_numbers
from bnlab.reporting.latex import latex
from bnlab.reporting.page import Page
from bnlab.reporting.study_plots import sweeps
from bnlab.study.meaning.ceiling import ceiling
from bnlab.study.meaning.mean_ranks import mean_ranks
from bnlab.study.meaning.paper_claims import paper_claims
from bnlab.study.meaning.ranking import caveats, comparable, findings, ranking
from bnlab.study.meaning.uncertainty import bootstrap, verdicts, with_intervals
from bnlab.study.meaning.variance import variance_shares

__all__ = [
    "Page",
    "as_numbers",
    "bootstrap",
    "caveats",
    "ceiling",
    "comparable",
    "findings",
    "latex",
    "mean_ranks",
    "paper_claims",
    "ranking",
    "sweeps",
    "variance_shares",
    "verdicts",
    "with_intervals",
]
