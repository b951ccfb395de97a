"""What the test suites and the benchmark share."""
