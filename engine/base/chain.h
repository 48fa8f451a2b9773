/* Doubly linked lists whose links live inside their items. Both start as all zeros. */
#pragma once

#include <stddef.h>

typedef struct cue_link {
    struct cue_link *previous, *next;
} cue_link_t;

typedef struct {
    cue_link_t *first, *last;
    size_t count;
} cue_chain_t;

static inline void *cue_owner_at(const void *member, size_t offset) {
    return member != NULL ? (char *)member - offset : NULL;
}

/* The item that has this as its member; NULL for NULL. */
#define CUE_OWNER(pointer, type, member) ((type *)cue_owner_at(pointer, offsetof(type, member)))

/* Points `item` at each item in turn. The body may unlink or free that one. */
#define CUE_EACH_LINKED(type, item, chain, member)                                                 \
    for (type *item = CUE_OWNER((chain)->first, type, member), *item##_next;                       \
         item != NULL && (item##_next = CUE_OWNER(item->member.next, type, member), 1);            \
         item = item##_next)

static inline void cue_chain_append(cue_chain_t *chain, cue_link_t *link) {
    *link = (cue_link_t){.previous = chain->last};
    *(chain->last != NULL ? &chain->last->next : &chain->first) = link;
    chain->last = link;
    chain->count++;
}

static inline void cue_chain_remove(cue_chain_t *chain, cue_link_t *link) {
    *(link->previous != NULL ? &link->previous->next : &chain->first) = link->next;
    *(link->next != NULL ? &link->next->previous : &chain->last) = link->previous;
    *link = (cue_link_t){0};
    chain->count--;
}
