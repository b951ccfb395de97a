.PHONY: run bench

run: $(BUILD)/nnservd
	$< serve examples/digits

# One recipe, so that nothing else runs beside a measurement.
bench: $(BUILD)/nnservd $(BUILD)/kernel_harness $(VENV_READY) $(TFLITE_VENV_READY)
	NNSERVD=$< TFLITE_PYTHON=$(TFLITE_PYTHON) $(PYTHON) -m bench \
	    $(if $(MODELS),--models=$(MODELS)) $(if $(HUB),--hub=$(HUB)) $(BENCH_FLAGS)
	$(BUILD)/kernel_harness --gemm
