/* Numbers are big-endian, with their bits changed so that bytewise order is numeric order. */
#include "data/records.h"

cue_bytes_t cue_int(cue_number_t *room, int64_t number) {
    cue_store_u64(room->bytes, (uint64_t)number ^ CUE_SIGN);
    return cue_bytes(room->bytes, sizeof room->bytes);
}

int64_t cue_to_int(cue_bytes_t bytes) {
    return bytes.size == sizeof(cue_number_t) ? (int64_t)(cue_load_u64(bytes.data) ^ CUE_SIGN) : 0;
}

cue_bytes_t cue_double(cue_number_t *room, double number) {
    /* Equal numbers must be equal keys, so -0 becomes 0 and all NaNs one, which sorts last. */
    uint64_t bits = 0;
    if (number != 0) memcpy(&bits, &number, sizeof bits);
    if (__builtin_isnan(number)) bits = UINT64_C(0x7ff8) << 48;
    cue_store_u64(room->bytes, (bits & CUE_SIGN) != 0 ? ~bits : bits ^ CUE_SIGN);
    return cue_bytes(room->bytes, sizeof room->bytes);
}

double cue_to_double(cue_bytes_t bytes) {
    if (bytes.size != sizeof(cue_number_t)) return 0;
    uint64_t bits = cue_load_u64(bytes.data);
    bits = (bits & CUE_SIGN) != 0 ? bits ^ CUE_SIGN : ~bits;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static int refuse_sum(cue_task_t *task, const char *sum, const cue_total_t *total,
                      cue_bytes_t value) {
    return cue_fail_for_good(task, "%s adds numbers of 8 bytes, and was given a value of %zu", sum,
                             total->size != sizeof(cue_number_t) ? total->size : value.size);
}

int cue_sum_int(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    if (cue_try_add_int(total->data, total->size, value)) return 0;
    return refuse_sum(task, CUE_SUM_INT, total, value);
}

int cue_sum_double(cue_task_t *task, cue_total_t *total, cue_bytes_t value) {
    if (total->size != sizeof(cue_number_t) || value.size != sizeof(cue_number_t))
        return refuse_sum(task, CUE_SUM_DOUBLE, total, value);
    cue_double(total->data,
               cue_to_double(cue_bytes(total->data, total->size)) + cue_to_double(value));
    return 0;
}
