#include "formats/protobuf.h"
#include "support/unit.h"

static nns_region region;
static nns_error err;

#define OPEN(bytes) open_bytes(bytes, sizeof(bytes) - 1)

static nns_proto open_bytes(const char *bytes, size_t size)
{
    nns_region_free(&region);
    err = (nns_error){0};
    return nns_proto_open((const uint8_t *)bytes, size, &region, &err);
}

START_TEST(reads_numbers_packed_or_not)
{
    nns_proto message = OPEN("\x08\x96\x01"
                             "\x0a\x0b\x02\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
                             "\x15\0\0\xc0\x3f"
                             "\x12\x04\0\0\0\xc0"
                             "\x19\0\0\0\0\0\0\xd0\x3f");
    nns_integer_list integers = {0};
    nns_real_list reals = {0};
    while (nns_proto_next(&message)) {
        if (message.field == 1)
            nns_proto_integers(&message, &integers);
        else if (message.field == 2)
            nns_proto_floats(&message, &reals);
        else
            nns_proto_doubles(&message, &reals);
    }
    ASSERT_OK(err.status);
    ck_assert_uint_eq(integers.count, 3);
    ck_assert(integers.items[0] == 150 && integers.items[1] == 2 && integers.items[2] == -1);
    ck_assert_uint_eq(reals.count, 3);
    ck_assert(reals.items[0] == 1.5 && reals.items[1] == -2 && reals.items[2] == 0.25);
}
END_TEST

START_TEST(an_inner_message_ends_at_its_length)
{
    nns_proto outer = OPEN("\x0a\x04\x12\x02hi\x18\x07");
    ck_assert(nns_proto_next(&outer));
    nns_proto inner = nns_proto_message(&outer);
    ck_assert(nns_proto_next(&inner));
    ck_assert_str_eq(nns_proto_name(&inner), "hi");
    ck_assert(!nns_proto_next(&inner));
    ck_assert(nns_proto_next(&outer));
    ck_assert_int_eq(nns_proto_integer(&outer), 7);
    ASSERT_OK(err.status);
}
END_TEST

static nns_status read_as_integers(nns_proto message)
{
    nns_integer_list integers = {0};
    while (nns_proto_next(&message))
        nns_proto_integers(&message, &integers);
    return err.status;
}

START_TEST(a_failure_gives_its_place_and_cause)
{
    ASSERT_FAILS(read_as_integers(OPEN("\x08\x01\x00\x00")), NNS_BAD_MODEL, "2 has no valid tag");
    ASSERT_FAILS(read_as_integers(OPEN("\x08\x80")), NNS_BAD_MODEL, "0 holds no valid number");
    ASSERT_FAILS(read_as_integers(OPEN("\x0b\x0c")), NNS_BAD_MODEL, "holds no valid number");
    ASSERT_FAILS(read_as_integers(OPEN("\x0a\x02\x01")), NNS_BAD_MODEL, "longer than what is left");
    ASSERT_FAILS(read_as_integers(OPEN("\x0a\x01\x80\x01")), NNS_BAD_MODEL, "ends inside a number");
    ASSERT_FAILS(read_as_integers(OPEN("\x0d\0\0\0\0\x00")), NNS_BAD_MODEL, "wrong wire type");
}
END_TEST

Suite *test_suite(void)
{
    return suite_of("protobuf", (const TTest *[]){reads_numbers_packed_or_not,
                                                  an_inner_message_ends_at_its_length,
                                                  a_failure_gives_its_place_and_cause, NULL});
}
