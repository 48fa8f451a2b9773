#include "net.h"

#include "base/frame.h"
#include "base/random.h"
#include "live/net/transfer.h"
#include "live/net/transfer_wire.h"
#include <dirent.h>
#include <pthread.h>

enum { MIB = 1 << 20, LARGE = 3 * MIB + 17 };

static cue_io_t *io;
static cue_block_server_t *server;
static cue_block_client_t *client;
static cue_endpoint_t bound;
static uint8_t truth[LARGE], got[LARGE];

static void new_client(cue_block_client_options_t options) {
    cue_block_client_destroy(&client);
    if (options.timeout_us == 0) options.timeout_us = UINT64_MAX;
    if (options.keys.secret_key[0] == '\0') options.keys = net.keys;
    options.compress = true;
    client = cue_block_client_new(net.context, &options, &net.error);
}

/* Noise, with stretches that compress. */
static void start(void) {
    net_start();
    cue_random_t random = {1};
    for (size_t i = 0; i < LARGE; i++)
        truth[i] = (uint8_t)(i / 300000 % 2 ? i / 100 : cue_random(&random));
    io = cue_store_new(&(cue_store_options_t){.parent = net.folder, .host = "a"}, &net.error);
    server =
        cue_block_server_new(net.context, net.gate, io, ANY_PORT, &net.keys, &bound, &net.error);
    cr_assert_not_null(server, "%s", net.error.message);
    new_client((cue_block_client_options_t){0});
}

static void stop(void) {
    cue_block_client_destroy(&client);
    cue_block_server_destroy(&server);
    cue_store_destroy(&io);
    net_stop();
}

TestSuite(transfer, .init = start, .fini = stop, .timeout = 120);

static cue_block_id_t id_of(uint64_t part) { return (cue_block_id_t){CUE_BLOCK_CACHE, 1, part}; }

/* Blocks of odd parts go to disk. */
static void put(uint64_t part, const uint8_t *bytes, size_t size) {
    cue_file_t *file;
    assert_ok(io->ops->create_block(io, id_of(part), part % 2 ? 0 : LARGE, &file, &net.error));
    assert_ok(file->ops->append(file, cue_bytes(bytes, size), &net.error));
    assert_ok(file->ops->finish(file, &net.error));
    file->ops->close(file);
}

static int fetch(uint64_t part, cue_file_t **file, cue_error_t *error) {
    cue_peer_t holder = {.executor = 7, .endpoint = bound.text};
    return cue_block_fetch(client, &holder, id_of(part), file, error);
}

static cue_file_t *opened(uint64_t part) {
    cue_file_t *file;
    assert_ok(fetch(part, &file, &net.error));
    return file;
}

static void assert_reads(cue_file_t *file, size_t offset, size_t size) {
    assert_ok(file->ops->read(file, offset, got, size, &net.error));
    cr_assert_eq(memcmp(got, truth + offset, size), 0, "%zu bytes at %zu", size, offset);
}

static void assert_serves(uint64_t part, size_t size) {
    put(part, truth, size);
    cue_file_t *file = opened(part);
    cr_assert_eq(file->size, size);
    assert_reads(file, 0, size);
    assert_fails(file->ops->read(file, size, got, 1, &net.error), CUE_EINPUT, "cut short");
    file->ops->close(file);
}

static int open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder) != NULL) count++;
    closedir(folder);
    return count;
}

Test(transfer, blocks_of_every_size_arrive_from_memory_and_from_disk) {
    const size_t sizes[] = {0, 1, 4096, 65536, 65537, CUE_CHUNK_BYTES, CUE_CHUNK_BYTES + 1, LARGE};
    for (size_t i = 0; i < 2 * CUE_LENGTH(sizes); i++) assert_serves(i, sizes[i / 2]);
}

Test(transfer, a_small_block_and_the_end_of_a_large_one_take_one_round_trip) {
    put(0, truth, 50000);
    put(1, truth, LARGE);
    cue_file_t *small = opened(0), *large = opened(1);
    cue_block_server_destroy(&server);
    assert_reads(small, 0, 50000);
    assert_reads(large, LARGE - 8000, 8000);
    assert_fails(large->ops->read(large, 0, got, 1, &net.error), CUE_EINPUT, "executor 7 at tcp:");
    small->ops->close(small);
    large->ops->close(large);
}

