#include "server.h"

#include "api.h"
#include "assets.h"
#include "config/text.h"
#include "history/json.h"
#include "history/library.h"
#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { MORE_PORTS = 16, MOST_CONNECTIONS = 64, IDLE_SECONDS = 30 };

/* clang-format off */
#define MICROHTTPD(X) \
    X(MHD_start_daemon) X(MHD_stop_daemon) X(MHD_lookup_connection_value) \
    X(MHD_create_response_from_buffer) X(MHD_add_response_header) X(MHD_queue_response) \
    X(MHD_destroy_response)
/* clang-format on */

static struct { MICROHTTPD(CUE_LIBRARY_POINTER) } http;

struct cue_web_server {
    cue_web_source_t source;
    const char *allowed_hosts;
    struct MHD_Daemon *daemon;
    char url[NI_MAXHOST + 32];
};

typedef struct MHD_Connection connection_t;

/* ---- Requests ---- */

static enum MHD_Result reply(connection_t *connection, unsigned status, const char *type,
                             cue_bytes_t body) {
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Allow", "GET, HEAD"},
                                      {"Cache-Control", "no-store"},
                                      {"Content-Security-Policy",
                                       "default-src 'self'; base-uri 'none'; form-action 'none'; "
                                       "frame-ancestors 'none'"},
                                      {"Cross-Origin-Resource-Policy", "same-origin"},
                                      {"X-Content-Type-Options", "nosniff"}};
    struct MHD_Response *response =
        http.MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (response == NULL) return MHD_NO;
    bool is_whole = true;
    for (size_t i = 0; i < CUE_LENGTH(headers); i++)
        is_whole &= http.MHD_add_response_header(response, headers[i][0], headers[i][1]) == MHD_YES;
    enum MHD_Result result =
        is_whole ? http.MHD_queue_response(connection, status, response) : MHD_NO;
    http.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(connection_t *connection, unsigned status, const char *sentence) {
    return reply(connection, status, "text/plain", cue_bytes(sentence, strlen(sentence)));
}

/* Another site can point a name of its own at this address, and so read the page from a visitor's
 * browser. It cannot do that with an IP address, or with a name that is the user's. */
static bool is_own_host(const cue_web_server_t *self, const char *header) {
    cue_span_t rest = cue_span_of(header != NULL ? header : "");
    bool is_v6 = cue_span_take(&rest, "[");
    cue_span_t name = cue_span_take_until(&rest, is_v6 ? "]" : ":");
    if (is_v6 && !cue_span_take(&rest, "]")) return false;
    if (cue_span_take(&rest, ":")) cue_span_take_while(&rest, "0123456789");
    if (rest.at != rest.end || name.at == name.end || cue_span_size(name) >= NI_MAXHOST)
        return false;

    char text[NI_MAXHOST];
    snprintf(text, sizeof text, "%.*s", (int)cue_span_size(name), name.at);
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, text, &(struct in6_addr){0}) == 1) return true;
    for (cue_span_t list = cue_span_of(self->allowed_hosts); list.at < list.end;
         cue_span_take(&list, ","))
        if (cue_span_spells(name, cue_span_trim(cue_span_take_until(&list, ",")))) return true;
    return cue_span_spells(name, cue_span_of("localhost"));
}

