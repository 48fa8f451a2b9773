#include "base/frame.h"
#include <criterion/criterion.h>
#include <msgpack.h>

static cue_heap_t heap;
static cue_arena_t arena = {.heap = &heap};
static cue_buffer_t frame;

static void pack_a_set(void) {
    const cue_place_t places[] = {{"alpha", 7}, {"", 0}};
    CUE_PACK(&heap, &frame, set_submit, .set = UINT64_MAX, .stage = 300, .pool = "etl",
             .is_map = true, .partitions = {(uint32_t[]){0, 127, 128, 70000}, 4},
             .preferences = {&(cue_preference_t){3, {places, 2}}, 1}, .plan = cue_bytes("a\0b", 3));
}

static void clear(void) { cue_heap_clear(&heap); }

TestSuite(codec, .init = pack_a_set, .fini = clear);

static const char *fault_of(cue_bytes_t bytes) {
    cue_cursor_t cursor = cue_cursor(bytes, &arena);
    cue_unpack_event(&cursor, &(cue_event_t){0});
    return cursor.fault;
}

Test(codec, an_event_comes_back_as_it_was_sent) {
    cue_cursor_t cursor = cue_cursor(cue_buffer_bytes(&frame), &arena);
    cue_event_t event;
    cr_assert(cue_unpack_event(&cursor, &event));
    const cue_ev_set_submit_t *set = &event.set_submit;
    cr_assert_eq(event.type, CUE_EV_SET_SUBMIT);
    cr_assert_eq(event.encoded.size, frame.count);
    cr_assert(set->set == UINT64_MAX && set->stage == 300 && set->is_map && !set->commits);
    cr_assert_str_eq(set->pool, "etl");
    cr_assert_str_eq(set->name, "");
    cr_assert_eq(set->partitions.items[3], 70000);
    cr_assert_str_eq(set->preferences.items[0].places.items[0].host, "alpha");
    cr_assert_arr_eq(set->plan.data, "a\0b", 3);
}

Test(codec, any_msgpack_reader_can_read_a_frame) {
    msgpack_unpacked value;
    msgpack_unpacked_init(&value);
    size_t offset = 0;
    const char *bytes = (const char *)frame.items;
    cr_assert_eq(msgpack_unpack_next(&value, bytes, frame.count, &offset), MSGPACK_UNPACK_SUCCESS);
    cr_assert_eq(value.data.via.u64, CUE_EV_SET_SUBMIT);
    cr_assert_eq(msgpack_unpack_next(&value, bytes, frame.count, &offset), MSGPACK_UNPACK_SUCCESS);
    cr_assert_eq(value.data.via.array.ptr[1].via.u64, 300);
    cr_assert_eq(offset, frame.count);
    msgpack_unpacked_destroy(&value);
}

Test(codec, every_prefix_is_refused) {
    for (size_t size = 0; size < frame.count; size++)
        cr_assert_not_null(fault_of(cue_bytes(frame.items, size)), "%zu bytes", size);
}

Test(codec, a_declared_count_reserves_no_memory) {
    const uint8_t huge[] = {CUE_EV_OFFER, 0x92, 0xc3, 0xdd, 0xff, 0xff, 0xff, 0xff};
    size_t before = cue_heap_bytes(&heap);
    cr_assert_str_eq(fault_of(cue_bytes(huge, sizeof huge)),
                     "a list is longer than the bytes that remain");
    cr_assert_eq(cue_heap_bytes(&heap), before);
}

Test(codec, a_choice_out_of_range_is_refused) {
    const uint8_t release[] = {CUE_EV_BLOCKS_RELEASE, 0x92, CUE_BLOCK_RESULT + 1, 0};
    cr_assert_str_eq(fault_of(cue_bytes(release, sizeof release)), "a number is out of range");
}
