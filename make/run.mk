.PHONY: run bench

run: $(BUILD)/nnservd
	$< serve examples/digits

$(BUILD)/bench/driver: bench/driver.c $(BUILD)/libnnservd.a
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) $(CPPFLAGS) -Iengine/include -o $@ $^ $(ENGINE_LIBS)

$(VENV)/.installed-bench: requirements-bench.txt $(VENV_READY)
	$(PYTHON) -m pip install --quiet --requirement $<
	@touch $@

# One recipe, so that nothing else runs beside a measurement.
bench: $(BUILD)/nnservd $(BUILD)/bench/driver $(BUILD)/kernel_harness \
    $(VENV)/.installed-bench $(TFLITE_VENV_READY)
	NNSERVD=$< TFLITE_PYTHON=$(TFLITE_PYTHON) $(PYTHON) -m bench \
	    $(if $(MODELS),--models=$(MODELS)) $(if $(HUB),--hub=$(HUB)) $(BENCH_FLAGS)