/* Reads a few files by turns, mostly onward. Returns NULL if every byte was right. */
static void *wander(void *seed) {
    cue_random_t random = {(uintptr_t)seed};
    cue_error_t error;
    cue_file_t *files[3];
    size_t at[3] = {0};
    for (size_t i = 0; i < 3; i++)
        if (fetch(i % 2, &files[i], &error) != 0) return strdup(error.message);
    uint8_t *out = malloc(LARGE);
    char *fault = NULL;
    for (size_t step = 0, i = 0; step < 300 && fault == NULL; step++) {
        if (cue_random(&random) % 8 == 0) i = cue_random(&random) % 3;
        if (cue_random(&random) % 16 == 0 || at[i] == LARGE) at[i] = cue_random(&random) % LARGE;
        size_t size = cue_random(&random) % (step % 10 == 0 ? 600000 : 70000);
        size = CUE_MIN(size, LARGE - at[i]);
        if (files[i]->ops->read(files[i], at[i], out, size, &error) != 0)
            fault = strdup(error.message);
        else if (memcmp(out, truth + at[i], size) != 0)
            fault = strdup("wrong bytes");
        at[i] += size;
    }
    for (size_t i = 0; i < 3; i++) files[i]->ops->close(files[i]);
    free(out);
    return fault;
}

Test(transfer, any_reads_are_right_with_more_threads_and_files_than_connections) {
    put(0, truth, LARGE);
    put(1, truth, LARGE);
    cr_assert_null(wander((void *)9));
    new_client((cue_block_client_options_t){.connections = 2});
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, wander, (void *)i); // NOLINT(performance-no-int-to-ptr)
    for (size_t i = 0; i < 4; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        cr_assert_null(fault, "%s", (char *)fault);
    }
}

Test(transfer, an_open_block_outlives_its_removal_until_it_is_closed) {
    assert_serves(0, 1);
    int before = open_descriptors();
    put(1, truth, LARGE);
    cue_file_t *file = opened(1);
    io->ops->remove_block(io, id_of(1));
    assert_reads(file, 0, LARGE);
    file->ops->close(file);
    assert_fails(fetch(1, &file, &net.error), CUE_EINPUT, "cache-1-1");
    cr_assert_eq(open_descriptors(), before);
}

Test(transfer, many_open_files_cost_few_descriptors_and_never_mix_versions) {
    static cue_file_t *files[500];
    put(1, truth, MIB);
    int before = open_descriptors();
    for (size_t i = 0; i < CUE_LENGTH(files); i++) files[i] = opened(1);
    cr_assert_lt(open_descriptors(), before + 150);
    assert_reads(files[0], 0, MIB);
    put(1, truth + 1, MIB);
    assert_fails(files[1]->ops->read(files[1], 0, got, 9, &net.error), CUE_EINPUT, "replaced");
    for (size_t i = 0; i < CUE_LENGTH(files); i++) files[i]->ops->close(files[i]);
}

Test(transfer, holders_that_have_died_cost_no_descriptors) {
    put(0, truth, 100);
    int before = open_descriptors();
    for (int holder = 0; holder < 60; holder++) {
        cue_file_t *file = opened(0);
        file->ops->close(file);
        cue_block_server_destroy(&server);
        server = cue_block_server_new(net.context, net.gate, io, ANY_PORT, &net.keys, &bound,
                                      &net.error);
    }
    cr_assert_lt(open_descriptors(), before + 60);
}

Test(transfer, a_wrong_key_gets_no_block) {
    put(0, truth, 10);
    new_client((cue_block_client_options_t){.keys = net.other_keys});
    cue_file_t *file;
    assert_fails(fetch(0, &file, &net.error), CUE_EINPUT, "refused the key");
}

static void send_event(void *socket, const cue_event_t *event) {
    cr_assert(cue_transfer_send(socket, CUE_EMPTY, event));
}

Test(transfer, a_malformed_request_costs_only_its_answer) {
    put(0, truth, LARGE);
    cue_dial_t dial;
    cue_dialling_t dialling = {bound.text, &net.keys, net.keys.public_key, MIB};
    assert_ok(cue_dial_open(&dial, net.context, &dialling, &net.error));
    for (size_t size = 0; size < 200; size++) zmq_send(dial.socket, truth + size, size, 0);
    zmq_send(dial.socket, "a", 1, ZMQ_SNDMORE);
    send_event(dial.socket, CUE_EVENT(block_open, 1, id_of(0)));
    send_event(dial.socket, CUE_EVENT(drain, 0));
    send_event(dial.socket, CUE_EVENT(block_close, 5));
    send_event(dial.socket, CUE_EVENT(block_open, 2, id_of(0)));

    cue_heap_t heap = {0};
    cue_arena_t arena = {.heap = &heap};
    cue_event_t answer;
    cue_cursor_t cursor = cue_cursor(cue_bytes(got, zmq_recv(dial.socket, got, MIB, 0)), &arena);
    cr_assert(cue_unpack_event(&cursor, &answer));
    cr_assert_eq(answer.block_chunk.request, 2);

    const cue_opened_t hold = answer.block_chunk.opened;
    const cue_ev_block_read_t reads[] = {
        {3, hold, UINT64_MAX, 2}, {4, hold, LARGE, 1}, {5, hold, 0, MIB}, {6, {id_of(0)}, 0, 1}};
    for (size_t i = 0; i < CUE_LENGTH(reads); i++) {
        send_event(dial.socket, &(cue_event_t){.type = CUE_EV_BLOCK_READ, .block_read = reads[i]});
        cursor = cue_cursor(cue_bytes(got, zmq_recv(dial.socket, got, MIB, 0)), &arena);
        cr_assert(cue_unpack_event(&cursor, &answer));
        cr_assert_eq(answer.type, CUE_EV_BLOCK_REFUSED);
    }
    cue_heap_clear(&heap);
    cue_dial_close(&dial, 0);
    assert_serves(1, LARGE);
}

