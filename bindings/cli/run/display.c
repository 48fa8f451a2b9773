#include "run/display.h"

#include "base/heap.h"
#include "live/clock.h"
#include "shown.h"
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 16, WIDEST_NAME = 24, REDRAW_US = 80 * 1000, RETELL_US = 10 * 1000 * 1000 };

static bool is_in(const json_t *object, const char *state) {
    return strcmp(cue_json_field(object, "state"), state) == 0;
}

/* ---- A stage's line ---- */

static void print_figures(FILE *out, const json_t *stage) {
    const double reused = cue_json_number(stage, "reused");
    const double failed = cue_json_number(stage, "failed");
    const bool runs = is_in(stage, "running");
    if (!runs) fputs(cue_json_field(stage, "state"), out);
    if (cue_json_number(stage, "tasks") == 0) return;
    fprintf(out, "%s%.0f/%.0f done", runs ? "" : ", ", cue_json_number(stage, "done"),
            cue_json_number(stage, "tasks"));
    if (reused > 0) fprintf(out, " (%.0f earlier)", reused);
    if (runs) fprintf(out, ", %.0f running", cue_json_number(stage, "running"));
    if (runs || failed > 0) fprintf(out, ", %.0f failed", failed);
    if (json_is_number(json_object_get(stage, "seconds_left")))
        fprintf(out, ", %s left", cue_shown_time(cue_json_number(stage, "seconds_left")).text);
    else if (!runs && cue_json_number(stage, "seconds") > 0)
        fprintf(out, ", in %s", cue_shown_time(cue_json_number(stage, "seconds")).text);
}

static int characters_of(const char *text) {
    int count = 0;
    for (; *text != '\0'; text++) count += (*text & 0xC0) != 0x80;
    return count;
}

static int name_width(const json_t *stages) {
    int width = 0;
    CUE_EACH_JSON(stage, stages)
        width = CUE_MAX(width, characters_of(cue_json_field(stage, "name")));
    return CUE_MIN(width, WIDEST_NAME);
}

static void print_row(FILE *out, const json_t *stage, int width) {
    const char *name = cue_json_field(stage, "name");
    const double share =
        cue_json_number(stage, "done") / CUE_MAX(cue_json_number(stage, "tasks"), 1);
    fprintf(out, "%s%*s [", name, CUE_MAX(width - characters_of(name), 0), "");
    for (int i = 1; i <= BAR_WIDTH; i++) fputc(i <= share * BAR_WIDTH ? '#' : '.', out);
    fputs("] ", out);
    print_figures(out, stage);
    fputc('\n', out);
}

void cue_print_stages(FILE *out, const json_t *status) {
    const json_t *stages = json_object_get(status, "stages");
    const int width = name_width(stages);
    CUE_EACH_JSON(stage, stages) print_row(out, stage, width);
}

static void print_sentences(FILE *out, const json_t *sentences) {
    CUE_EACH_JSON(sentence, sentences) fprintf(out, "stagecue: %s\n", json_string_value(sentence));
}

void cue_print_failures(FILE *out, const json_t *status) {
    print_sentences(out, json_object_get(status, "failures"));
}

/* ---- On a terminal ---- */

static void erase(cue_display_t *self, FILE *out) {
    if (self->lines > 0) fprintf(out, "\r\033[%dA\033[J", self->lines);
    self->lines = 0;
}

/* Lines must neither wrap nor scroll off, or the cursor could not find its way back. */
static void draw(cue_display_t *self, FILE *out, const json_t *stages) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int room = window.ws_row > 0 ? CUE_MAX(window.ws_row - 2, 1) : 22;
    const int count = (int)json_array_size(stages), width = name_width(stages);
    int spare = room; /* for stages that do not run */
    CUE_EACH_JSON(stage, stages) spare -= is_in(stage, "running");
    fputs("\033[?7l", out);
    CUE_EACH_JSON(stage, stages) {
        if (self->lines == room || (!is_in(stage, "running") && spare-- <= 0)) continue;
        print_row(out, stage, width);
        self->lines++;
    }
    if (self->lines < count) fprintf(out, "... and %d more\n", count - self->lines++);
    fputs("\033[?7h", out);
}

/* ---- Elsewhere ---- */

static void tell_changes(cue_display_t *self, FILE *out, const json_t *stages, bool is_due) {
    CUE_EACH_JSON(stage, stages) {
        const char *before = cue_json_field(json_array_get(self->before, stage_at), "state");
        if (is_in(stage, "waiting") ||
            (is_in(stage, before) && !(is_due && is_in(stage, "running"))))
            continue;
        fprintf(out, "%s: ", cue_json_field(stage, "name"));
        print_figures(out, stage);
        fputc('\n', out);
    }
    json_decref(self->before);
    self->before = json_incref((json_t *)stages);
}

/* ---- Both ---- */

static void begin(cue_display_t *self) {
    const char *terminal = getenv("TERM");
    self->is_live = isatty(STDERR_FILENO) && (terminal == NULL || strcmp(terminal, "dumb") != 0);
    self->has_begun = true;
    self->told_us = self->is_live ? 0 : cue_clock_us();
}

void cue_display_update(cue_display_t *self, const json_t *status, const json_t *news) {
    if (self->is_quiet) return print_sentences(stderr, news);
    if (!self->has_begun) begin(self);
    const bool is_due = cue_clock_us() - self->told_us >= (self->is_live ? REDRAW_US : RETELL_US);
    if (self->is_live && !is_due && json_array_size(news) == 0) return;
    if (is_due) self->told_us = cue_clock_us();
    /* One write, so that nothing flickers. */
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out == NULL) return;
    erase(self, out);
    print_sentences(out, news);
    if (self->is_live)
        draw(self, out, json_object_get(status, "stages"));
    else
        tell_changes(self, out, json_object_get(status, "stages"), is_due);
    if (fclose(out) == 0) fwrite(text, 1, size, stderr);
    free(text);
}

void cue_display_clear(cue_display_t *self) {
    if (self->lines > 0) self->told_us = 0; /* They come back with the next update. */
    erase(self, stderr);
}

static const char *advice(const json_t *status) {
    if (is_in(status, "succeeded")) return "";
    return json_is_true(json_object_get(status, "resumable"))
               ? ", and --resume goes on from here"
               : ". --resume does not read that folder: another run of the file had the usual one";
}

void cue_display_conclude(cue_display_t *self, const json_t *status) {
    erase(self, stderr);
    if (self->is_live) cue_print_stages(stderr, status);
    cue_print_failures(stderr, status);
    if (self->is_quiet && is_in(status, "succeeded")) return;
    fprintf(stderr, "stagecue: %s %s%s after %s. Logs are in %s/logs%s\n",
            cue_json_field(status, "name"), is_in(status, "cancelled") ? "was " : "",
            cue_json_field(status, "state"),
            cue_shown_time(cue_json_number(status, "seconds")).text,
            cue_json_field(status, "state_folder"), advice(status));
}

void cue_display_close(cue_display_t *self) {
    erase(self, stderr);
    json_decref(self->before);
}
