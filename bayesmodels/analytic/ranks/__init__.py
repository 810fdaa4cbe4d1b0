"""The exact probability of ranks when the values behind them are normal."""
