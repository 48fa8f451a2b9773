#include "live/net/keys.h"

#include "config/properties.h"
#include "config/text.h"
#include "live/surroundings.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

#define FORMAT "1"
enum { LARGEST_FILE_BYTES = 64 << 10 };

bool cue_is_key(const char *text) {
    uint8_t key[CUE_KEY_BYTES];
    if (text == NULL || strlen(text) != CUE_KEY_CHARACTERS) return false;
    /* The decoder looks each character up in a table of printable ASCII. */
    for (const char *at = text; *at != '\0'; at++)
        if (*at <= ' ' || *at > '~') return false;
    return zmq_z85_decode(key, text) != NULL;
}

static int no_curve(cue_error_t *error) {
    return cue_error_set(error, CUE_ESYSTEM, "libzmq cannot make CURVE keys: %s",
                         zmq_strerror(errno));
}

int cue_keys_new(cue_keys_t *keys, cue_error_t *error) {
    return zmq_curve_keypair(keys->public_key, keys->secret_key) == 0 ? 0 : no_curve(error);
}

int cue_keys_from_secret(cue_keys_t *keys, const char *secret_key, cue_error_t *error) {
    if (!cue_is_key(secret_key))
        return cue_error_set(error, CUE_EUSAGE, "a secret key must be %d characters of Z85",
                             CUE_KEY_CHARACTERS);
    memmove(keys->secret_key, secret_key, sizeof keys->secret_key);
    return zmq_curve_public(keys->public_key, keys->secret_key) == 0 ? 0 : no_curve(error);
}

int cue_keys_save(const cue_keys_t *keys, const char *path, cue_error_t *error) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 && errno == EEXIST)
        return cue_error_set(error, CUE_EUSAGE, "%s exists, and a key file is never overwritten",
                             path);
    if (file < 0)
        return cue_error_set(error, CUE_EUSAGE, "cannot create %s: %s", path, strerror(errno));
    bool written = dprintf(file,
                           "# A stagecue key. Whoever can read it can run code on the cluster.\n"
                           "format=" FORMAT "\npublic=%s\nsecret=%s\n",
                           keys->public_key, keys->secret_key) > 0 &&
                   fsync(file) == 0;
    int number = errno;
    close(file);
    if (written) return 0;
    unlink(path);
    return cue_error_set(error, CUE_ESYSTEM, "cannot write %s: %s", path, strerror(number));
}

typedef struct {
    cue_keys_t *keys;
    const char *path;
    cue_error_t *error;
    cue_heap_t heap;
    cue_property_list_t lines;
    int code;
} loading_t;

static int unreadable(const loading_t *self, int number) {
    return cue_error_set(self->error, CUE_EUSAGE, "cannot read the key file %s: %s", self->path,
                         strerror(number));
}

static int damaged(const loading_t *self, const char *name, const char *fault) {
    return cue_error_set(self->error, CUE_EUSAGE,
                         "the key file %s is damaged: its '%s' line %s. Copy it again, or make a "
                         "new one with `stagecue keygen`",
                         self->path, name, fault);
}

static int read_lines(loading_t *self) {
    struct stat status;
    if (stat(self->path, &status) != 0) return unreadable(self, errno);
    if (S_ISDIR(status.st_mode)) return unreadable(self, EISDIR);
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        return cue_error_set(
            self->error, CUE_EUSAGE,
            "the key file %s is open to other users (mode %03o); run: chmod 600 %s", self->path,
            status.st_mode & ACCESSPERMS, self->path);
    cue_bytes_t text;
    int number =
        cue_live_surroundings().read_file(NULL, self->path, LARGEST_FILE_BYTES, &self->heap, &text);
    if (number != 0) return unreadable(self, number);
    return cue_properties_parse(text, self->path, &self->heap, &self->lines, self->error);
}

/* NULL, with the error set, unless the name has exactly one value. */
static const char *value_of(loading_t *self, const char *name) {
    const char *found = NULL;
    for (size_t i = 0; i < self->lines.count; i++) {
        const cue_property_t *line = &self->lines.items[i];
        if (strcmp(line->key, name) != 0) continue;
        const char *value = cue_span_copy(&self->heap, cue_span_trim(cue_span_of(line->value)));
        if (found != NULL && strcmp(found, value) != 0) {
            damaged(self, name, "comes twice");
            return NULL;
        }
        found = value;
    }
    if (found == NULL) damaged(self, name, "is missing");
    return found;
}

static int take_keys(loading_t *self) {
    const char *format = value_of(self, "format");
    if (format == NULL) return CUE_EUSAGE;
    if (strcmp(format, FORMAT) != 0)
        return cue_error_set(self->error, CUE_EUSAGE,
                             "the key file %s must say format=" FORMAT
                             ", with no quotes: stagecue " CUE_VERSION " reads no other",
                             self->path);
    const char *public_key = value_of(self, "public");
    const char *secret_key = public_key != NULL ? value_of(self, "secret") : NULL;
    if (secret_key == NULL) return CUE_EUSAGE;
    if (!cue_is_key(secret_key)) return damaged(self, "secret", "is not a key");
    int code = cue_keys_from_secret(self->keys, secret_key, self->error);
    if (code == 0 && strcmp(public_key, self->keys->public_key) != 0)
        return damaged(self, "public", "does not go with its secret");
    return code;
}

static void load(void *context) {
    loading_t *self = context;
    self->code = read_lines(self);
    if (self->code == 0) self->code = take_keys(self);
}

int cue_keys_load(cue_keys_t *keys, const char *path, cue_error_t *error) {
    loading_t loading = {.keys = keys, .path = path, .error = error};
    bool finished = cue_guard(&loading.heap, load, &loading);
    cue_heap_clear(&loading.heap);
    return finished ? loading.code : cue_error_no_memory(error);
}
