"""What every run needs, whatever it trains: the loop, its workers, checkpoints and the report."""
