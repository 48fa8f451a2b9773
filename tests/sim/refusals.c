#include "refusals.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

static _Atomic refusal_t refused;
static atomic_long calls_to_go;
static atomic_bool is_lasting;

void refuse(refusal_t calls, long nth, bool lasting) {
    calls_to_go = nth;
    is_lasting = lasting;
    refused = calls;
}

bool relent(void) {
    refused = REFUSE_NOTHING;
    return calls_to_go <= 0;
}

static bool fails(refusal_t calls) {
    if (calls != refused) return false;
    long to_go = --calls_to_go;
    if (to_go > 0 || (to_go < 0 && !is_lasting)) return false;
    errno = calls == REFUSE_MEMORY ? ENOMEM : EIO;
    return true;
}

#define WRAP(calls, type, name, failure, parameters, arguments)                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters { return fails(calls) ? (failure) : __real_##name arguments; }
#define MEMORY(name, ...) WRAP(REFUSE_MEMORY, void *, name, NULL, __VA_ARGS__)
#define FILES(type, name, ...) WRAP(REFUSE_FILES, type, name, -1, __VA_ARGS__)

/* clang-format off */
MEMORY(malloc, (size_t size), (size))
MEMORY(calloc, (size_t count, size_t size), (count, size))
MEMORY(realloc, (void *memory, size_t size), (memory, size))
MEMORY(strdup, (const char *text), (text))
MEMORY(strndup, (const char *text, size_t size), (text, size))

FILES(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode))
FILES(ssize_t, pread, (int file, void *out, size_t size, off_t at), (file, out, size, at))
FILES(ssize_t, pwrite, (int file, const void *in, size_t size, off_t at), (file, in, size, at))
FILES(int, stat, (const char *path, struct stat *status), (path, status))
FILES(int, fstat, (int file, struct stat *status), (file, status))
FILES(int, mkdir, (const char *path, mode_t mode), (path, mode))
FILES(int, mkostemp, (char *pattern, int flags), (pattern, flags))
FILES(int, rename, (const char *from, const char *to), (from, to))
FILES(int, renameat2, (int in, const char *from, int out, const char *to, unsigned flags),
      (in, from, out, to, flags))
FILES(int, scandir, (const char *path, struct dirent ***entries, void *keep, void *order),
      (path, entries, keep, order))
WRAP(REFUSE_FILES, char *, mkdtemp, NULL, (char *pattern), (pattern))
WRAP(REFUSE_FILES, char *, getcwd, NULL, (char *out, size_t size), (out, size))
/* clang-format on */
