/* A heap owns every block allocated from it, and is used by one thread at a time.
 *
 * A machine holds nothing but memory, so when an allocation fails it can simply be abandoned:
 * cue_alloc jumps back to the cue_guard that the work runs under, and the owner clears the heap.
 * That keeps out-of-memory checks out of the scheduling rules. Code that holds anything else, or
 * that users' functions call, checks the cue_try_ forms instead. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct cue_heap_block cue_heap_block_t;

/* Starts as all zeros, and must not move while it has blocks. */
typedef struct {
    cue_heap_block_t *blocks;
    jmp_buf *escape;
} cue_heap_t;

/* Runs the work. Returns false if it ran out of memory, which leaves it half done. */
bool cue_guard(cue_heap_t *heap, void (*work)(void *context), void *context);
/* Abandons the guarded work. */
_Noreturn void cue_heap_exhausted(cue_heap_t *heap);

/* Frees every block. */
void cue_heap_clear(cue_heap_t *heap);
/* Walks the blocks; for tests and benchmarks. */
size_t cue_heap_bytes(const cue_heap_t *heap);

/* New memory is zeroed, but not what a block grows by. A failed resize leaves the block alone. */
void *cue_try_alloc(cue_heap_t *heap, size_t size);
void *cue_try_resize(cue_heap_t *heap, void *memory, size_t size);
void *cue_alloc(cue_heap_t *heap, size_t size) __attribute__((returns_nonnull));
void cue_free(const void *memory);

#define CUE_NEW(heap, type) ((type *)cue_alloc(heap, sizeof(type)))
#define CUE_NEW_ARRAY(heap, type, count) ((type *)cue_alloc(heap, sizeof(type) * (count)))

void *cue_copy(cue_heap_t *heap, const void *memory, size_t size);
/* NULL is copied as "". */
char *cue_copy_text(cue_heap_t *heap, const char *text);
char *cue_format(cue_heap_t *heap, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *cue_vformat(cue_heap_t *heap, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#define CUE_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CUE_ORDER(a, b) (((a) > (b)) - ((a) < (b))) /* -1, 0 or 1, as qsort wants */
#define CUE_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CUE_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