Test(transfer, a_chunk_is_compressed_only_if_that_pays_and_any_damage_shows) {
    static uint8_t room[CUE_CHUNK_BYTES];
    for (size_t offset = 0; offset <= 300000; offset += 300000) {
        cue_ev_block_chunk_t chunk = {.offset = offset};
        cue_chunk_wrap(&chunk, cue_bytes(truth + offset, 100000), room);
        cr_assert_eq(chunk.bytes.size<chunk.size, offset> 0);
        cr_assert(cue_chunk_unwrap(&chunk, got));
        cr_assert_arr_eq(got, truth + offset, 100000);
        chunk.offset++;
        cr_assert_not(cue_chunk_unwrap(&chunk, got));
        chunk.offset--;
        ((uint8_t *)chunk.bytes.data)[chunk.bytes.size - 1] ^= 1;
        cr_assert_not(cue_chunk_unwrap(&chunk, got));
    }
}

/* ---- A holder that takes the request and then misbehaves ---- */

static void *mock;
static atomic_bool halt;
typedef enum { STAY_SILENT, RAISE_FLAG, STOP_CLIENT, HANG_UP, TALK_NONSENSE, LIE } act_t;

static void *act(void *context) {
    char peer[16];
    cue_bytes_t id = cue_bytes(peer, zmq_recv(mock, peer, sizeof peer, 0));
    zmq_recv(mock, &(char){0}, 1, 0);
    switch (*(act_t *)context) {
    case STAY_SILENT: break;
    case RAISE_FLAG: halt = true; break;
    case STOP_CLIENT: cue_block_client_stop(client); break;
    case HANG_UP: cue_socket_close(&mock); break;
    case TALK_NONSENSE: cue_transfer_send(mock, id, CUE_EVENT(drain, 0)); break;
    case LIE:
        cue_transfer_send(mock, id, CUE_EVENT(block_chunk, 1, {.size = 2}, 0, 2, 0, {"ab", 2}));
    }
    return NULL;
}

static int fetch_from_one_that(act_t acts) {
    mock = cue_socket_new(net.context, ZMQ_ROUTER, &net.error);
    cue_listening_t listening = {ANY_PORT, &net.keys, net.keys.public_key, MIB};
    assert_ok(cue_gate_listen(net.gate, mock, &listening, &bound, &net.error));
    pthread_t thread;
    if (acts != STAY_SILENT) pthread_create(&thread, NULL, act, &acts);
    cue_file_t *file;
    int code = fetch(0, &file, &net.error);
    if (acts != STAY_SILENT) pthread_join(thread, NULL);
    cue_socket_close(&mock);
    return code;
}

Test(transfer, a_holder_that_dies_fails_the_fetch_without_a_timeout) {
    assert_fails(fetch_from_one_that(HANG_UP), CUE_EINPUT, "closed the connection");
}

Test(transfer, a_holder_that_is_silent_is_given_up_at_the_timeout) {
    new_client((cue_block_client_options_t){.timeout_us = 100000});
    assert_fails(fetch_from_one_that(STAY_SILENT), CUE_EINPUT, "spark.network.timeout");
}

Test(transfer, a_wait_is_broken_off_by_its_flag_or_by_stopping_the_client) {
    cue_block_fetch_heed(&halt);
    assert_fails(fetch_from_one_that(RAISE_FLAG), CUE_ECANCELLED, "broken off");
    cue_block_fetch_heed(NULL);
    assert_fails(fetch_from_one_that(STOP_CLIENT), CUE_ECANCELLED, "broken off");
}

Test(transfer, a_bad_answer_is_a_failed_fetch) {
    assert_fails(fetch_from_one_that(LIE), CUE_EINPUT, "damaged");
    assert_fails(fetch_from_one_that(TALK_NONSENSE), CUE_EINPUT, "malformed");
}
