C_FILES = $(sort $(shell find bench engine examples server tests -name '*.[ch]'))
TIDY_RUNS := $(addprefix tidy/,$(filter-out $(SIMD_SOURCES),$(filter %.c,$(C_FILES))))
# At its default of 225,000 steps for each function, the analyser alone takes half of CI's time.
ANALYSER = -Xclang -analyzer-config -Xclang max-nodes=40000
TIDY = clang-tidy --quiet $(1) -- $(PROJECT_CFLAGS) $(ANALYSER) -fno-caret-diagnostics $(TEST_INCLUDES)

.PHONY: lint lint-format lint-tidy lint-python format $(TIDY_RUNS)

lint: lint-format lint-tidy lint-python

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES)

lint-tidy: $(TIDY_RUNS)

$(TIDY_RUNS): tidy/%: | $(AFTER_DEPS)
	@echo "TIDY $*"
	@$(call TIDY,$*)

define SIMD_TIDY_RULE
.PHONY: tidy-$(1)/$(2)
tidy-$(1)/$(2): | $$(AFTER_DEPS)
	@echo "TIDY $(2) ($(1))"
	@$$(call TIDY,$(2)) $$(ISA_FLAGS_$(1))
endef
$(foreach isa,$(ISAS),$(foreach file,$(SIMD_SOURCES),$(eval $(call SIMD_TIDY_RULE,$(isa),$(file)))))

# The sources are the same for every set, so one set has them all. dots.c shows each set's headers.
lint-tidy: $(addprefix tidy-$(firstword $(filter-out generic,$(ISAS)) generic)/,$(SIMD_SOURCES)) \
    $(ISAS:%=tidy-%/engine/kernels/simd/dots.c)

# On another CPU, the NEON headers are read through the one source that calls all that they define.
.PHONY: tidy-neon
lint-tidy: tidy-neon
tidy-neon: | $(AFTER_DEPS)
	@echo "TIDY the NEON headers"
	@$(call TIDY,tests/vector_layer/steps.c) $(ISA_FLAGS_neondot) --target=aarch64-linux-gnu \
	    -isystem /usr/aarch64-linux-gnu/include

lint-python: $(VENV_READY)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

format: $(VENV_READY) | $(AFTER_DEPS)
	@clang-format -i $(C_FILES)
	$(PYTHON) -m ruff check --select I --fix
	$(PYTHON) -m ruff format
