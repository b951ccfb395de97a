#include "formats/protobuf.h"

#include <string.h>

static bool fail(nns_proto *message, const char *cause)
{
    if (message->err->status == NNS_OK)
        nns_fail(message->err, NNS_BAD_MODEL,
                 "the file is cut or corrupt: the field at byte %zu %s", message->offset, cause);
    return false;
}

/* A stream over a buffer keeps its place in `state`. */
static const uint8_t *position(const pb_istream_t *stream)
{
    return stream->state;
}

static bool decode_number(pb_istream_t *stream, pb_wire_type_t wire_type, uint64_t *bits)
{
    uint32_t narrow = 0;
    switch (wire_type) {
    case PB_WT_VARINT:
        return pb_decode_varint(stream, bits);
    case PB_WT_64BIT:
        return pb_decode_fixed64(stream, bits);
    case PB_WT_32BIT: {
        bool decoded = pb_decode_fixed32(stream, &narrow);
        *bits = narrow;
        return decoded;
    }
    default:
        return false;
    }
}

nns_proto nns_proto_open(const uint8_t *bytes, size_t size, nns_region *region, nns_error *err)
{
    return (nns_proto){region, err, bytes, .rest = pb_istream_from_buffer(bytes, size)};
}

size_t nns_proto_place(const nns_proto *message)
{
    return (size_t)(position(&message->rest) - message->origin);
}

bool nns_proto_next(nns_proto *message)
{
    pb_istream_t *rest = &message->rest;
    if (message->err->status != NNS_OK || rest->bytes_left == 0)
        return false;
    message->offset = nns_proto_place(message);
    bool at_end;
    if (!pb_decode_tag(rest, &message->wire_type, &message->field, &at_end) || !message->field)
        return fail(message, "has no valid tag");
    if (message->wire_type != PB_WT_STRING)
        return decode_number(rest, message->wire_type, &message->bits) ||
               fail(message, "holds no valid number");
    if (!pb_make_string_substream(rest, &message->payload))
        return fail(message, "is longer than what is left");
    pb_istream_t skipped = message->payload;
    return pb_close_string_substream(rest, &skipped);
}

static bool expect(nns_proto *message, pb_wire_type_t wire_type)
{
    return message->wire_type == wire_type || fail(message, "has the wrong wire type");
}

nns_proto nns_proto_message(nns_proto *message)
{
    nns_proto inner = *message;
    inner.rest = expect(message, PB_WT_STRING) ? message->payload : (pb_istream_t){0};
    return inner;
}

int64_t nns_proto_integer(nns_proto *message)
{
    return expect(message, PB_WT_VARINT) ? (int64_t)message->bits : 0;
}

const char *nns_proto_text(nns_proto *message)
{
    if (!expect(message, PB_WT_STRING))
        return "";
    size_t size = message->payload.bytes_left;
    char *text = nns_region_array(message->region, size + 1, 1, message->err);
    return text ? memcpy(text, position(&message->payload), size) : "";
}

const char *nns_proto_name(nns_proto *message)
{
    const char *name = nns_proto_text(message);
    if (strlen(name) != message->payload.bytes_left)
        fail(message, "has a zero byte in a name");
    return name;
}

const uint8_t *nns_proto_bytes(nns_proto *message, size_t *size)
{
    nns_proto inner = nns_proto_message(message);
    *size = inner.rest.bytes_left;
    return position(&inner.rest);
}

bool nns_proto_next_number(nns_proto *message, pb_wire_type_t wire_type, size_t taken)
{
    if (message->err->status != NNS_OK)
        return false;
    if (message->wire_type != PB_WT_STRING)
        return taken == 0 && expect(message, wire_type);
    return message->payload.bytes_left &&
           (decode_number(&message->payload, wire_type, &message->bits) ||
            fail(message, "ends inside a number"));
}

void nns_proto_integers(nns_proto *message, nns_integer_list *list)
{
    for (size_t i = 0; nns_proto_next_number(message, PB_WT_VARINT, i); i++)
        NNS_APPEND(message->region, list, message->err, (int64_t)message->bits);
}

void nns_proto_floats(nns_proto *message, nns_real_list *list)
{
    for (size_t i = 0; nns_proto_next_number(message, PB_WT_32BIT, i); i++) {
        union {
            uint32_t bits;
            float value;
        } number = {(uint32_t)message->bits};
        NNS_APPEND(message->region, list, message->err, number.value);
    }
}

void nns_proto_doubles(nns_proto *message, nns_real_list *list)
{
    for (size_t i = 0; nns_proto_next_number(message, PB_WT_64BIT, i); i++) {
        union {
            uint64_t bits;
            double value;
        } number = {message->bits};
        NNS_APPEND(message->region, list, message->err, number.value);
    }
}
