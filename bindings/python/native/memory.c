/* The memory of a worker: where its objects live, and how much they take.
 *
 * Python maps an arena for each megabyte of small objects, and unmaps it when it is empty. So every
 * task would fault its memory in again, and a table of any size has more pages than the processor
 * can keep track of. Here arenas are cut from huge pages, and some are kept for the next task. */
#include "native.h"

#include <malloc.h>
#include <sys/mman.h>

enum {
    ARENA_BYTES = 1 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    ORDINARY_ARENAS = 2, /* so that a worker of small tasks stays small */
    MOST_SPARE_ARENAS = 32,
    LEAST_MAPPED_BYTES = 32 << 20,
    USUAL_OBJECT_BYTES = 56 /* Python counts its small objects but does not weigh them */
};

static PyObjectArenaAllocator ordinary;
/* From Python 3.12, interpreters that share no lock may share this allocator. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *spares[MOST_SPARE_ARENAS];
static int spare_count, ordinary_count;

static char *map_huge_page(void) {
    const size_t size = 2 * (size_t)HUGE_PAGE_BYTES;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    const size_t before = -(uintptr_t)start % HUGE_PAGE_BYTES;
    char *page = start + before;
    if (before > 0) munmap(start, before);
    munmap(page + HUGE_PAGE_BYTES, HUGE_PAGE_BYTES - before);
    madvise(page, HUGE_PAGE_BYTES, MADV_HUGEPAGE); /* If refused, they are ordinary pages. */
    return page;
}

static void *next_arena(void *context) {
    if (spare_count > 0) return spares[--spare_count];
    if (ordinary_count < ORDINARY_ARENAS) {
        ordinary_count++;
        return ordinary.alloc(context, ARENA_BYTES);
    }
    char *page = map_huge_page();
    if (page != NULL) spares[spare_count++] = page + ARENA_BYTES;
    return page;
}

static void *take_arena(void *context, size_t size) {
    if (size != ARENA_BYTES) return ordinary.alloc(context, size);
    pthread_mutex_lock(&lock);
    void *arena = next_arena(context);
    pthread_mutex_unlock(&lock);
    return arena;
}

/* Python's own way is munmap, which suits both kinds. */
static void give_arena(void *context, void *arena, size_t size) {
    pthread_mutex_lock(&lock);
    const bool is_kept = size == ARENA_BYTES && spare_count < MOST_SPARE_ARENAS;
    if (is_kept) spares[spare_count++] = arena;
    pthread_mutex_unlock(&lock);
    if (!is_kept) ordinary.free(context, arena, size);
}

void cue_py_keep_memory(void) {
    /* The same for large objects. These are the limits that glibc may reach by itself. */
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * LEAST_MAPPED_BYTES);
    PyObject_GetArenaAllocator(&ordinary);
    PyObject_SetArenaAllocator(&(PyObjectArenaAllocator){ordinary.ctx, take_arena, give_arena});
}

/* Unlike the resident size this falls again after a spill. */
PyObject *cue_py_memory_in_use(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *counter = PySys_GetObject("getallocatedblocks");
    PyObject *number = counter != NULL ? PyObject_CallNoArgs(counter) : PyLong_FromLong(0);
    const size_t objects = number != NULL ? PyLong_AsSize_t(number) : 0;
    Py_XDECREF(number);
    if (PyErr_Occurred()) return NULL;
    const struct mallinfo2 heap = mallinfo2();
    return PyLong_FromSize_t(heap.uordblks + heap.hblkhd + objects * USUAL_OBJECT_BYTES);
}
