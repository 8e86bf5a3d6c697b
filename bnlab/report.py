"""What the bundled notebooks use to write their reports, and yours may too."""

from bnlab.analysis.ceiling import ceiling
from bnlab.analysis.findings import caveats, findings
from bnlab.analysis.paper_claims import paper_claims
from bnlab.analysis.questions import answer
from bnlab.analysis.ranking import ranking
from bnlab.analysis.variance import variance_shares
from bnlab.core.frames import as_numbers
from bnlab.reporting.latex import latex
from bnlab.reporting.pages.page import Page
from bnlab.reporting.sweeps import sweeps

__all__ = [
    "Page",
    "answer",
    "as_numbers",
    "caveats",
    "ceiling",
    "findings",
    "latex",
    "paper_claims",
    "ranking",
    "sweeps",
    "variance_shares",
]
