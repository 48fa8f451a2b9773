#include "sim/agenda.h"

#include "base/random.h"
#include <criterion/criterion.h>

Test(agenda, alarms_ring_by_time_and_then_in_the_order_set) {
    cue_heap_t heap = {0};
    cue_agenda_t agenda = {0};
    cue_random_t random = {1};
    cue_alarm_t alarms[40];
    int set_at_turn[CUE_LENGTH(alarms)] = {0};
    for (size_t i = 0; i < CUE_LENGTH(alarms); i++)
        cue_agenda_enrol(&agenda, &heap, &alarms[i], NULL);
    for (int turn = 1; turn < 5000; turn++) {
        size_t chosen = cue_random_below(&random, CUE_LENGTH(alarms));
        set_at_turn[chosen] = cue_random_below(&random, 3) > 0 ? turn : 0;
        if (set_at_turn[chosen] > 0)
            cue_agenda_set(&agenda, &alarms[chosen], cue_random_below(&random, 10));
        else
            cue_agenda_clear(&agenda, &alarms[chosen]);

        const cue_alarm_t *first = NULL;
        uint64_t least = UINT64_MAX;
        for (size_t i = 0; i < CUE_LENGTH(alarms); i++) {
            uint64_t rank = alarms[i].at_us * 10000 + (uint64_t)set_at_turn[i];
            if (set_at_turn[i] == 0 || rank > least) continue;
            least = rank;
            first = &alarms[i];
        }
        cr_assert_eq(cue_agenda_first(&agenda), first);
    }
    cue_heap_clear(&heap);
}
