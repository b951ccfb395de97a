/* Lists, for a message, the names that would do in place of a mistaken one. */
#ifndef NNS_FORMATS_COMPOSE_CHOICES_H
#define NNS_FORMATS_COMPOSE_CHOICES_H

#include <nnservd.h>

#include <stdio.h>
#include <string.h>

/* Start with {.nearest.mistaken = name}. */
typedef struct nns_choices {
    nns_nearest nearest;
    char list[400];
} nns_choices;

static inline void nns_choices_add(nns_choices *choices, const char *name)
{
    nns_nearest_offer(&choices->nearest, name);
    size_t used = strlen(choices->list);
    snprintf(choices->list + used, sizeof choices->list - used, "%s%s", used ? ", " : "", name);
}

#endif
