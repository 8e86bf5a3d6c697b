"""Step one: networks whose structure is known, and data drawn from them."""
