#include "world.h"

#include "config/values.h"

WORLD_SUITE(values);

enum { REFUSED = -999 };

static int64_t time_us(const char *text) {
    int64_t value;
    return cue_parse_time(cue_span_of(text), "ms", &value) ? value : REFUSED;
}

static int64_t bytes(const char *text) {
    int64_t value;
    return cue_parse_size(cue_span_of(text), "k", &value) ? value : REFUSED;
}

Test(values, a_time_is_a_whole_number_and_perhaps_a_suffix) {
    cr_assert_eq(time_us("7"), 7000);
    cr_assert_eq(time_us(" 7US "), 7);
    cr_assert_eq(time_us("2m"), time_us("120s"));
    cr_assert_eq(time_us("1440min"), time_us("1d"));
    cr_assert_eq(time_us("9223372036854775807h"), CUE_LONGEST_TIME_US);
    const char *bad[] = {"", "s", "1.5s", "1 s", "1sec", "1s1ms", "9223372036854775808"};
    for (size_t i = 0; i < CUE_LENGTH(bad); i++)
        cr_expect_eq(time_us(bad[i]), REFUSED, "%s", bad[i]);
}

Test(values, a_size_counts_in_powers_of_1024) {
    cr_assert_eq(bytes("3"), 3072);
    cr_assert_eq(bytes("3b"), 3);
    cr_assert_eq(bytes("128MB"), 128 << 20);
    cr_assert_eq(bytes("1p"), INT64_C(1) << 50);
    const char *bad[] = {"1.5g", "1MiB", "1 m", "8192p"};
    for (size_t i = 0; i < CUE_LENGTH(bad); i++) cr_expect_eq(bytes(bad[i]), REFUSED, "%s", bad[i]);
}

Test(values, a_decimal_is_finite_and_has_a_point) {
    ACCEPTS("spark.speculation.quantile= 75e-2");
    cr_assert_eq(world.settings.speculation_quantile, 0.75);
    REFUSES("'0,75'", "spark.speculation.quantile=0,75");
    REFUSES("'NaN'", "spark.speculation.multiplier=NaN");
}

Test(values, references_are_replaced_and_unknown_ones_stay) {
    world.variables[0] = "USER=ann";
    ACCEPTS("spark.app.name=${env:USER} ${system:user.name} ${spark.a} ${none} ${ $",
            "spark.a=${spark.task.cpus}");
    cr_assert_str_eq(world.settings.app_name, "ann ann 1 ${none} ${ $");
}

Test(values, references_that_never_end_are_refused) {
    REFUSES("circular reference", "spark.a=${spark.b}", "spark.b=${spark.a}");
    const char *pairs[32] = {"k0=x"};
    for (int i = 1; i < 31; i++)
        pairs[i] = cue_format(&world.heap, "k%d=${k%d}${k%d}", i, i - 1, i - 1);
    cr_assert_eq(world_resolve(pairs), CUE_EUSAGE);
    HAS(world.error.message, "past the limit of 4 MiB");
}
