# MODELS=DIR adds the suites on published models. PYTEST_FLAGS reaches pytest: PYTEST_FLAGS='-k pool'.

# What the tests start. Under an emulator it is a script, so that they can start it like any program.
TESTED = $(BUILD)/nnservd$(if $(EMULATOR),-emulated)
TEST_INCLUDES = -Iengine/include -Iengine -Iserver -Itests/unit -Itests
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
UNIT_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
SERVER_UNIT_PROGRAMS = $(filter $(BUILD)/tests/unit/server_%,$(UNIT_PROGRAMS))
UNIT_RUNS = $(UNIT_PROGRAMS:$(BUILD)/tests/unit/%=test-unit-%)

$(BUILD)/tests/%.o: tests/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) $(TEST_INCLUDES) -c -o $@ $<

$(UNIT_PROGRAMS): %: %.o $(call objects_of,tests/unit/support/*.c tests/nets/*.c) $(BUILD)/libnnservd.a
	@echo "LINK $@"
	@$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(UNIT_LIBS) $(ENGINE_LIBS) \
	    $$(pkg-config --libs check)

$(SERVER_UNIT_PROGRAMS): $(filter-out %/main.o,$(SERVER_OBJECTS))
$(SERVER_UNIT_PROGRAMS): UNIT_LIBS = $(SERVER_LIBS)

$(BUILD)/kernel_harness: $(call objects_of,tests/kernels/*.c tests/nets/*.c) $(BUILD)/libnnservd.a
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(ENGINE_LIBS)

$(BUILD)/nnservd-emulated: $(BUILD)/nnservd FORCE
	@printf '#!/bin/sh\nexec %s %s "$$@"\n' '$(EMULATOR)' $(abspath $<) >$@.$$$$ && \
	    chmod +x $@.$$$$ && mv $@.$$$$ $@

.PHONY: test test-unit $(UNIT_RUNS) test-kernels test-python test-tflite test-full
.PHONY: test-sanitizers test-asan test-tsan

test: test-unit test-python test-tflite

test-unit: $(UNIT_RUNS) test-kernels

# Check's own limit of four seconds would fail good tests on a busy machine.
$(UNIT_RUNS): test-unit-%: $(BUILD)/tests/unit/%
	@CK_DEFAULT_TIMEOUT=300 $(EMULATOR) $<

DRAWS = 100
test-kernels: $(BUILD)/kernel_harness
	@$(EMULATOR) $< --draws $(DRAWS)

PYTEST = -m pytest $(if $(MODELS),--models=$(MODELS)) $(if $(FULL),--full) \
    $(if $(HUB),--hub=$(HUB)) $(PYTEST_FLAGS)

SUITES = tests
test-python: $(TESTED) $(VENV_READY)
	NNSERVD=$< $(PYTHON) $(PYTEST) $(SUITES)

TFLITE_SUITES = tests/tflite
test-tflite: $(TESTED) $(TFLITE_VENV_READY)
	NNSERVD=$< $(TFLITE_PYTHON) $(PYTEST) $(TFLITE_SUITES)

# Only the server's suites have much for TSan to see, and most of all those with work in flight.
BUSY_SUITES = $(addprefix tests/server/test_,batching.py lifecycle.py overload.py reload.py) \
    tests/server/test_sequences.py
THREADED_SUITES = $(if $(FULL),tests/server,$(BUSY_SUITES)) tests/soak tests/networks/test_serving.py
SANITIZED_SUITES = tests/server tests/soak tests/faults tests/paddle tests/random_graphs \
    tests/images tests/networks \
    $(addprefix tests/onnx/test_,bad_models.py graphs.py quantized_graphs.py storage.py)
SANITIZED_TFLITE_SUITES = $(addprefix tests/tflite/test_,bad_files.py faults.py integers.py) \
    $(addprefix tests/tflite/test_,limits.py operators.py state.py) tests/tflite/requantize/test_command.py
# What this CPU cannot run is not worth compiling again, and no set has threads of its own.
NARROW_ISAS = ISAS='$(filter-out avx512,$(ISAS))'
RUNNING_ISAS = $(if $(shell grep -m1 avx512_vnni /proc/cpuinfo),,$(NARROW_ISAS))
# Reports need lines, not variables.
SANITIZED = test-python test-unit CFLAGS='-O2 -g1' HUB=
test-sanitizers: test-asan test-tsan

test-asan: $(VENV_READY) $(TFLITE_VENV_READY) | $(AFTER_DEPS)
	$(MAKE) $(SANITIZED) BUILD=$(BUILD)/asan SANITIZE=address,undefined SUITES='$(SANITIZED_SUITES)' \
	    test-tflite TFLITE_SUITES='$(SANITIZED_TFLITE_SUITES)' $(RUNNING_ISAS) \
	    DRAWS=$(if $(FULL),100,30)

test-tsan: $(VENV_READY) | $(AFTER_DEPS)
	$(MAKE) $(SANITIZED) BUILD=$(BUILD)/tsan SANITIZE=thread SUITES='$(THREADED_SUITES)' DRAWS=3 \
	    $(NARROW_ISAS)

test-full: | $(AFTER_DEPS)
	$(MAKE) test FULL=1
	$(MAKE) check-spills
	$(MAKE) coverage
	$(MAKE) test-sanitizers FULL=1
	$(MAKE) test-aarch64
