"""Find, write, then choose: candidates from every source, ranked by one chooser."""
