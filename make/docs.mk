# The pages that are written from the code.

.PHONY: docs test-docs

$(BUILD)/operator_table: $(BUILD)/tests/onnx/operator_table.o $(BUILD)/libnnservd.a
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(ENGINE_LIBS)

docs: $(BUILD)/operator_table
	$< > docs/onnx-operators.md

test-unit: test-docs

test-docs: $(BUILD)/operator_table
	@$(EMULATOR) $< | diff docs/onnx-operators.md - || { echo "That page is out of date: run make docs"; false; }
