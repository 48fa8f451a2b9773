#include "base/heap.h"

#include <assert.h>
#include <malloc.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cue_heap_block {
    alignas(max_align_t) cue_heap_block_t *next;
    cue_heap_block_t **link; /* what points at this block */
};

static const size_t LARGEST = PTRDIFF_MAX - sizeof(cue_heap_block_t);

bool cue_guard(cue_heap_t *heap, void (*work)(void *context), void *context) {
    jmp_buf escape;
    jmp_buf *const outer = heap->escape;
    heap->escape = &escape;
    if (setjmp(escape) != 0) {
        heap->escape = outer;
        return false;
    }
    work(context);
    heap->escape = outer;
    return true;
}

void cue_heap_exhausted(cue_heap_t *heap) {
    assert(heap->escape != NULL);
    longjmp(*heap->escape, 1);
}

void cue_heap_clear(cue_heap_t *heap) {
    for (cue_heap_block_t *block = heap->blocks, *next; block != NULL; block = next) {
        next = block->next;
        free(block);
    }
    heap->blocks = NULL;
}

size_t cue_heap_bytes(const cue_heap_t *heap) {
    size_t bytes = 0;
    for (cue_heap_block_t *block = heap->blocks; block != NULL; block = block->next)
        bytes += malloc_usable_size(block);
    return bytes;
}

/* Points the block's neighbours at it, and returns its memory. */
static void *settle(cue_heap_block_t *block) {
    *block->link = block;
    if (block->next != NULL) block->next->link = &block->next;
    return block + 1;
}

static void *adopt(cue_heap_t *heap, cue_heap_block_t *block) {
    if (block == NULL) return NULL;
    *block = (cue_heap_block_t){.next = heap->blocks, .link = &heap->blocks};
    return settle(block);
}

void *cue_try_resize(cue_heap_t *heap, void *memory, size_t size) {
    if (size > LARGEST) return NULL;
    if (memory == NULL) return adopt(heap, malloc(sizeof(cue_heap_block_t) + size));
    cue_heap_block_t *block = realloc((cue_heap_block_t *)memory - 1, sizeof *block + size);
    return block != NULL ? settle(block) : NULL;
}

void *cue_try_alloc(cue_heap_t *heap, size_t size) {
    /* Not calloc, which in glibc bypasses the per-thread cache. */
    void *memory = cue_try_resize(heap, NULL, size);
    return memory != NULL ? memset(memory, 0, size) : NULL;
}

void *cue_alloc(cue_heap_t *heap, size_t size) {
    void *memory = cue_try_alloc(heap, size);
    if (memory == NULL) cue_heap_exhausted(heap);
    return memory;
}

void cue_free(const void *memory) {
    if (memory == NULL) return;
    cue_heap_block_t *block = (cue_heap_block_t *)memory - 1;
    *block->link = block->next;
    if (block->next != NULL) block->next->link = block->link;
    free(block);
}

void *cue_copy(cue_heap_t *heap, const void *memory, size_t size) {
    void *copy = cue_try_resize(heap, NULL, size);
    if (copy == NULL) cue_heap_exhausted(heap);
    return size > 0 ? memcpy(copy, memory, size) : copy;
}

char *cue_copy_text(cue_heap_t *heap, const char *text) {
    if (text == NULL) text = "";
    return cue_copy(heap, text, strlen(text) + 1);
}

char *cue_vformat(cue_heap_t *heap, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *text = cue_alloc(heap, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *cue_format(cue_heap_t *heap, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = cue_vformat(heap, format, arguments);
    va_end(arguments);
    return text;
}
