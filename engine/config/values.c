#include "config/values.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_DECIMAL = 127 };

bool cue_parse_choice(cue_span_t text, const char *choices, int *place) {
    cue_span_t rest = cue_span_of(choices);
    for (int index = 0; rest.at < rest.end; index++) {
        if (cue_span_spells(cue_span_trim(text), cue_span_take_until(&rest, " "))) {
            *place = index;
            return true;
        }
        cue_span_take(&rest, " ");
    }
    return false;
}

bool cue_parse_flag(cue_span_t text, bool *flag) {
    int place;
    if (!cue_parse_choice(text, "false true", &place)) return false;
    *flag = place == 1;
    return true;
}

static bool take_digits(cue_span_t *rest, uint64_t *number) {
    cue_span_t digits = cue_span_take_while(rest, "0123456789");
    *number = 0;
    for (const char *digit = digits.at; digit < digits.end; digit++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *digit - '0', number))
            return false;
    return digits.at < digits.end;
}

static bool take_integer(cue_span_t *rest, int64_t *number) {
    bool negative = cue_span_take(rest, "-");
    if (!negative) cue_span_take(rest, "+");
    uint64_t magnitude;
    return take_digits(rest, &magnitude) &&
           !__builtin_mul_overflow(magnitude, negative ? -1 : 1, number);
}

bool cue_parse_unsigned(cue_span_t text, uint64_t *number) {
    text = cue_span_trim(text);
    return take_digits(&text, number) && text.at == text.end;
}

bool cue_parse_integer(cue_span_t text, int64_t *number) {
    text = cue_span_trim(text);
    return take_integer(&text, number) && text.at == text.end;
}

bool cue_parse_decimal(cue_span_t text, double *number) {
    text = cue_span_trim(text);
    size_t size = cue_span_size(text);
    if (size == 0 || size > LONGEST_DECIMAL) return false;
    char copy[LONGEST_DECIMAL + 1] = {0};
    memcpy(copy, text.at, size);
    if (strspn(copy, "0123456789+-.eE") != size) return false;

    /* The program that we are part of may have a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0) return false;
    char *end;
    *number = strtod_l(copy, &end, plain);
    freelocale(plain);
    return *end == '\0' && isfinite(*number);
}

int64_t cue_time_unit_us(cue_span_t suffix) {
    static const int64_t UNITS_US[] = {1,        1000,       1000000,    60000000,
                                       60000000, 3600000000, 86400000000};
    int place;
    return cue_parse_choice(suffix, "us ms s m min h d", &place) ? UNITS_US[place] : 0;
}

int64_t cue_size_unit_bytes(cue_span_t suffix) {
    int place;
    if (!cue_parse_choice(suffix, "b k kb m mb g gb t tb p pb", &place)) return 0;
    return INT64_C(1) << (10 * ((place + 1) / 2));
}

/* Splits a number from its suffix, which follows with no space. */
static bool split_quantity(cue_span_t text, const char *unit, int64_t *number, cue_span_t *suffix) {
    *suffix = cue_span_trim(text);
    if (!take_integer(suffix, number)) return false;
    if (suffix->at == suffix->end) *suffix = cue_span_of(unit);
    return cue_span_trim(*suffix).at == suffix->at;
}

bool cue_parse_time(cue_span_t text, const char *unit, int64_t *time_us) {
    int64_t number;
    cue_span_t suffix;
    if (unit == NULL) unit = cue_parse_integer(text, &number) && number == 0 ? "us" : "";
    if (!split_quantity(text, unit, &number, &suffix)) return false;
    int64_t unit_us = cue_time_unit_us(suffix);
    if (unit_us == 0) return false;
    int64_t most = CUE_LONGEST_TIME_US / unit_us;
    *time_us = CUE_MAX(-most, CUE_MIN(number, most)) * unit_us;
    return true;
}

bool cue_parse_size(cue_span_t text, const char *unit, int64_t *bytes) {
    int64_t number;
    cue_span_t suffix;
    if (!split_quantity(text, unit, &number, &suffix)) return false;
    int64_t unit_bytes = cue_size_unit_bytes(suffix);
    return unit_bytes != 0 && !__builtin_mul_overflow(number, unit_bytes, bytes);
}
