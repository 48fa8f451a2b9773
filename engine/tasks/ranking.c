#include "tasks/ranking.h"

static cue_rank_t *at(const cue_ranking_t *ranking, size_t position) {
    return ranking->items[position - 1];
}

static void put(cue_ranking_t *ranking, size_t position, cue_rank_t *rank) {
    ranking->items[position - 1] = rank;
    rank->position = position;
}

/* Finds the item its position, starting from a hole at this one. */
static void sift(cue_ranking_t *ranking, size_t hole, cue_rank_t *rank) {
    for (; hole > 1 && cue_claim_precedes(&rank->claim, &at(ranking, hole / 2)->claim); hole /= 2)
        put(ranking, hole, at(ranking, hole / 2));
    for (size_t child; (child = 2 * hole) <= ranking->count; hole = child) {
        if (child < ranking->count &&
            cue_claim_precedes(&at(ranking, child + 1)->claim, &at(ranking, child)->claim))
            child++;
        if (!cue_claim_precedes(&at(ranking, child)->claim, &rank->claim)) break;
        put(ranking, hole, at(ranking, child));
    }
    put(ranking, hole, rank);
}

void cue_ranking_place(cue_heap_t *heap, cue_ranking_t *ranking, cue_rank_t *rank,
                       cue_claim_t claim) {
    if (rank->position == 0) {
        CUE_PUSH(heap, ranking, rank);
        rank->position = ranking->count;
    } else if (claim.tier == rank->claim.tier && claim.major == rank->claim.major) {
        return; /* The rest of a claim never changes. */
    }
    rank->claim = claim;
    sift(ranking, rank->position, rank);
}

void cue_ranking_remove(cue_ranking_t *ranking, cue_rank_t *rank) {
    if (rank->position == 0) return;
    cue_rank_t *last = CUE_POP(ranking);
    if (last != rank) sift(ranking, rank->position, last);
    rank->position = 0;
}
