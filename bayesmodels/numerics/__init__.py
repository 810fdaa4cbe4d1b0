"""General numerical tools that know nothing of hypotheses."""
