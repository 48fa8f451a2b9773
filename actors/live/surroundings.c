#include "live/surroundings.h"

#include "base/vector.h"
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_BYTES = 16 << 10 };

static const char *variable(void *context, const char *name) {
    (void)context;
    return getenv(name);
}

/* Does not ask for the size, since a pipe has none. */
static int read_to_end(int file, size_t limit, cue_heap_t *heap, cue_buffer_t *buffer) {
    while (buffer->count <= limit) {
        if (!CUE_TRY_RESERVE(heap, buffer, READ_BYTES)) return ENOMEM;
        ssize_t got = read(file, buffer->items + buffer->count, READ_BYTES);
        if (got == 0) return 0;
        if (got > 0)
            buffer->count += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

static int read_file(void *context, const char *path, size_t limit, cue_heap_t *heap,
                     cue_bytes_t *contents) {
    (void)context;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return errno;
    cue_buffer_t buffer = {0};
    int number = read_to_end(file, limit, heap, &buffer);
    close(file);
    if (number != 0) CUE_VECTOR_FREE(&buffer);
    *contents = cue_buffer_bytes(&buffer);
    return number;
}

/* The processors that this process may run on, which taskset or a batch system may have limited. */
static int usable_cpus(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

cue_surroundings_t cue_live_surroundings(void) {
    return (cue_surroundings_t){
        .cpus = usable_cpus(), .variable = variable, .read_file = read_file};
}
