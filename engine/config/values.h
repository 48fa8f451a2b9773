/* Spark's syntax for values. Each parser ignores white space at both ends and letter case, and
 * returns false for text that is not of its kind or does not fit. */
#pragma once

#include "config/text.h"

/* A hundred years. Longer times are cut to this, so that adding one to a clock cannot overflow. */
#define CUE_LONGEST_TIME_US (INT64_C(36500) * 86400 * 1000000)

bool cue_parse_flag(cue_span_t text, bool *flag);
bool cue_parse_unsigned(cue_span_t text, uint64_t *number);
bool cue_parse_integer(cue_span_t text, int64_t *number);
bool cue_parse_decimal(cue_span_t text, double *number);
/* `choices` is words with spaces between them. */
bool cue_parse_choice(cue_span_t text, const char *choices, int *place);

/* `unit` is the suffix that a bare number stands for. With NULL, the only bare time is 0. */
bool cue_parse_time(cue_span_t text, const char *unit, int64_t *time_us);
bool cue_parse_size(cue_span_t text, const char *unit, int64_t *bytes);

/* The microseconds or bytes that a suffix stands for, or 0. */
int64_t cue_time_unit_us(cue_span_t suffix);
int64_t cue_size_unit_bytes(cue_span_t suffix);
