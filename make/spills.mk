# A sum that a compiler keeps on the stack can halve a kernel's speed, and no answer shows it.

# Elsewhere, what loops read from the stack is the constants of their polynomials.
TILED_SOURCES = $(wildcard $(addprefix engine/kernels/simd/,*gemm*.c *quads*.c *depthwise*.c dots.c))
TILED_OBJECTS = $(NEON_DOT_OBJECTS) \
    $(foreach isa,$(filter-out generic,$(ISAS)),$(TILED_SOURCES:%.c=$(BUILD)/%.$(isa).o))

# gcc runs out of registers on AVX2 by hoisting constants.
for_gcc = $(if $(findstring clang,$(shell $(CC) --version)),,$(1))
$(addprefix $(BUILD)/engine/kernels/simd/,gemm.avx2.o depthwise.avx2.o): \
    PROJECT_CFLAGS += $(call for_gcc,-fno-move-loop-invariants)

.PHONY: test-spills check-spills

# This build's objects.
test-spills: $(TILED_OBJECTS)
	@python3 make/check_spills.py $(MACHINE)-linux-gnu-objdump $^

spills_of = $(MAKE) test-spills BUILD=$(BUILD)/spills/$(1) CC='$(2)' CFLAGS=-O2
check-spills: test-spills
	+@$(call spills_of,clang,clang)
ifneq ($(shell command -v aarch64-linux-gnu-gcc),)
	+@$(call spills_of,aarch64-gcc,aarch64-linux-gnu-gcc)
	+@$(call spills_of,aarch64-clang,clang --target=aarch64-linux-gnu)
endif
