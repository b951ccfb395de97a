"""Small programs for every lowering, a module for each family."""
