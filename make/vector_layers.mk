# Checks of the instruction sets that need no CPU of theirs, and of each set's primitives.

# ---- AVX-512 in plain C: its lanes, tiles and name, in programs that only the tests have ----

# Built where it runs, so that fmaf is an instruction. A cross build leaves it out.
NATIVE = $(if $(EMULATOR),,-march=native)
ISA_FLAGS_plain8 = -DNNS_SIMD_PLAIN -Wno-psabi -DLANES=8 '-DISA_SYMBOL(name)=name\#\#_plain8'
ISA_FLAGS_plain16 = -DNNS_SIMD_PLAIN -Wno-psabi -DLANES=16 '-DISA_SYMBOL(name)=name\#\#_plain16'
ISA_FLAGS_plain512 = -DNNS_SIMD_PLAIN -Wno-psabi -g1 $(NATIVE) -include kernels/simd/tiles_avx512.h
$(eval $(call SIMD_RULE,plain512))

PLAIN = $(BUILD)/plain512
PLAIN_BACK_ENDS = $(BUILD)/engine/kernels/back_ends.plain512.o
PLAIN_ENGINE = $(SIMD_SOURCES:%.c=$(BUILD)/%.plain512.o) $(PLAIN_BACK_ENDS) $(BUILD)/libnnservd.a
$(PLAIN_BACK_ENDS): $(BUILD)/isas
$(PLAIN_BACK_ENDS): PROJECT_CFLAGS += $(addprefix -DNNS_BUILT_,$(filter-out avx512,$(ISAS)) plain512)

$(PLAIN)/nnservd: $(SERVER_OBJECTS) $(PLAIN_ENGINE)
$(PLAIN)/kernel_harness: $(call objects_of,tests/kernels/*.c tests/nets/*.c) $(PLAIN_ENGINE)
$(PLAIN)/nnservd $(PLAIN)/kernel_harness:
	@mkdir -p $(@D) && echo "LINK $@"
	@$(LINK) -o $@ $^ $(SERVER_LIBS) $(ENGINE_LIBS)

PLAIN_SUITES = tests/onnx/test_graphs.py tests/onnx/test_quantized_graphs.py \
    tests/models/test_onnx_models.py -k 'avx512 and not (super_resolution or magika)'

.PHONY: test-plain512
test: $(if $(EMULATOR),,test-plain512)
test-plain512: $(PLAIN)/kernel_harness $(PLAIN)/nnservd $(VENV_READY)
	@$< --isa avx512 --draws $(if $(FULL),100,30)
	NNSERVD=$(PLAIN)/nnservd TESTED_ISAS=avx512 $(PYTHON) $(PYTEST) $(PLAIN_SUITES)

# ---- tests/unit/vector_layer.c ----

STEP_OBJECTS = $(foreach isa,$(ISAS) plain8 plain16,$(BUILD)/tests/vector_layer/steps.$(isa).o)
$(STEP_OBJECTS): $(BUILD)/tests/vector_layer/steps.%.o: tests/vector_layer/steps.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo "CC $< ($*)"
	@$(COMPILE) $(TEST_INCLUDES) $(ISA_FLAGS_$*) -c -o $@ $<

$(BUILD)/tests/unit/vector_layer: $(STEP_OBJECTS)
$(BUILD)/tests/unit/vector_layer.o: $(BUILD)/isas
$(BUILD)/tests/unit/vector_layer.o tidy/tests/unit/vector_layer.c: \
    PROJECT_CFLAGS += $(ISAS:%=-DNNS_BUILT_%)
