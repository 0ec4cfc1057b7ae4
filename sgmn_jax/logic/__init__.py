"""SGMN-Logic: SGMN's traversal, with a probability for each object at each node."""
