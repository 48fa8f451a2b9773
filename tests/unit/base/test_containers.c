#include "base/chain.h"
#include "base/map.h"
#include "base/random.h"
#include "base/vector.h"
#include <criterion/criterion.h>

static cue_heap_t heap;
static void clear(void) { cue_heap_clear(&heap); }

TestSuite(containers, .fini = clear);

Test(containers, a_map_agrees_with_an_array) {
    enum { KEYS = 200 };
    static char values[KEYS];
    bool present[KEYS] = {0};
    cue_map_t map = {0};
    cue_random_t random = {1};
    for (int round = 0; round < 20000; round++) {
        uint64_t key = cue_random_below(&random, KEYS);
        void *found = present[key] ? &values[key] : NULL;
        if (cue_map_get(&map, key) != found) cr_assert_fail("round %d", round);
        present[key] = cue_random(&random) & 1;
        if (present[key])
            cue_map_put(&heap, &map, key, &values[key]);
        else if (cue_map_remove(&map, key) != found)
            cr_assert_fail("round %d", round);
    }
    size_t walked = 0;
    CUE_EACH_VALUE(char, value, &map) walked += present[value - values];
    cr_assert_eq(walked, map.count);
}

Test(containers, a_chain_may_lose_items_during_a_walk) {
    typedef struct {
        int number;
        cue_link_t link;
    } item_t;
    item_t items[] = {{1}, {2}, {3}};
    cue_chain_t chain = {0};
    for (size_t i = 0; i < CUE_LENGTH(items); i++) cue_chain_append(&chain, &items[i].link);
    CUE_EACH_LINKED(item_t, item, &chain, link) {
        if (item->number != 2) cue_chain_remove(&chain, &item->link);
    }
    cr_assert(chain.count == 1 && chain.first == &items[1].link && chain.last == chain.first);
}

static void ask_too_much(void *reached) {
    cue_alloc(&heap, 100);
    cue_alloc(&heap, SIZE_MAX);
    *(bool *)reached = true;
}

Test(containers, a_failed_allocation_abandons_the_guarded_work) {
    bool reached = false;
    cr_assert_not(cue_guard(&heap, ask_too_much, &reached));
    cr_assert_not(reached);
    cr_assert_geq(cue_heap_bytes(&heap), 100);
    cue_heap_clear(&heap);
    cr_assert_eq(cue_heap_bytes(&heap), 0);
}
