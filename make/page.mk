# The compiler's lists of dependencies leave out what the assembler reads.
$(BUILD)/server/api/page.o: $(wildcard server/page/*)
$(BUILD)/server/api/openapi.o: server/api/openapi.json
