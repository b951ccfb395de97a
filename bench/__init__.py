"""Times nnservd beside other engines. `make bench` runs it."""
