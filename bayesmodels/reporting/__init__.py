"""Text, prose, HTML and plots, made from plain records and tables."""
