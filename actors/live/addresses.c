#include "live/addresses.h"

#include "config/master.h"
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"

/* As Spark finds it: that of the machine's name, unless that is loopback and there is another. */
static void find_own_address(char address[CUE_HOST_BYTES]) {
    char name[CUE_HOST_BYTES] = "";
    cue_error_t ignored;
    gethostname(name, sizeof name - 1);
    if (cue_host_resolve(name, address, &ignored) == 0 && strncmp(address, "127.", 4) != 0 &&
        strcmp(address, "::1") != 0)
        return;
    strcpy(address, LOOPBACK);
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) return;
    for (const struct ifaddrs *each = all; each != NULL; each = each->ifa_next) {
        if (each->ifa_addr == NULL || each->ifa_addr->sa_family != AF_INET ||
            (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING)
            continue;
        inet_ntop(AF_INET, &((struct sockaddr_in *)each->ifa_addr)->sin_addr, address,
                  CUE_HOST_BYTES);
        break;
    }
    freeifaddrs(all);
}

void cue_driver_bind_host(const cue_settings_t *settings, char host[CUE_HOST_BYTES]) {
    const cue_master_t *master = &settings->master;
    const char *given = master->kind == CUE_MASTER_LOCAL_CLUSTER ? LOOPBACK
                        : settings->driver_bind_address != NULL  ? settings->driver_bind_address
                        : master->kind == CUE_MASTER_TCP         ? master->host
                                                                 : settings->driver_address;
    if (given != NULL)
        snprintf(host, CUE_HOST_BYTES, "%s", given);
    else
        find_own_address(host);
}

int cue_driver_dial_endpoint(const cue_settings_t *settings, const char *bound,
                             cue_endpoint_t *endpoint, cue_error_t *error) {
    char host[CUE_HOST_BYTES];
    cue_driver_bind_host(settings, host);
    if (strcmp(host, "*") == 0 || strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
        find_own_address(host);
    bool is_named = cue_master_is_managed(&settings->master) && settings->driver_address != NULL;
    return cue_endpoint_move(bound, is_named ? settings->driver_address : host, endpoint, error);
}
