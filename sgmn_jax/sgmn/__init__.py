"""SGMN: the scene graph guided modular network."""
