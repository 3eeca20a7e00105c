"""A tensor as chunks of entries or as level arrays, and the steps that change it."""
