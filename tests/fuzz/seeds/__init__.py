"""First inputs for the fuzzers. Each target's module has `seeds()`, and the `SOURCES` it tests."""
