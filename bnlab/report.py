"""What the bundled notebooks use to write their reports, and yours may too."""

from bnlab.reporting.findings import caveats, findings
from bnlab.reporting.page import Page
from bnlab.reporting.paper_claims import paper_claims

__all__ = ["Page", "caveats", "findings", "paper_claims"]
