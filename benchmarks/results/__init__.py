"""The tables of docs/results.md and of the README, and the runs behind them."""
