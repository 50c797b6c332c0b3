"""A run's results as a terminal table, an HTML page and W&B panels."""
