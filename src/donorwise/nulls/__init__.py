"""Checking a method on the user's own data: where there is nothing to find, and where effects are planted."""
