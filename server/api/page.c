/* The web page. The assembler takes in the files of server/page, which are sent as one document. */
#include "api/call.h"

#include <inttypes.h>
#include <stdio.h>

#define FILE_BYTES(name) ".incbin \"server/page/" name "\"\n"

/* Defines `symbol` as the string that `files` make. */
#define EMBED(symbol, files)                                                                       \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files                       \
            ".byte 0\n.popsection");                                                               \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): a declarator */

/* clang-format off */
EMBED(page_markup, FILE_BYTES("page.html"));
EMBED(page_styles, FILE_BYTES("base.css") FILE_BYTES("views.css"));
/* The scripts share one scope, and main.js starts them. */
EMBED(page_scripts,
      FILE_BYTES("dom.js") FILE_BYTES("format.js") FILE_BYTES("server.js") FILE_BYTES("key.js")
      FILE_BYTES("traffic.js") FILE_BYTES("list.js") FILE_BYTES("chart.js") FILE_BYTES("layers.js")
      FILE_BYTES("shapes.js") FILE_BYTES("model.js") FILE_BYTES("inspector.js") FILE_BYTES("models.js")
      FILE_BYTES("summary.js") FILE_BYTES("roofline.js") FILE_BYTES("profile.js")
      FILE_BYTES("live.js") FILE_BYTES("request.js") FILE_BYTES("ranges.js") FILE_BYTES("trial.js")
      FILE_BYTES("main.js"));
/* clang-format on */

/* Only the script and the style below may run, and they may reach only this server. With Trusted
 * Types and no policy, the browser refuses to parse any string as markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; connect-src 'self'; "        \
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "                 \
    "require-trusted-types-for 'script'; trusted-types 'none'"

void handle_page(const call *self)
{
    uint64_t bits[2];
    int failure = uv_random(NULL, NULL, bits, sizeof bits, 0, NULL);
    if (failure) {
        call_fail(self, HTTP_INTERNAL_ERROR, "no random bytes: %s", uv_strerror(failure));
        return;
    }
    char nonce[2 * sizeof bits + 1], policy[sizeof POLICY + 2 * sizeof nonce];
    snprintf(nonce, sizeof nonce, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    snprintf(policy, sizeof policy, POLICY, nonce, nonce);

    buffer *out = &self->request->reply;
    out->engine = NULL; /* the page must open when the budget is spent, too */
    buffer_printf(out, "%s<style nonce=\"%s\">\n%s</style>\n", page_markup, nonce, page_styles);
    buffer_printf(out, "<script type=\"module\" nonce=\"%s\">\n%s</script>\n", nonce, page_scripts);
    call_reply(self, "text/html; charset=utf-8", (http_header){"Content-Security-Policy", policy});
}
