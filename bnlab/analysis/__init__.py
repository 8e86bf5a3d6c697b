"""What results mean: rankings, findings, the ceiling and the paper's claims."""
