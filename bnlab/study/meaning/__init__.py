"""What results mean: rankings, intervals, the ceiling and the paper's claims."""
