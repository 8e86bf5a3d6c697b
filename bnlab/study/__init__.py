"""Many runs at once: the study file, the runner and the result store."""
