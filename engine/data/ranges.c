/* Bounds for a shuffle by range. Each task emits an even sample of its keys, each with the number
 * of keys that it stands for, and the driver cuts the whole at even weights. */
#include "base/random.h"
#include "data/driver.h"
#include "data/records.h"
#include "data/task.h"
#include <stdlib.h>

/* A range's size is then off by about a sixteenth. */
enum { SAMPLES_PER_RANGE = 256, MOST_SAMPLES = 1000 * 1000, FEWEST_PER_PARTITION = 16 };

typedef CUE_VECTOR(cue_buffer_t) reservoir_t;

static uint64_t samples_wanted(cue_bytes_t argument) {
    const cue_number_t *numbers = argument.data;
    if (argument.size != 2 * sizeof *numbers) return 0;
    int64_t ranges = cue_to_int(cue_bytes(&numbers[0], sizeof *numbers));
    int64_t partitions = cue_to_int(cue_bytes(&numbers[1], sizeof *numbers));
    if (ranges < 1 || partitions < 1) return 0;
    int64_t all = CUE_MIN(ranges, MOST_SAMPLES / SAMPLES_PER_RANGE) * SAMPLES_PER_RANGE;
    return (uint64_t)CUE_MAX(all / partitions, FEWEST_PER_PARTITION);
}

static bool keep(cue_heap_t *heap, reservoir_t *reservoir, size_t at, cue_bytes_t key) {
    if (at == reservoir->count) {
        if (!CUE_TRY_RESERVE(heap, reservoir, 1)) return false;
        reservoir->items[reservoir->count++] = (cue_buffer_t){0};
    }
    reservoir->items[at].count = 0;
    return cue_try_append(heap, &reservoir->items[at], key);
}

int cue_sample_keys(cue_task_t *task) {
    uint64_t wanted = samples_wanted(cue_task_argument(task)), seen = 0;
    if (wanted == 0) return cue_fail_for_good(task, CUE_SAMPLE_KEYS " needs two positive numbers");
    cue_random_t random = {task->partition};
    reservoir_t reservoir = {0};
    cue_record_t record;
    int code;
    for (; (code = cue_next(task, 0, &record)) == 1; seen++) {
        uint64_t at = seen < wanted ? seen : cue_random_below(&random, seen + 1);
        if (at < wanted && !keep(task->body->heap, &reservoir, at, record.key))
            return cue_body_no_memory(task->body);
    }
    for (size_t i = 0; i < reservoir.count && code == 0; i++) {
        cue_number_t weight;
        code = cue_emit(task, cue_buffer_bytes(&reservoir.items[i]),
                        cue_double(&weight, (double)seen / (double)reservoir.count));
    }
    return code;
}

/* Bytes settle ties, so that the bounds do not depend on the order that the samples came in. */
static int by_key(const void *first, const void *second, void *compare) {
    const cue_record_t *a = first, *b = second;
    int order = (*(cue_compare_fn **)compare)(a->key, b->key);
    if (order == 0) order = cue_compare_bytewise(a->key, b->key);
    return order != 0 ? order : cue_compare_bytewise(a->value, b->value);
}

int cue_range_bounds(cue_record_t *samples, size_t count, cue_compare_fn *compare, uint32_t ranges,
                     cue_heap_t *heap, cue_buffer_t *bounds, cue_error_t *error) {
    if (count == 0) return 0;
    if (compare == NULL) compare = cue_compare_bytewise;
    qsort_r(samples, count, sizeof *samples, by_key, (void *)&compare);
    double total = 0, passed = 0;
    for (size_t i = 0; i < count; i++) total += cue_to_double(samples[i].value);
    const cue_bytes_t *last = NULL;
    for (size_t i = 0, made = 0; i < count && made + 1 < ranges; i++) {
        passed += cue_to_double(samples[i].value);
        if (passed * ranges < total * (double)(made + 1)) continue;
        if (last != NULL && compare(samples[i].key, *last) <= 0) continue;
        if (!cue_try_encode(heap, bounds, samples[i].key, CUE_EMPTY))
            return cue_error_no_memory(error);
        last = &samples[i].key;
        made++;
    }
    return 0;
}
