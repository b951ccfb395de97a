/* The keys file as people save it, and as they get it wrong. */
#include "access/keys.h"
#include "support/unit.h"
#include "util/buffer.h"

static role role_of(const key_set *keys, const char *key)
{
    return keys_role_of(keys, key, strlen(key));
}

static const char *const same_files[] = {
    "infer a#1\ninspect b/+=\nadmin c\n",
    "infer a#1\r\ninspect b/+=\r\nadmin c",
    "infer a#1\rinspect b/+=\radmin c\r",
    "\xEF\xBB\xBFinfer a#1\n\xEF\xBB\xBFinspect b/+=\nadmin c\n",
    "# für alle\n\n  Infer\ta#1  \n \t\nINSPECT   b/+= # Zoë\nadmin c\nadmin c\n#admin d",
};

static void assert_the_three_keys(const char *text)
{
    key_set keys;
    nns_error err;
    ASSERT_OK(keys_parse(&keys, text, strlen(text), &err));
    ck_assert_uint_eq(keys.count, 3);
    ck_assert_int_eq(role_of(&keys, "a#1"), ROLE_INFER);
    ck_assert_int_eq(role_of(&keys, "b/+="), ROLE_INSPECT);
    ck_assert_int_eq(role_of(&keys, "c"), ROLE_ADMIN);
    const char *const others[] = {"", "a", "A#1", "c\r", "cc", "d", "admin"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_int_eq(role_of(&keys, others[i]), ROLE_NONE);
    keys_free(&keys);
}

START_TEST(each_way_to_save_a_file_gives_the_same_keys)
{
    for (size_t i = 0; i < COUNT_OF(same_files); i++)
        assert_the_three_keys(same_files[i]);
}

static void assert_refused(const char *text, size_t size, const char *words)
{
    key_set keys;
    nns_error err;
    ck_assert_int_eq(keys_parse(&keys, text, size, &err), NNS_BAD_INPUT);
    ck_assert_msg(strstr(err.message, words) && !strstr(err.message, "SECRET"), "%s", err.message);
}

static const char *const bad_files[][2] = {
    {"", "got none"},
    {"# admin SECRET\n", "got none"},
    {"SECRET\n", "line 1: expected ROLE KEY"},
    {"\r\n\r\nSECRET admin\r\n", "line 3: expected ROLE KEY"},
    {"admin=SECRET", "another first word"},
    {"admin\n", "expected a key after the role"},
    {"admin #SECRET\n", "a # starts a comment"},
    {"admin SECRET SECRET\n", "more words"},
    {"admin \"SECRET\"\n", "without quotes"},
    {"admin SECRET\xC2\xA0\n", "no-break space"},
    {"admin SECRET\ninfer SECRET\n", "line 2: line 1 gives the same key another role"},
};

START_TEST(a_fault_is_named_and_the_key_is_not)
{
    for (size_t i = 0; i < COUNT_OF(bad_files); i++)
        assert_refused(bad_files[i][0], strlen(bad_files[i][0]), bad_files[i][1]);
}

START_TEST(both_sides_of_each_limit)
{
    buffer text = {0};
    for (int i = 1; i < KEYS_MAX_COUNT; i++)
        buffer_printf(&text, "infer SECRET%d\n", i);
    buffer_puts(&text, "admin ");
    buffer_repeat(&text, 'k', KEY_MAX_BYTES);

    key_set keys;
    nns_error err;
    ASSERT_OK(keys_parse(&keys, text.data, text.size, &err));
    ck_assert_int_eq(role_of(&keys, text.data + text.size - KEY_MAX_BYTES), ROLE_ADMIN);
    keys_free(&keys);

    buffer_puts(&text, "k");
    assert_refused(text.data, text.size, "at most 1024 bytes");
    text.size--;
    buffer_puts(&text, "\ninfer SECRET");
    assert_refused(text.data, text.size, "at most 4096 keys");
    assert_refused("a\0d\0", 4, "UTF-16");
    buffer_free(&text);
}

Suite *test_suite(void)
{
    const TTest *tests[] = {
        each_way_to_save_a_file_gives_the_same_keys,
        a_fault_is_named_and_the_key_is_not,
        both_sides_of_each_limit,
        NULL,
    };
    return suite_of("server keys", tests);
}
