#include "config/master.h"

#include "base/vector.h"
#include "config/values.h"
#include <string.h>

static const char HOST_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
enum { LONGEST_HOST = 253 };

static bool take_number(cue_span_t *rest, int least, int most, int *number) {
    int64_t parsed;
    if (!cue_parse_integer(cue_span_take_while(rest, "0123456789"), &parsed)) return false;
    if (parsed < least || parsed > most) return false;
    *number = (int)parsed;
    return true;
}

static bool take_comma(cue_span_t *rest) {
    cue_span_t after = *rest;
    cue_span_take_while(&after, " \t");
    if (!cue_span_take(&after, ",")) return false;
    cue_span_take_while(&after, " \t");
    *rest = after;
    return true;
}

static bool take_local(cue_span_t *rest, int cpus, cue_master_t *master, int *max_failures) {
    *master = (cue_master_t){.kind = CUE_MASTER_LOCAL, .executors = 1, .cores = 1};
    *max_failures = 1;
    if (!cue_span_take(rest, "[")) return true;
    if (cue_span_take(rest, "*"))
        master->cores = cpus;
    else if (!take_number(rest, 1, CUE_MASTER_MAX_CORES, &master->cores))
        return false;
    if (take_comma(rest) && !take_number(rest, 1, INT32_MAX, max_failures)) return false;
    return cue_span_take(rest, "]");
}

/* What follows the opening bracket of local-cluster[W,C,M] or sim[W,C]. */
static bool take_cluster(cue_span_t *rest, cue_master_kind_t kind, cue_master_t *master) {
    *master = (cue_master_t){.kind = kind};
    cue_span_take_while(rest, " \t");
    if (!take_number(rest, 1, CUE_MASTER_MAX_EXECUTORS, &master->executors) || !take_comma(rest) ||
        !take_number(rest, 1, CUE_MASTER_MAX_CORES, &master->cores))
        return false;
    if (kind == CUE_MASTER_LOCAL_CLUSTER &&
        !(take_comma(rest) && take_number(rest, 1, INT32_MAX, &master->memory_mib)))
        return false;
    cue_span_take_while(rest, " \t");
    return cue_span_take(rest, "]");
}

static bool take_host(cue_span_t *rest, cue_span_t *host) {
    if (cue_span_take(rest, "[")) {
        *host = cue_span_take_while(rest, "0123456789abcdefABCDEF:.");
        if (memchr(host->at, ':', cue_span_size(*host)) == NULL) return false;
        if (cue_span_take(rest, "%")) host->end = cue_span_take_while(rest, HOST_CHARACTERS).end;
        return cue_span_take(rest, "]");
    }
    *host =
        cue_span_take(rest, "*") ? cue_span_of("*") : cue_span_take_while(rest, HOST_CHARACTERS);
    return host->at < host->end;
}

static bool take_address(cue_span_t *rest, cue_heap_t *heap, cue_master_t *master) {
    cue_span_t host;
    if (!take_host(rest, &host) || cue_span_size(host) > LONGEST_HOST) return false;
    *master = (cue_master_t){.kind = CUE_MASTER_TCP, .host = cue_span_copy(heap, host)};
    return cue_span_take(rest, ":") && take_number(rest, 0, UINT16_MAX, &master->port);
}

bool cue_login_take(cue_span_t *rest, cue_heap_t *heap, cue_login_t *login) {
    *login = (cue_login_t){0};
    cue_span_t after_user = *rest, user = cue_span_take_while(&after_user, HOST_CHARACTERS), host;
    if (user.at < user.end && *user.at != '-' && cue_span_take(&after_user, "@")) {
        login->user = cue_span_copy(heap, user);
        *rest = after_user;
    }
    if (!take_host(rest, &host) || cue_span_size(host) > LONGEST_HOST || strchr("-*", *host.at))
        return false;
    login->host = cue_span_copy(heap, host);
    return !cue_span_take(rest, ":") || take_number(rest, 1, UINT16_MAX, &login->port);
}

static bool take_logins(cue_span_t *rest, cue_heap_t *heap, cue_master_t *master) {
    CUE_VECTOR(cue_login_t) logins = {0};
    for (cue_login_t login; logins.count == 0 ? rest->at < rest->end : take_comma(rest);) {
        if (!cue_login_take(rest, heap, &login)) return false;
        CUE_PUSH(heap, &logins, login);
    }
    *master = (cue_master_t){.kind = CUE_MASTER_SSH, .logins = CUE_AS_LIST(&logins)};
    return true;
}

static bool take_place(cue_span_t *rest, cue_master_kind_t kind, cue_heap_t *heap,
                       cue_master_t *master) {
    cue_span_t place = cue_span_take_until(rest, " \t\r\n");
    *master =
        (cue_master_t){kind, .place = place.at < place.end ? cue_span_copy(heap, place) : NULL};
    return kind != CUE_MASTER_YARN || master->place == NULL;
}

/* As in Spark, a server may leave out https://. Many contexts have a colon, but not that form. */
static bool take_kubernetes(cue_span_t *rest, cue_heap_t *heap, cue_master_t *master) {
    cue_span_t after = *rest;
    bool is_address = take_address(&after, heap, master) && after.at == after.end;
    take_place(rest, CUE_MASTER_KUBERNETES, heap, master);
    if (is_address) master->place = cue_format(heap, "https://%s", master->place);
    return true;
}

int cue_master_parse(const char *url, int cpus, cue_heap_t *heap, cue_master_t *master,
                     int *max_failures, cue_error_t *error) {
    cue_span_t rest = cue_span_of(url);
    bool good = false;
    if (cue_span_take(&rest, "local-cluster["))
        good = take_cluster(&rest, CUE_MASTER_LOCAL_CLUSTER, master);
    else if (cue_span_take(&rest, "local"))
        good = take_local(&rest, cpus, master, max_failures);
    else if (cue_span_take(&rest, "sim["))
        good = take_cluster(&rest, CUE_MASTER_SIM, master);
    else if (cue_span_take(&rest, "tcp://"))
        good = take_address(&rest, heap, master);
    else if (cue_span_take(&rest, "ssh://"))
        good = take_logins(&rest, heap, master);
    else if (cue_span_take(&rest, "slurm://"))
        good = take_place(&rest, CUE_MASTER_SLURM, heap, master);
    else if (cue_span_take(&rest, "k8s://"))
        good = take_kubernetes(&rest, heap, master);
    else if (cue_span_take(&rest, "yarn"))
        good = take_place(&rest, CUE_MASTER_YARN, heap, master);
    if (good && rest.at == rest.end) return 0;
    return cue_error_set(
        error, CUE_EUSAGE,
        "spark.master is '%.300s', but a master URL must be local, local[N], "
        "local[*], local[N,F], local-cluster[W,C,M], sim[W,C], tcp://HOST:PORT, "
        "ssh://[USER@]HOST[:PORT],..., slurm://[PARTITION], k8s://[CONTEXT] or yarn "
        "(N and C from 1 to %d, W from 1 to %d, F and M from 1, PORT up to %d)",
        url, CUE_MASTER_MAX_CORES, CUE_MASTER_MAX_EXECUTORS, UINT16_MAX);
}
