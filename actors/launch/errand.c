#include "launch/errand.h"

#include "config/words.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

void cue_errand_say(cue_heap_t *heap, cue_errand_t *errand, const char *const *words,
                    size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] != NULL) CUE_PUSH(heap, &errand->words, words[i]);
}

void cue_errand_say_each(cue_heap_t *heap, cue_errand_t *errand, const char *text) {
    cue_text_list_t words;
    cue_words_split(text, heap, &words);
    cue_errand_say(heap, errand, words.items, words.count);
}

const char *cue_option(cue_heap_t *heap, const char *name, const char *value) {
    return value != NULL ? cue_format(heap, "--%s=%s", name, value) : NULL;
}

cue_errand_t cue_errand_of_script(cue_heap_t *heap, const char *script) {
    cue_errand_t errand = {0};
    CUE_SAY(heap, &errand, "/bin/sh", "-c", script, "stagecue");
    return errand;
}

/* All of it is written at once, so that a slow reader holds nobody up. Returns 0 or an errno. */
static int give_input(int line, const cue_errand_t *errand) {
    size_t size = errand->input != NULL ? strlen(errand->input) : 0;
    ssize_t sent = size > 0 ? send(line, errand->input, size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    if (sent < 0) return errno;
    if (!errand->tethered) shutdown(line, SHUT_WR);
    return (size_t)sent == size ? 0 : E2BIG;
}

int cue_errand_start(cue_heap_t *heap, cue_errand_t errand, int held, cue_child_t *child,
                     cue_error_t *error) {
    CUE_PUSH(heap, &errand.words, NULL);
    int far_end = -1, number = cue_child_open(child, &far_end);
    if (number == 0) {
        if (!errand.relayed && (child->output = memfd_create("stdout", MFD_CLOEXEC)) < 0)
            number = errno;
        if (number == 0) number = give_input(child->line, &errand);
        const int files[CUE_CHILD_FILES] = {
            far_end, errand.relayed ? STDERR_FILENO : child->output, child->early_errors, held, -1,
            -1};
        if (number == 0)
            number = cue_child_spawn(child, errand.words.items[0], (char **)errand.words.items,
                                     environ, files, true);
        close(far_end);
    }
    if (number == 0) return 0;
    cue_child_let_go(child);
    return cue_error_set(error, CUE_ESYSTEM, "cannot run %s: %s", errand.words.items[0],
                         strerror(number));
}

const char *cue_errand_output(cue_heap_t *heap, const cue_child_t *child) {
    size_t size = (size_t)CUE_MAX(lseek(child->output, 0, SEEK_END), 0);
    char *text = cue_alloc(heap, size + 1);
    return pread(child->output, text, size, 0) > 0 ? text : "";
}
