#include "report/findings.h"

#include "util/text.h"

json_t *finding_create(const char *kind, buffer *text, json_t *layers)
{
    json_t *sentence = text->status == NNS_OK ? json_of_text(buffer_text(text)) : NULL;
    buffer_free(text);
    return json_pack("{ss so so}", "kind", kind, "text", sentence, "layers", layers);
}

void findings_write_text(buffer *out, json_t *findings, const char *otherwise, size_t width)
{
    if (!findings)
        buffer_fail(out);
    buffer_puts(out, "\nFindings\n");
    size_t count = json_array_size(findings);
    for (size_t i = 0; i < count || i == 0; i++) {
        const json_t *sentence = json_object_get(json_array_get(findings, i), "text");
        buffer text = {0};
        buffer_puts(&text, count > 0 ? json_string_value(sentence) : otherwise);
        text_append_paragraph(out, "- ", &text, width);
    }
    json_decref(findings);
}
