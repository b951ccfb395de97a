# The recipes in examples/. Each fetches its model into $(BUILD)/examples, and asks it a question.

RECIPES = $(patsubst examples/%/run,example-%,$(wildcard examples/*/run))

.PHONY: $(RECIPES)
example-photo: RECIPE_ARGUMENTS = "$$IMAGE"
example-text-line: RECIPE_ARGUMENTS = "$$OCR_MODEL" "$$IMAGE" "$$DICTIONARY"
$(RECIPES): example-%: $(BUILD)/nnservd
	@BUILD=$(BUILD) examples/$*/run $(RECIPE_ARGUMENTS)
