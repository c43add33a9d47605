"""Training of the papers' networks and of the shipped descriptor."""
