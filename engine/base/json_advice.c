/* Names what editors and habits put in JSON that it forbids. */
#include "base/integers.h"
#include "nnservd.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

/* jansson's position is just past the token that it could not take. */
const char *nns_json_advice(const char *text, size_t size, const json_error_t *syntax)
{
    if (!size)
        return "";
    size_t at = (size_t)nns_clamp(syntax->position - 1, 0, (int64_t)size - 1), before = at;
    while (before > 0 && isspace((unsigned char)text[before - 1]))
        before--;
    if (json_error_code(syntax) == json_error_invalid_utf8)
        return "; save it as UTF-8";
    if (json_error_code(syntax) == json_error_premature_end_of_input)
        return "; it is cut, or a bracket is not closed";
    if (text[at] == '/' || text[at] == '#')
        return "; JSON has no comments";
    if (strchr("]}", text[at]) && before > 0 && text[before - 1] == ',')
        return "; JSON allows no trailing comma";
    if (text[at] == '\'' || strstr(syntax->text, "“") || strstr(syntax->text, "”"))
        return "; JSON needs plain double quotes";
    return strstr(syntax->text, "\u00a0") ? "; that is a no-break space" : "";
}
