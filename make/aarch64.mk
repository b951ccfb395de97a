# Builds for 64-bit Arm on any machine, and runs the result under qemu-user.

AARCH64_ROOT = $(abspath $(BUILD))/aarch64/root
AARCH64_ROOT_READY = $(AARCH64_ROOT)/.unpacked
WITH_DOT_PRODUCTS = neoverse-n1
WITHOUT_DOT_PRODUCTS = cortex-a72
AARCH64_CPU = $(WITH_DOT_PRODUCTS)

$(AARCH64_ROOT_READY): make/unpack-packages make/deps.mk | $(AFTER_DEPS)
	make/unpack-packages arm64 $(@D) $(BUILD_PACKAGES) check
	@touch $@

emulator = qemu-aarch64 -cpu $(1) -L $(AARCH64_ROOT)
FOR_AARCH64 = CC='aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT)' AR=aarch64-linux-gnu-ar \
    AARCH64_ROOT=$(AARCH64_ROOT) ISAS='generic neon' TESTED_ISAS='neon generic' \
    EMULATOR='$(call emulator,$(AARCH64_CPU))'

.PHONY: test-aarch64 test-aarch64-quick

# Any other target: aarch64-all, aarch64-test-python.
aarch64-%: $(AARCH64_ROOT_READY) FORCE
	@$(MAKE) $* $(FOR_AARCH64) BUILD=$(BUILD)/aarch64 CFLAGS=-O2

# The environments are made here, so that `deps` comes before them.
test-aarch64: $(VENV_READY) $(TFLITE_VENV_READY)
	@$(MAKE) aarch64-test FULL= HUB=

# Compiling takes most of its time, so only the NEON kernels are optimized.
test-aarch64-quick: $(AARCH64_ROOT_READY)
	@$(MAKE) emulated-checks $(FOR_AARCH64) BUILD=$(BUILD)/aarch64/quick \
	    CFLAGS='$$(if $$(findstring .neon,$$@),-O2,-O0)'

.PHONY: emulated-checks
emulated-checks: $(BUILD)/kernel_harness test-unit-vector_layer test-unit-base_pool
	@$(call emulator,$(WITHOUT_DOT_PRODUCTS)) $< --isa neon --small --draws 3
	@$(call emulator,$(WITH_DOT_PRODUCTS)) $< --isa neon --small --draws 10 --only integer
