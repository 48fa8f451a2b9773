#include "net.h"

Test(endpoints, are_made_and_taken_apart) {
    cue_endpoint_t endpoint;
    cue_tcp_t tcp;
    assert_ok(cue_endpoint_make("::1", 7077, &endpoint, &net.error));
    cr_assert_str_eq(endpoint.text, "tcp://[::1]:7077");
    assert_ok(cue_endpoint_split(endpoint.text, &tcp, &net.error));
    cr_assert_str_eq(tcp.host, "::1");
    cr_assert_eq(tcp.port, 7077);
    assert_ok(cue_endpoint_move(endpoint.text, "node-1", &endpoint, &net.error));
    cr_assert_str_eq(endpoint.text, "tcp://node-1:7077");
    assert_ok(cue_endpoint_split("*:65535", &tcp, &net.error));
    cr_assert_str_eq(tcp.host, "*");
    cr_assert_eq(tcp.port, 65535);
}

Test(endpoints, that_libzmq_would_misread_are_refused) {
    const char *const wrong[] = {"",           "host",      "host:",  ":1",
                                 "host:99999", "h:-1",      "::1:80", "h:1 x",
                                 "a:1;host:2", "udp://h:1", "local",  "[h]:1"};
    cue_tcp_t tcp;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_fails(cue_endpoint_split(wrong[i], &tcp, &net.error), CUE_EUSAGE, "HOST:PORT");
    cue_endpoint_t endpoint;
    assert_fails(cue_endpoint_make("host", 65536, &endpoint, &net.error), CUE_EUSAGE, "65535");
    char long_name[400] = {0};
    memset(long_name, 'a', sizeof long_name - 1);
    assert_fails(cue_endpoint_make(long_name, 1, &endpoint, &net.error), CUE_EUSAGE, "HOST:PORT");
}

Test(endpoints, the_way_to_loopback_is_by_loopback) {
    char address[CUE_HOST_BYTES];
    assert_ok(cue_host_toward("localhost", address, &net.error));
    cr_assert_str_eq(address, "127.0.0.1");
}
