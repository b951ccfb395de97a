# The compiler's lists of dependencies leave out what the assembler reads.
$(BUILD)/server/api/page.o: $(wildcard server/page/*)
