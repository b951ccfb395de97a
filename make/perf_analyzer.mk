# NVIDIA's own build of perf_analyzer, for tests/perf_analyzer. It comes from an older tritonclient
# than the tests import, as its own package needs a newer C library than Debian 12 has.
# It links CUDA's runtime, but needs no GPU.

PERF_ANALYZER_VERSION = 2.51.0
PERF_ANALYZER_READY = $(VENV)/perf-analyzer/.$(PERF_ANALYZER_VERSION)

test-python: $(PERF_ANALYZER_READY)

$(PERF_ANALYZER_READY): | $(VENV_READY)
	$(PYTHON) -m pip install --quiet --no-deps --upgrade --target $(@D) \
	    tritonclient==$(PERF_ANALYZER_VERSION) nvidia-cuda-runtime-cu12==12.6.77
	@touch $@
