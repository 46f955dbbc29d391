"""The algorithms with their parameters, and the scores that judge them."""
