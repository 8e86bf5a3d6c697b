"""The look of figures and tables, drawn from plain arrays and frames."""
