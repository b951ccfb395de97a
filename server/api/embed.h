/* Has the assembler take in files, whose paths start at server/. make/page.mk lists them too. */
#ifndef SERVER_API_EMBED_H
#define SERVER_API_EMBED_H

#define FILE_BYTES(path) ".incbin \"server/" path "\"\n"

/* Defines `symbol` as the string that `files` make. */
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files                       \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): a declarator */

#endif
