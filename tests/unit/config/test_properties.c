#include "world.h"

#include "base/vector.h"
#include "config/properties.h"

WORLD_SUITE(properties);

static int parse(cue_bytes_t text, cue_property_list_t *pairs) {
    return cue_properties_parse(text, "s.conf", &world.heap, pairs, &world.error);
}

/* The pairs of a file, as "[KEY][VALUE]" for each. */
static const char *pairs_of(const char *text) {
    cue_property_list_t pairs;
    cr_assert_eq(parse(cue_bytes(text, strlen(text)), &pairs), 0, "%s", world.error.message);
    const char *shown = "";
    CUE_EACH(pair, &pairs)
        shown = cue_format(&world.heap, "%s[%s][%s]", shown, pair->key, pair->value);
    return shown;
}

static const char *refusal(cue_bytes_t text) {
    cue_property_list_t pairs;
    cr_assert_eq(parse(text, &pairs), CUE_EINPUT);
    return world.error.message;
}
#define REFUSAL(literal) refusal(cue_bytes(literal, sizeof(literal) - 1))

Test(properties, a_key_ends_at_a_space_an_equals_sign_or_a_colon) {
    cr_assert_str_eq(pairs_of("a   1 2 \nb=-Dx=y\n  c : tcp://h:1\nd\n\te\t==\n"),
                     "[a][1 2][b][-Dx=y][c][tcp://h:1][d][][e][=]");
}

Test(properties, only_a_whole_line_is_a_comment) {
    cr_assert_str_eq(pairs_of("# a 1\\\nb 2 # kept\n ! c 3\n\n"), "[b][2 # kept]");
    cr_assert_str_eq(pairs_of(""), "");
}

Test(properties, an_odd_backslash_continues_a_line) {
    cr_assert_str_eq(pairs_of("a 1,\\\r\n   2\nb x\\\\\nc 3\\"), "[a][1,2][b][x\\][c][3]");
}

Test(properties, escapes_are_javas) {
    cr_assert_str_eq(pairs_of("a\\ b\\=c x\\ty\\q\\u00e9\\uD83D\\uDE00"),
                     "[a b=c][x\tyq\xC3\xA9\xF0\x9F\x98\x80]");
    HAS(REFUSAL("a 1\nb C:\\users"), "s.conf:2: \\u must be followed");
    HAS(REFUSAL("a \\uD83D"), "s.conf:1: ");
    HAS(REFUSAL("a \\u0000"), "s.conf:1: ");
}

Test(properties, line_ends_and_a_byte_order_mark_change_nothing) {
    cr_assert_str_eq(pairs_of("\xEF\xBB\xBFx 1\r\ny 2\rz 3"), "[x][1][y][2][z][3]");
}

Test(properties, utf16_and_an_oversized_file_are_refused) {
    HAS(REFUSAL("\xFF\xFEx\0"), "s.conf is in UTF-16");
    HAS(REFUSAL("x\0 \0"), "s.conf has zero bytes");
    size_t size = CUE_PROPERTIES_MAX_BYTES + 1;
    HAS(refusal(cue_bytes(cue_alloc(&world.heap, size), size)), "limit of 1 MiB");
}
