# Programs whose allocations can be made to fail. They have the product's own objects, except that
# their regions allocate each item by itself. ThreadSanitizer allows no other malloc.

FAULT_PROGRAMS = $(if $(findstring thread,$(SANITIZE)),,$(BUILD)/fault_sweep $(BUILD)/nnservd-faulty)
FAULT_WRAPS = mmap munmap nns_alloc nns_budget_charge nns_pages_map
FAULT_OBJECTS = $(addprefix $(BUILD)/tests/faults/,injector.o region.o)

$(BUILD)/tests/faults/region.o: engine/base/region.c | $(AFTER_DEPS)
	@mkdir -p $(@D) && echo "CC $< (separate items)"
	@$(COMPILE) $(ENGINE_INCLUDES) -DNNS_SEPARATE_ITEMS -c -o $@ $<

# ASan calls malloc while it starts, before its own checks can work.
$(BUILD)/tests/faults/injector.o: COMPILE += \
    $(if $(findstring address,$(SANITIZE)),-fno-sanitize=all -D__SANITIZE_ADDRESS__)

$(BUILD)/fault_sweep: $(addprefix $(BUILD)/tests/faults/,sweep.o uses.o) \
    $(filter-out %/main.o,$(SERVER_OBJECTS))
$(BUILD)/nnservd-faulty: $(BUILD)/tests/faults/program.o $(SERVER_OBJECTS)
$(BUILD)/nnservd-faulty: FAULT_WRAPS += main nns_model_load setlocale

$(BUILD)/fault_sweep $(BUILD)/nnservd-faulty: $(FAULT_OBJECTS) $(BUILD)/libnnservd.a
	@echo "LINK $@"
	@$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(FAULT_WRAPS:%=-Wl,--wrap=%) \
	    $(SERVER_LIBS) $(ENGINE_LIBS)

test-python test-tflite: $(FAULT_PROGRAMS)
