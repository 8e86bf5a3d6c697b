"""What the bundled notebooks use to write their reports, and yours may too."""

from bnlab.reporting.ceiling import ceiling
from bnlab.reporting.findings import caveats, findings
from bnlab.reporting.page import Page
from bnlab.reporting.paper_claims import paper_claims
from bnlab.reporting.ranking import ranking, variance_shares

__all__ = ["Page", "caveats", "ceiling", "findings", "paper_claims", "ranking", "variance_shares"]
