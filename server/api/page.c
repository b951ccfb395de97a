/* The web page. The assembler takes in the files of server/page, which are sent as one document. */
#include "api/call.h"
#include "api/embed.h"

#include <inttypes.h>
#include <stdio.h>

#define PAGE_FILE(name) FILE_BYTES("page/" name)

/* clang-format off */
EMBED(page_markup, PAGE_FILE("page.html"));
EMBED(page_styles, PAGE_FILE("base.css") PAGE_FILE("views.css"));
/* The scripts share one scope, and main.js starts them. */
EMBED(page_scripts,
      PAGE_FILE("dom.js") PAGE_FILE("format.js") PAGE_FILE("server.js") PAGE_FILE("key.js")
      PAGE_FILE("traffic.js") PAGE_FILE("list.js") PAGE_FILE("chart.js") PAGE_FILE("layers.js")
      PAGE_FILE("shapes.js") PAGE_FILE("model.js") PAGE_FILE("inspector.js") PAGE_FILE("models.js")
      PAGE_FILE("summary.js") PAGE_FILE("roofline.js") PAGE_FILE("profile.js")
      PAGE_FILE("live.js") PAGE_FILE("request.js") PAGE_FILE("ranges.js") PAGE_FILE("trial.js")
      PAGE_FILE("photo.js") PAGE_FILE("main.js"));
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
