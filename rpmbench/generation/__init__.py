"""Answers that are drawn rather than chosen, and the judges of them."""
