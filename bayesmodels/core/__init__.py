"""What all tests have in common: their base classes, and the result that users hold."""
