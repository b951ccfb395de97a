/*
 * Reads protobuf in place, a field at a time:
 *
 *     for (nns_proto m = nns_proto_message(outer); nns_proto_next(&m);)
 *         if (m.field == NAME)
 *             name = nns_proto_name(&m);
 *
 * The first failure stays in `err`, whose status must start as NNS_OK. It ends every loop, and
 * reads give 0 or "" from then on, so a parser checks once, at its end.
 */
#ifndef NNS_FORMATS_PROTOBUF_H
#define NNS_FORMATS_PROTOBUF_H

#include "base/region.h"

#include <pb_decode.h>

typedef struct nns_proto {
    nns_region *region; /* for strings and lists */
    nns_error *err;
    const uint8_t *origin; /* what messages count bytes from */
    pb_istream_t rest;

    /* The current field. */
    uint32_t field;
    pb_wire_type_t wire_type;
    size_t offset;
    uint64_t bits;
    pb_istream_t payload;
} nns_proto;

typedef NNS_LIST(int64_t) nns_integer_list;
typedef NNS_LIST(double) nns_real_list;

nns_proto nns_proto_open(const uint8_t *bytes, size_t size, nns_region *region, nns_error *err);

/* Where the next field starts, in bytes from the origin. */
size_t nns_proto_place(const nns_proto *message);

/* Steps to the next field. False at the end of the message, and after any failure. */
bool nns_proto_next(nns_proto *message);

/* The current field's value. Each of these fails if the field has another wire type. */
nns_proto nns_proto_message(nns_proto *message);
int64_t nns_proto_integer(nns_proto *message);
const char *nns_proto_text(nns_proto *message);

/* As nns_proto_text, but fails on a zero byte, which could make two names look the same. */
const char *nns_proto_name(nns_proto *message);

/* The bytes of the current field, in place. */
const uint8_t *nns_proto_bytes(nns_proto *message, size_t *size);

/* Steps `bits` through the numbers of a repeated field. `taken` counts them, from 0. */
bool nns_proto_next_number(nns_proto *message, pb_wire_type_t wire_type, size_t taken);

/* These append the field's one value, or all of them if it is packed. */
void nns_proto_integers(nns_proto *message, nns_integer_list *list);
void nns_proto_floats(nns_proto *message, nns_real_list *list);
void nns_proto_doubles(nns_proto *message, nns_real_list *list);

#endif
