"""Local scores. A search sees the data through `seam` and `encoded`, and nothing else."""
