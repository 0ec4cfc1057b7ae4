"""Training every row of one of the papers' tables, over several seeds."""
