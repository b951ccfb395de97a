/* Reads a step's attributes, and says what was expected of one that does not fit. */
#include "formats/compose/choices.h"
#include "formats/compose/step.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define LARGEST_WHOLE_REAL 0x1p53

const nns_attribute *nns_step_attribute(const nns_step *s, const char *name)
{
    for (size_t i = 0; i < s->attributes.count; i++)
        if (strcmp(s->attributes.items[i].name, name) == 0)
            return &s->attributes.items[i];
    return NULL;
}

const nns_attribute *nns_step_require(nns_step *s, const char *name)
{
    const nns_attribute *found = nns_step_attribute(s, name);
    if (!found)
        NNS_STEP_FAIL(s, "the attribute '%s' is missing", name);
    return found;
}

static double number_at(const nns_attribute *numbers, size_t index)
{
    return numbers->kind == NNS_ATTRIBUTE_INTEGER ? (double)numbers->integers[index]
                                                  : numbers->reals[index];
}

static const nns_attribute *find_numbers(nns_step *s, const char *name, size_t most)
{
    const nns_attribute *found = nns_step_attribute(s, name);
    if (!found)
        return NULL;
    if (found->kind == NNS_ATTRIBUTE_STRING || found->kind == NNS_ATTRIBUTE_BOOL)
        NNS_STEP_FAIL(s, "attribute '%s': expected %s, but got %s", name,
                      most == 1 ? "a number" : "numbers",
                      found->kind == NNS_ATTRIBUTE_BOOL ? "true or false" : "text in quotes");
    else if (found->count > most || (most == 1 && !found->count))
        NNS_STEP_FAIL(s, "attribute '%s': expected %s%zu number%s, but got %zu", name,
                      most == 1 ? "" : "at most ", most, most == 1 ? "" : "s", found->count);
    return nns_builder_failed(s->b) ? NULL : found;
}

size_t nns_step_reals(nns_step *s, const char *name, double *reals, size_t most)
{
    const nns_attribute *found = find_numbers(s, name, most);
    for (size_t i = 0; found && i < found->count; i++)
        reals[i] = number_at(found, i);
    return found ? found->count : 0;
}

size_t nns_step_integers(nns_step *s, const char *name, int64_t *integers, size_t most)
{
    const nns_attribute *found = find_numbers(s, name, most);
    for (size_t i = 0; found && i < found->count; i++) {
        double number = number_at(found, i);
        if (found->kind == NNS_ATTRIBUTE_INTEGER) {
            integers[i] = found->integers[i];
        } else if (number == trunc(number) && fabs(number) <= LARGEST_WHOLE_REAL) {
            integers[i] = (int64_t)number;
        } else {
            NNS_STEP_FAIL(s, "attribute '%s': expected a whole number, but got %g", name, number);
            return 0;
        }
    }
    return found ? found->count : 0;
}

int64_t nns_step_integer(nns_step *s, const char *name, int64_t fallback, int64_t least,
                         int64_t most)
{
    int64_t integer;
    return nns_step_integers(s, name, &integer, 1)
               ? nns_builder_bounded(s->b, name, integer, least, most)
               : fallback;
}

double nns_step_real(nns_step *s, const char *name, double fallback)
{
    nns_step_reals(s, name, &fallback, 1);
    return fallback;
}

bool nns_step_flag(nns_step *s, const char *name, bool fallback)
{
    const nns_attribute *found = nns_step_attribute(s, name);
    if (!found)
        return fallback;
    if (!found->is_list && found->integers && (uint64_t)found->integers[0] <= 1)
        return found->integers[0];
    NNS_STEP_FAIL(s, "attribute '%s': expected true or false", name);
    return fallback;
}

int nns_step_choice(nns_step *s, const char *name, const char *const *choices, int fallback)
{
    const nns_attribute *found = nns_step_attribute(s, name);
    if (!found)
        return fallback;
    const char *given = found->strings && !found->is_list ? found->strings[0] : NULL;
    nns_choices known = {.nearest.mistaken = given ? given : ""};
    for (int i = 0; choices[i]; i++) {
        if (given && strcasecmp(given, choices[i]) == 0)
            return i;
        nns_choices_add(&known, choices[i]);
    }
    if (given)
        NNS_STEP_FAIL(s, "attribute '%s': expected one of %s, but got '%.100s'%s", name, known.list,
                      given, known.nearest.hint);
    else
        NNS_STEP_FAIL(s, "attribute '%s': expected one of %s, in quotes", name, known.list);
    return fallback;
}

int64_t nns_step_axis(nns_step *s, const nns_flow *x, int64_t fallback)
{
    int64_t axis = nns_step_integer(s, "axis", fallback, -NNS_MAX_RANK, NNS_MAX_RANK - 1);
    const nns_shape *shape = &x->info.shape;
    if (shape->rank < 0)
        return axis;
    if (axis >= -shape->rank && axis < shape->rank)
        return axis < 0 ? axis + shape->rank : axis;
    NNS_STEP_FAIL(s, "'%s' has shape %s, and so no axis %" PRId64, x->info.name,
                  nns_shape_format(shape).text, axis);
    return 0;
}
