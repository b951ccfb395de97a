# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS; `make fuzz-onnx` runs one.

FUZZ_TARGETS = paddle onnx tflite requantize requests settings images networks
FUZZ_SECONDS = 60
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_CORPUS = $(FUZZ_BUILD)/corpus
FUZZ_SEEDS = $(FUZZ_BUILD)/seeds
FUZZ_RUNS = $(FUZZ_TARGETS:%=fuzz-%)
FUZZ_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/targets/*.c tests/fuzz/support/*.c))

# The replay of the finds needs neither clang nor libFuzzer.
$(BUILD)/tests/unit/server_fuzz_finds: $(FUZZ_OBJECTS)

.PHONY: fuzz fuzzers fuzz-seeds $(FUZZ_RUNS)

fuzz: $(FUZZ_RUNS)

# The targets time themselves, in CPU seconds, and no single allocation may dwarf their budget.
FUZZ_LIMITS = -timeout=0 -malloc_limit_mb=64 -max_len=32768 -entropic_scale_per_exec_time=1
fuzz-settings: FUZZ_LIMITS += -close_fd_mask=2 # for the warnings that the readers log
$(FUZZ_RUNS): fuzz-%: fuzzers fuzz-seeds
	@mkdir -p $(FUZZ_CORPUS)/$* $(FUZZ_BUILD)/finds/$*
	$(FUZZ_BUILD)/fuzz-$* $(FUZZ_LIMITS) -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 \
	    -dict=$(FUZZ_SEEDS)/$*.dict -artifact_prefix=$(FUZZ_BUILD)/finds/$*/ $(FUZZ_FLAGS) \
	    $(FUZZ_CORPUS)/$* $(FUZZ_SEEDS)/$* $(wildcard tests/fuzz/finds/$*)

fuzz-seeds: $(FUZZ_SEEDS)/.made
$(FUZZ_SEEDS)/.made: $(wildcard tests/fuzz/seeds/*.py) $(VENV_READY) $(TFLITE_VENV_READY)
	$(PYTHON) -m tests.fuzz.seeds $(@D) paddle onnx requests settings images networks
	$(TFLITE_PYTHON) -m tests.fuzz.seeds $(@D) tflite requantize
	@touch $@

# Our sources ask for ASan by gcc's macro, which clang lacks.
fuzzers: | $(AFTER_DEPS)
	$(MAKE) $(FUZZ_TARGETS:%=$(FUZZ_BUILD)/fuzz-%) FUZZING=1 BUILD=$(FUZZ_BUILD) CC=clang $(NARROW_ISAS) \
	    SANITIZE=address,undefined CFLAGS='-O1 -gline-tables-only' CPPFLAGS=-D__SANITIZE_ADDRESS__

ifdef FUZZING
LIBFUZZER_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/libfuzzer/*.c))

# Comparisons are traced only in the parsers, and the inner loops are not even counted: it is slow.
EDGES = -fsanitize-coverage=inline-8bit-counters,pc-table
$(BUILD)/engine/%.o: FEEDBACK = $(EDGES)
$(BUILD)/engine/formats/%.o: FEEDBACK = $(EDGES),trace-cmp
$(BUILD)/engine/images/%.o: FEEDBACK = $(EDGES),trace-cmp
$(BUILD)/server/%.o: FEEDBACK = $(EDGES),trace-cmp
$(BUILD)/engine/kernels/simd/%.o: FEEDBACK =
COMPILE += $(FEEDBACK) -Wno-missing-field-initializers

# From an archive each fuzzer takes only what it calls, and so has fewer counters to scan.
$(BUILD)/libtargets.a: $(FUZZ_OBJECTS) $(filter-out %/main.o,$(SERVER_OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(FUZZ_TARGETS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(LIBFUZZER_OBJECTS) \
    $(BUILD)/libtargets.a $(BUILD)/libnnservd.a
	@echo "LINK $@"
	@$(LINK) -fsanitize=fuzzer -Wl,-u,fuzz_$*,--defsym=fuzz_chosen=fuzz_$* -o $@ $^ \
	    -Wl,--as-needed $(SERVER_LIBS) $(ENGINE_LIBS)
endif
