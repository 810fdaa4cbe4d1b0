"""Questions about a test as a whole: its priors, its data over time, and its design."""
