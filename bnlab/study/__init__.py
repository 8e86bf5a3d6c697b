"""Many runs at once: `plan` reads a study, `running` computes it, and `results` gives it back."""
