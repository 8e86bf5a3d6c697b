"""From notebooks to self-contained HTML pages."""
