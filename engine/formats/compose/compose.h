#ifndef NNS_FORMATS_COMPOSE_COMPOSE_H
#define NNS_FORMATS_COMPOSE_COMPOSE_H

#include "formats/formats.h"

/* As nns_format_import, of a net.json. */
nns_status nns_compose_import(nns_region *region, nns_files *files, nns_part_source *parts,
                              nns_import *import, nns_error *err);

#endif
