# Models from Hugging Face, for `test-full` and `bench`. PyTorch is large, so only these install
# it, in an environment of its own.

HUB ?= $(if $(FULL)$(filter bench,$(MAKECMDGOALS)),.hub-models)

ifneq ($(HUB),)
test-python bench: $(HUB)/.quantized
bench: $(HUB)/.converted

$(HUB)/.exported: tests/hub/export.py | $(HUB_VENV_READY)
	$(HUB_VENV)/bin/python -m tests.hub.export $(HUB)
	@touch $@

$(HUB)/.quantized: tests/hub/quantize.py $(HUB)/.exported | $(VENV_READY)
	$(PYTHON) -m tests.hub.quantize $(HUB)
	@touch $@

$(HUB)/.converted: bench/keras_models.py | $(TFLITE_VENV_READY)
	$(TFLITE_PYTHON) -m bench.keras_models $(HUB)
	@touch $@
endif
