#include "serve/protocol.h"

#include "base/heap.h"
#include "data/paths.h"
#include "disk.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

/* ---- Where they meet ---- */

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

/* Anyone can make a folder of this name in /tmp, so both ends check whose it is. */
static int find_private_socket(cue_path_t *endpoint, bool is_server, cue_error_t *error) {
    const char *parent = variable("XDG_RUNTIME_DIR");
    if (parent == NULL) parent = variable("TMPDIR");
    cue_path_t folder;
    struct stat info;
    if (cue_path_format(&folder, error, "%s/stagecue-%u", parent != NULL ? parent : "/tmp",
                        geteuid()) != 0)
        return error->code;
    if (is_server && mkdir(folder.text, 0700) != 0 && errno != EEXIST)
        return cue_disk_refused(error, "make", folder.text);
    if (lstat(folder.text, &info) == 0 &&
        (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077) != 0))
        return cue_error_set(error, CUE_EUSAGE,
                             "%s is not a folder of yours alone; remove it, or name an endpoint",
                             folder.text);
    return cue_path_format(endpoint, error, "ipc://%s/server", folder.text);
}

static int take_endpoint(cue_endpoint_t *endpoint, const char *given, cue_error_t *error) {
    cue_tcp_t tcp;
    if (!cue_endpoint_is_ipc(given))
        return cue_endpoint_split(given, &tcp, error) != 0
                   ? error->code
                   : cue_endpoint_make(tcp.host, tcp.port, endpoint, error);
    const size_t longest = sizeof((struct sockaddr_un){0}).sun_path - 1;
    if (strlen(given + strlen("ipc://")) > longest)
        return cue_error_set(error, CUE_EUSAGE,
                             "the path of %s is longer than the limit of %zu bytes", given,
                             longest);
    memcpy(endpoint->text, given, strlen(given) + 1);
    return 0;
}

static int find_own_key(cue_venue_t *venue, bool is_server, cue_error_t *error) {
    const char *endpoint = venue->endpoint.text;
    if (!cue_endpoint_is_ipc(endpoint))
        return cue_error_set(error, CUE_EUSAGE,
                             "%s needs a key, since whoever can connect can run commands. Make one "
                             "with `stagecue keygen team.key`, and give the server and each client "
                             "--conf stagecue.keyFile=team.key",
                             endpoint);
    cue_path_t path;
    if (cue_path_format(&path, error, "%s.key", endpoint + strlen("ipc://")) != 0)
        return error->code;
    if (access(path.text, F_OK) == 0) return cue_keys_load(&venue->keys, path.text, error);
    if (is_server)
        return cue_keys_new(&venue->keys, error) != 0
                   ? error->code
                   : cue_keys_save(&venue->keys, path.text, error);
    if (access(endpoint + strlen("ipc://"), F_OK) == 0)
        return cue_error_set(error, CUE_EUSAGE,
                             "the server at %s needs --conf stagecue.keyFile=FILE", endpoint);
    return cue_error_set(error, CUE_ESYSTEM,
                         "there is no server at %s; `stagecue serve` starts one", endpoint);
}

int cue_venue_find(cue_venue_t *venue, const char *endpoint, const cue_conf_t *conf, bool is_server,
                   cue_error_t *error) {
    cue_path_t own;
    if (endpoint == NULL) endpoint = variable("STAGECUE_SERVER");
    if (endpoint == NULL && find_private_socket(&own, is_server, error) != 0) return error->code;
    if (take_endpoint(&venue->endpoint, endpoint != NULL ? endpoint : own.text, error) != 0)
        return error->code;
    const char *key_file = cue_conf_get(conf, "stagecue.keyFile");
    /* The private socket keeps its own key, so that a server's cluster key need not be named. */
    if (key_file != NULL && endpoint != NULL) return cue_keys_load(&venue->keys, key_file, error);
    return find_own_key(venue, is_server, error);
}

/* ---- Missives ---- */

bool cue_missive_send(void *socket, json_t *object, cue_bytes_t rest) {
    json_object_set_new(object, "protocol", json_integer(CUE_SERVER_PROTOCOL));
    char *text = json_dumps(object, JSON_COMPACT);
    json_decref(object);
    const size_t size = text != NULL ? strlen(text) + 1 : 0;
    zmq_msg_t frame;
    /* Without memory an empty frame goes, since a ROUTER has been told whom to send one to. */
    const bool is_made = size > 0 && zmq_msg_init_size(&frame, size + rest.size) == 0;
    if (is_made)
        memcpy(mempcpy(zmq_msg_data(&frame), text, size), rest.data, rest.size);
    else
        zmq_msg_init(&frame);
    free(text);
    if (zmq_msg_send(&frame, socket, ZMQ_DONTWAIT) >= 0) return is_made;
    zmq_msg_close(&frame);
    return false;
}

json_t *cue_missive_open(zmq_msg_t *frame, cue_bytes_t *rest, cue_error_t *error) {
    const char *text = zmq_msg_data(frame);
    const size_t size = strnlen(text, zmq_msg_size(frame));
    json_t *object = size < zmq_msg_size(frame) ? json_loadb(text, size, 0, NULL) : NULL;
    const json_int_t protocol = json_integer_value(json_object_get(object, "protocol"));
    if (protocol == CUE_SERVER_PROTOCOL) {
        *rest = cue_bytes(text + size + 1, zmq_msg_size(frame) - size - 1);
        return object;
    }
    json_decref(object);
    cue_error_set(error, CUE_EUSAGE,
                  "a message of protocol %lld came to stagecue %s, which speaks protocol %d; use "
                  "the same version at both ends",
                  (long long)protocol, cue_version(), CUE_SERVER_PROTOCOL);
    return NULL;
}

json_t *cue_request_pack(const cue_request_t *request, bool detaches, char **rest, size_t *size) {
    FILE *out = open_memstream(rest, size);
    if (out == NULL) return NULL;
    fprintf(out, "%s%c%s%c%s%c%s%c", request->path, 0, request->folder, 0, request->state_folder, 0,
            request->pool, 0);
    fwrite(request->contents.data, 1, request->contents.size, out);
    if (fclose(out) != 0) return NULL;
    return json_pack("{s:s, s:b, s:b, s:b, s:b}", "request", "run", "resume", request->resumes,
                     "keep_going", request->keeps_going, "overwrite", request->overwrites, "detach",
                     detaches);
}

bool cue_request_unpack(cue_request_t *request, const json_t *object, cue_bytes_t rest) {
    *request = (cue_request_t){.resumes = json_is_true(json_object_get(object, "resume")),
                               .keeps_going = json_is_true(json_object_get(object, "keep_going")),
                               .overwrites = json_is_true(json_object_get(object, "overwrite"))};
    const char **texts[] = {&request->path, &request->folder, &request->state_folder,
                            &request->pool};
    const char *at = rest.data, *end = at + rest.size;
    for (size_t i = 0; i < CUE_LENGTH(texts); i++, at += strlen(at) + 1) {
        if (memchr(at, '\0', (size_t)(end - at)) == NULL) return false;
        *texts[i] = at;
    }
    request->contents = cue_bytes(at, (size_t)(end - at));
    return request->folder[0] == '/' && request->state_folder[0] == '/';
}
