"""Many runs at once: `planning` reads a study, `running` computes it, `results` keeps it."""
