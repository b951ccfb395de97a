# The share of the engine's and the server's lines that `test` runs. A source that is compiled for
# several instruction sets counts once, and sets that this CPU lacks are not built.

COVERAGE_BUILD = $(BUILD)/coverage
LEAST_COVERAGE = 90
# Threads that race for a counter spoil it, but atomic ones would slow the kernels many times over.
# With the counters, gcc warns of values that it can no longer see are set.
COVERAGE_CFLAGS = --coverage $$(if $$(findstring /kernels/,$$@),-O1,-O0 -fprofile-update=atomic)

.PHONY: coverage coverage-report

coverage: | $(AFTER_DEPS)
	@mkdir -p $(COVERAGE_BUILD) && find $(COVERAGE_BUILD) -name '*.gcda' -delete
	$(MAKE) test-unit test-python test-tflite BUILD=$(COVERAGE_BUILD) CFLAGS='$(COVERAGE_CFLAGS)' \
	    LDFLAGS=--coverage $(RUNNING_ISAS) FULL= HUB= WERROR=
	$(MAKE) coverage-report

coverage-report:
	@mkdir -p $(COVERAGE_BUILD)/report
	gcovr --filter engine/ --filter server/ --gcov-ignore-parse-errors --sort-percentage \
	    --txt $(COVERAGE_BUILD)/report/lines.txt --html-details $(COVERAGE_BUILD)/report/index.html \
	    --print-summary --fail-under-line $(LEAST_COVERAGE) $(COVERAGE_BUILD)
