.PHONY: run bench

run: $(BUILD)/nnservd
	$< serve examples/digits examples/digit-image

$(BUILD)/bench/driver: bench/driver.c bench/observers.c $(BUILD)/libnnservd.a
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) $(CPPFLAGS) -Iengine/include -o $@ $^ $(ENGINE_LIBS)

$(BUILD)/bench/compose: bench/compose.c $(BUILD)/libnnservd.a
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) $(CPPFLAGS) -Iengine/include -o $@ $^ $(ENGINE_LIBS)

$(BUILD)/bench/clients: bench/clients.c
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) $(CPPFLAGS) -o $@ $^ -lz -lm

$(BUILD)/bench/json_speed: bench/json_speed.c $(filter-out %/main.o,$(SERVER_OBJECTS)) \
    $(BUILD)/libnnservd.a
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) $(CPPFLAGS) $(SERVER_INCLUDES) -o $@ $^ $(SERVER_LIBS) $(ENGINE_LIBS)

$(VENV)/.installed-bench: requirements-bench.txt $(VENV_READY)
	$(PYTHON) -m pip install --quiet --requirement $<
	@touch $@

# One recipe, so that nothing else runs beside a measurement.
bench: $(BUILD)/nnservd $(BUILD)/bench/driver $(BUILD)/kernel_harness $(BUILD)/bench/json_speed \
    $(BUILD)/bench/clients $(BUILD)/bench/compose \
    $(VENV)/.installed-bench $(TFLITE_VENV_READY) $(if $(MODELS),$(SERVING_VENV_READY))
	NNSERVD=$< TFLITE_PYTHON=$(TFLITE_PYTHON) SERVING_PYTHON=$(SERVING_VENV)/bin/python \
	    $(PYTHON) -m bench $(if $(MODELS),--models=$(MODELS)) $(if $(HUB),--hub=$(HUB)) $(BENCH_FLAGS)
