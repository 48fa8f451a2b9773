/* tcp endpoints, and the hosts in them. */
#pragma once

#include "base/error.h"

enum { CUE_HOST_BYTES = 256 };

typedef struct {
    char text[CUE_HOST_BYTES + 24];
} cue_endpoint_t;

typedef struct {
    char host[CUE_HOST_BYTES]; /* a name, an address without brackets, or * for every interface */
    int port;                  /* 0 asks a listener for any that is free */
} cue_tcp_t;

bool cue_endpoint_is_ipc(const char *endpoint);

/* Takes tcp://HOST:PORT, or just HOST:PORT. */
int cue_endpoint_split(const char *endpoint, cue_tcp_t *tcp, cue_error_t *error);
/* An IPv6 address may come with or without brackets. */
int cue_endpoint_make(const char *host, int port, cue_endpoint_t *endpoint, cue_error_t *error);
/* The same port on another host. The result may overwrite the endpoint. */
int cue_endpoint_move(const char *endpoint, const char *host, cue_endpoint_t *moved,
                      cue_error_t *error);

/* Replaces a name by its address. IPv4 is preferred, so that both ends of a link choose alike. */
int cue_host_resolve(const char *host, char address[CUE_HOST_BYTES], cue_error_t *error);
/* The address that this host has on its route to that one. Sends nothing to it. */
int cue_host_toward(const char *host, char address[CUE_HOST_BYTES], cue_error_t *error);
