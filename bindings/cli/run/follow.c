#include "run/follow.h"

#include "commands.h"
#include "interrupts.h"
#include "run/display.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const cue_followed_t *followed;
    cue_display_t display;
    bool has_cancelled;
    int write_error; /* an errno value */
} follower_t;

/* A signal cuts a write short, so a reader that has stalled cannot make Ctrl-C wait. */
static void print(follower_t *self, cue_bytes_t bytes) {
    if (bytes.size > 0 && isatty(STDOUT_FILENO)) cue_display_clear(&self->display);
    for (size_t done = 0; done < bytes.size && self->write_error == 0 && cue_interrupt() == 0;) {
        ssize_t size = write(STDOUT_FILENO, (const char *)bytes.data + done, bytes.size - done);
        if (size >= 0)
            done += (size_t)size;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, CUE_BULLETIN_MS);
        else if (errno != EINTR)
            self->write_error = errno;
    }
}

static void cancel_if_need_be(follower_t *self) {
    if (self->has_cancelled || (cue_interrupt() == 0 && self->write_error == 0)) return;
    self->has_cancelled = true;
    self->followed->cancel(self->followed->context, cue_interrupt() != 0
                                                        ? "interrupted"
                                                        : "what it prints cannot be written");
}

static int conclude(follower_t *self, const json_t *status) {
    /* As any filter whose reader has had enough. */
    if (self->write_error == EPIPE && cue_interrupt() == 0) return 128 + SIGPIPE;
    cue_display_conclude(&self->display, status);
    if (cue_interrupt() != 0) return 128 + cue_interrupt();
    if (self->write_error == 0) return (int)cue_json_number(status, "exit_status");
    fprintf(stderr, "stagecue: cannot write the output: %s\n", strerror(self->write_error));
    return CUE_EXIT_FAILED;
}

int cue_follow(const cue_followed_t *followed, bool is_quiet) {
    follower_t self = {followed, {is_quiet}};
    int status = -1;
    while (status < 0) {
        cue_bulletin_t bulletin = {0};
        cue_error_t error;
        cancel_if_need_be(&self);
        if (followed->fetch(followed->context, &bulletin, &error) != 0) {
            cue_display_clear(&self.display);
            status = cue_cli_failed(error.code, error.message);
        } else {
            print(&self, bulletin.printed);
            if (!is_quiet) json_array_extend(bulletin.news, bulletin.why);
            /* The rest of a line that is being printed would land behind the stages. */
            if (bulletin.printed.size < CUE_BULLETIN_BYTES || json_array_size(bulletin.news) > 0)
                cue_display_update(&self.display, bulletin.status, bulletin.news);
            const bool has_ended = cue_status_is_final(bulletin.status);
            if (bulletin.is_last || (has_ended && self.has_cancelled))
                status = conclude(&self, bulletin.status);
        }
        json_decref(bulletin.status);
        json_decref(bulletin.news);
        json_decref(bulletin.why);
    }
    cue_display_close(&self.display);
    return cue_interrupt() != 0 ? 128 + cue_interrupt() : status;
}
