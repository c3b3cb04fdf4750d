"""A file for each way of training, named for what it trains."""
