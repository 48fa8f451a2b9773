#include "net.h"

#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

enum { FRAME_BYTES = 4096 };

static void *router, *monitor;
static cue_endpoint_t bound;
static cue_dial_t dial;

static void close_router(void) {
    cue_monitor_close(&monitor, router);
    cue_socket_close(&router);
}

static void stop(void) {
    cue_dial_close(&dial, 0);
    close_router();
    net_stop();
}

TestSuite(links, .init = net_start, .fini = stop, .timeout = 120);

static int listen_on(const char *endpoint) {
    close_router();
    router = cue_socket_new(net.context, ZMQ_ROUTER, &net.error);
    monitor = cue_gate_watch(net.gate, router, &net.error);
    cue_listening_t listening = {endpoint, &net.keys, net.keys.public_key, FRAME_BYTES};
    return cue_gate_listen(net.gate, router, &listening, &bound, &net.error);
}

static cue_dial_state_t call(const cue_keys_t *keys, const cue_keys_t *server) {
    cue_dial_close(&dial, 0);
    cue_dialling_t dialling = {bound.text, keys, server->public_key, FRAME_BYTES};
    assert_ok(cue_dial_open(&dial, net.context, &dialling, &net.error));
    cr_assert_eq(zmq_send(dial.socket, "hello", 5, 0), 5);
    return next_state(&dial);
}

static cue_peer_news_t next_news(void) {
    int descriptor;
    cue_peer_news_t news;
    while ((news = cue_gate_news(monitor, &descriptor)) == CUE_PEER_NO_NEWS)
        await_readable(monitor);
    return news;
}

static struct {
    char bytes[16];
    int size;
} peer;

static int receive_size(void) {
    peer.size = zmq_recv(router, peer.bytes, sizeof peer.bytes, 0);
    return zmq_recv(router, &(char){0}, 1, 0);
}

static void assert_nothing_came(void) { cr_assert_eq(zmq_recv(router, NULL, 0, ZMQ_DONTWAIT), -1); }

static void assert_admitted(void) {
    cr_assert_eq(call(&net.keys, &net.keys), CUE_DIAL_CONNECTED, "%s", bound.text);
    cr_assert_eq(receive_size(), 5);
}

Test(links, the_right_key_is_admitted_by_address_and_by_name) {
    assert_ok(listen_on(ANY_PORT));
    assert_admitted();
    assert_ok(listen_on("localhost:0"));
    cr_assert_eq(strncmp(bound.text, "tcp://localhost:", 16), 0, "%s", bound.text);
    assert_admitted();
}

Test(links, ipv6_works) {
    char address[CUE_HOST_BYTES];
    if (cue_host_toward("::1", address, &net.error) != 0) cr_skip_test("this host has no IPv6");
    assert_ok(listen_on("tcp://[::1]:0"));
    assert_admitted();
}

Test(links, a_key_that_is_not_admitted_is_told_to_both_ends) {
    assert_ok(listen_on(ANY_PORT));
    cr_assert_eq(call(&net.other_keys, &net.keys), CUE_DIAL_REFUSED);
    cr_assert_eq(net.refusals, 1);
    cr_assert_str_eq(net.refused, "127.0.0.1");
    assert_nothing_came();
}

Test(links, another_key_file_is_told_to_both_ends) {
    assert_ok(listen_on(ANY_PORT));
    for (int i = 0; i < 20; i++) {
        cr_assert_eq(call(&net.other_keys, &net.other_keys), CUE_DIAL_REFUSED);
        cr_assert_eq(next_news(), CUE_PEER_WRONG_KEY);
        cr_assert_eq(next_news(), CUE_PEER_GONE);
    }
    assert_nothing_came();
    assert_admitted();
}

Test(links, a_peer_with_no_key_is_not_heard) {
    assert_ok(listen_on(ANY_PORT));
    void *plain = cue_socket_new(net.context, ZMQ_DEALER, &net.error);
    cr_assert_eq(zmq_connect(plain, bound.text), 0);
    zmq_send(plain, "hello", 5, 0);
    while (next_news() != CUE_PEER_GONE) continue;
    assert_nothing_came();
    cue_socket_close(&plain);
}

Test(links, with_the_gate_gone_nobody_is_admitted) {
    assert_ok(listen_on(ANY_PORT));
    cue_gate_destroy(&net.gate);
    cr_assert(cue_dial_is_over(call(&net.keys, &net.keys)));
    assert_nothing_came();
}

Test(links, a_port_with_no_listener_is_told_apart) {
    /* Bound, so that the port is no one else's, but not listening. */
    int holder = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    cr_assert_eq(bind(holder, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(holder, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    assert_ok(cue_endpoint_make("127.0.0.1", ntohs(address.sin_port), &bound, &net.error));
    cr_assert_eq(call(&net.keys, &net.keys), CUE_DIAL_NOBODY);
    assert_fails(listen_on(bound.text), CUE_ESYSTEM, "in use");
    close(holder);
}

Test(links, last_words_can_be_read_after_the_connection_has_closed) {
    assert_ok(listen_on(ANY_PORT));
    assert_admitted();
    zmq_send(router, peer.bytes, (size_t)peer.size, ZMQ_SNDMORE);
    zmq_send(router, "bye", 3, 0);
    cue_socket_set(router, ZMQ_LINGER, -1);
    close_router();
    cr_assert_eq(next_state(&dial), CUE_DIAL_CLOSED);
    cr_assert_eq(zmq_send(dial.socket, "late", 4, 0), 4);
    cr_assert_eq(zmq_recv(dial.socket, &(char){0}, 1, ZMQ_DONTWAIT), 3);
}

Test(links, a_frame_past_the_limit_costs_the_connection) {
    static const char LARGE[FRAME_BYTES + 1];
    assert_ok(listen_on(ANY_PORT));
    assert_admitted();
    zmq_send(dial.socket, LARGE, FRAME_BYTES, 0);
    cr_assert_eq(receive_size(), FRAME_BYTES);
    zmq_send(dial.socket, LARGE, FRAME_BYTES + 1, 0);
    cr_assert_eq(next_state(&dial), CUE_DIAL_CLOSED);
    assert_nothing_came();
    assert_admitted();
}

Test(links, an_ipc_path_never_replaces_a_file_or_a_listener) {
    char endpoint[160];
    snprintf(endpoint, sizeof endpoint, "ipc://%s", net_path("door"));
    fclose(fopen(net_path("door"), "w"));
    assert_fails(listen_on(endpoint), CUE_ESYSTEM, "in use");
    unlink(net_path("door"));
    assert_ok(listen_on(endpoint));

    void *second = cue_socket_new(net.context, ZMQ_ROUTER, &net.error);
    cue_listening_t listening = {endpoint, &net.keys, net.keys.public_key, FRAME_BYTES};
    assert_fails(cue_gate_listen(net.gate, second, &listening, &(cue_endpoint_t){0}, &net.error),
                 CUE_ESYSTEM, "in use");
    cue_socket_close(&second);
    assert_admitted();
}