static const char *parameter(void *connection, const char *name) {
    return http.MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result serve_api(cue_web_server_t *self, connection_t *connection,
                                 const char *path) {
    cue_heap_t heap = {0};
    cue_buffer_t body = {0};
    unsigned status = cue_web_answer(
        &self->source, &(cue_web_request_t){path, connection, parameter}, &heap, &body);
    enum MHD_Result result = reply(connection, status, "application/json", cue_buffer_bytes(&body));
    cue_heap_clear(&heap);
    return result;
}

static const char *type_of(const char *name) {
    const char *extension = strrchr(name, '.');
    if (strcmp(extension, ".js") == 0) return "text/javascript; charset=utf-8";
    if (strcmp(extension, ".css") == 0) return "text/css; charset=utf-8";
    return strcmp(extension, ".svg") == 0 ? "image/svg+xml" : "text/html; charset=utf-8";
}

static enum MHD_Result serve_asset(connection_t *connection, const char *name) {
    for (const cue_web_asset_t *asset = cue_web_assets; asset->name != NULL; asset++)
        if (strcmp(asset->name, name) == 0)
            return reply(connection, MHD_HTTP_OK, type_of(name),
                         cue_bytes(asset->bytes, asset->size));
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static enum MHD_Result serve(void *context, connection_t *connection, const char *url,
                             const char *method, const char *version, const char *upload,
                             size_t *upload_size, void **request) {
    (void)version, (void)upload;
    cue_web_server_t *self = context;
    if (!is_own_host(self, http.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "Ask for localhost or an IP address, or add this name to "
                      "stagecue.ui.allowedHosts.\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The page can only be read.\n");
    /* An answer given before the request has been read to its end would close the connection. */
    if (*request == NULL || *upload_size > 0) {
        *request = self;
        *upload_size = 0;
        return MHD_YES;
    }
    cue_span_t path = cue_span_of(url);
    if (cue_span_take(&path, "/api/")) return serve_api(self, connection, path.at);
    cue_span_take(&path, "/");
    return serve_asset(connection, path.at < path.end ? path.at : "index.html");
}

/* ---- Listening ---- */

/* Returns the socket, or -1 with errno set. */
static int listen_at(struct addrinfo *address, int port) {
    ((struct sockaddr_in *)address->ai_addr)->sin_port = htons((uint16_t)port); /* as in IPv6 */
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0) return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, MOST_CONNECTIONS) == 0 &&
        getsockname(listener, address->ai_addr, &address->ai_addrlen) == 0)
        return listener;
    int number = errno;
    close(listener);
    errno = number;
    return -1;
}

/* Returns the socket, or a code. */
static int open_listener(cue_web_server_t *self, const char *host, int port, cue_error_t *error) {
    struct addrinfo *address, numeric = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    if (port > UINT16_MAX)
        return cue_error_set(error, CUE_EUSAGE, "spark.ui.port is %d, but must be at most %d", port,
                             UINT16_MAX);
    if (getaddrinfo(host, NULL, &numeric, &address) != 0)
        return cue_error_set(error, CUE_EUSAGE,
                             "stagecue.ui.bindAddress is '%s', but must be an IP address", host);
    int listener = listen_at(address, port), last = CUE_MIN(port + MORE_PORTS, UINT16_MAX);
    for (int next = port + 1; listener < 0 && errno == EADDRINUSE && port > 0 && next <= last;
         next++)
        listener = listen_at(address, next);
    if (listener < 0)
        listener = cue_error_set(error, CUE_ESYSTEM,
                                 "cannot serve the page at %s, on port %d or "
                                 "the next %d (spark.ui.port): %s",
                                 host, port, MORE_PORTS, strerror(errno));
    snprintf(self->url, sizeof self->url,
             address->ai_family == AF_INET6 ? "http://[%s]:%d/" : "http://%s:%d/", host,
             ntohs(((struct sockaddr_in *)address->ai_addr)->sin_port));
    freeaddrinfo(address);
    return listener;
}

/* The daemon's thread inherits the mask, so the host's signals never land on it. */
static int start_daemon(cue_web_server_t *self, int listener, cue_error_t *error) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    self->daemon = http.MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, serve, self,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return self->daemon != NULL
               ? 0
               : cue_error_set(error, CUE_ESYSTEM, "cannot start the page's server");
}

cue_web_server_t *cue_web_start(const cue_web_source_t *source, const cue_settings_t *settings,
                                cue_error_t *error) {
    static const char *const NAMES[] = {MICROHTTPD(CUE_LIBRARY_NAME) NULL};
    static cue_library_t library = {"libmicrohttpd.so.12", "the page", NAMES, &http};
    if (cue_json_load(error) != 0 || cue_library_load(&library, error) != 0) return NULL;
    cue_web_server_t *self = malloc(sizeof *self);
    if (self == NULL) return cue_error_no_memory(error), NULL;
    *self = (cue_web_server_t){*source, settings->ui_hosts != NULL ? settings->ui_hosts : ""};
    int listener = open_listener(self, settings->ui_bind_address, settings->ui_port, error);
    if (listener >= 0 && start_daemon(self, listener, error) == 0) return self;
    free(self);
    return NULL;
}

const char *cue_web_url(const cue_web_server_t *server) { return server->url; }

void cue_web_stop(cue_web_server_t **server_p) {
    if (*server_p == NULL) return;
    http.MHD_stop_daemon((*server_p)->daemon);
    free(*server_p);
    *server_p = NULL;
}
