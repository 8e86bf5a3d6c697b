"""From a study file to a checked plan, with the seeds and keys of its runs."""
