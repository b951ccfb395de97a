# `make deps run` serves the demo; `make deps test` runs the tests. docs/development.md has the rest.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

# FMA is written out in the kernels: left to the compiler, gcc and clang would round differently.
PROJECT_CFLAGS = -std=c11 -D_GNU_SOURCE -pthread -ffp-contract=off -fno-math-errno \
    -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror) \
    $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
ENGINE_INCLUDES = -Iengine/include -Iengine
SERVER_INCLUDES = -Iengine/include -Iserver
ENGINE_LIBS = -lprotobuf-nanopb -ljansson -ljpeg -lpng -lopenblas -lm
SERVER_LIBS = -lmicrohttpd -lgnutls -luv -ljansson -linih -lsystemd -lz
COMPILE = $(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS)

# The sources in kernels/simd are compiled once for each instruction set, and only they get its flags.
# ISAS='generic avx2' builds only those. A set also has a row in engine/kernels/back_ends.c.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
ISAS_x86_64 = avx2 avx512
ISAS_aarch64 = neon
ISAS = generic $(ISAS_$(MACHINE))
ISA_FLAGS_generic = -DNNS_SIMD_GENERIC
ISA_FLAGS_avx2 = -DNNS_SIMD_AVX2 -mavx2 -mfma
ISA_FLAGS_avx512 = -DNNS_SIMD_AVX512 -mfma $(addprefix -mavx512,f bw dq vl vnni)
# gcc's first scheduling pass spills a tile's sums. clang has no such pass, and ignores the flag.
ISA_FLAGS_neon = -DNNS_SIMD_NEON -fno-schedule-insns -Wno-ignored-optimization-argument
# Not every Arm core has dot products, so the one source that uses them is also built with them.
ISA_FLAGS_neondot = $(ISA_FLAGS_neon) -DNNS_SIMD_NEON_DOT -march=armv8.2-a+dotprod
NEON_DOT_OBJECTS = $(if $(filter neon,$(ISAS)),$(BUILD)/engine/kernels/simd/integer_quads.neondot.o)

SIMD_SOURCES := $(wildcard engine/kernels/simd/*.c)
ENGINE_SOURCES := $(filter-out $(SIMD_SOURCES),$(sort $(shell find engine -name '*.c')))
SERVER_SOURCES := $(sort $(shell find server -name '*.c'))
ENGINE_OBJECTS = $(ENGINE_SOURCES:%.c=$(BUILD)/%.o) $(NEON_DOT_OBJECTS) \
    $(foreach isa,$(ISAS),$(SIMD_SOURCES:%.c=$(BUILD)/%.$(isa).o))
SERVER_OBJECTS = $(SERVER_SOURCES:%.c=$(BUILD)/%.o)

# Under -j, `make deps run` must still install before it compiles.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

.PHONY: all clean FORCE
all: $(BUILD)/nnservd

$(BUILD)/nnservd: $(SERVER_OBJECTS) $(BUILD)/libnnservd.a
	$(LINK) -o $@ $^ $(SERVER_LIBS) $(ENGINE_LIBS)

$(BUILD)/libnnservd.a: $(ENGINE_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/engine/%.o: engine/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) $(ENGINE_INCLUDES) -c -o $@ $<

$(BUILD)/server/%.o: server/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) $(SERVER_INCLUDES) -c -o $@ $<

define SIMD_RULE
$$(BUILD)/engine/%.$(1).o: engine/%.c | $$(AFTER_DEPS)
	@mkdir -p $$(@D) && echo "CC $$< ($(1))"
	@$$(COMPILE) $$(ENGINE_INCLUDES) $$(ISA_FLAGS_$(1)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS) neondot,$(eval $(call SIMD_RULE,$(isa))))

# The file changes only when the list does.
$(BUILD)/isas: FORCE
	@mkdir -p $(@D) && echo $(ISAS) | cmp -s - $@ || echo $(ISAS) >$@

$(BUILD)/engine/kernels/back_ends.o: $(BUILD)/isas
$(BUILD)/engine/kernels/back_ends.o tidy/engine/kernels/back_ends.c: \
    PROJECT_CFLAGS += $(ISAS:%=-DNNS_BUILT_%)

clean:
	rm -rf $(BUILD)

include $(wildcard make/*.mk)
-include $(shell find $(BUILD)/engine $(BUILD)/server $(BUILD)/tests $(BUILD)/bench -name '*.d' 2>/dev/null)
