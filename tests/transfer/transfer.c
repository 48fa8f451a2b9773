/* Measures block transfer over loopback beside a bare CURVE socket, and prints a line of JSON.
 * With --verify it instead reads the block once and checks every byte.
 *
 * The block is generated as it is read, by copying from a pattern, as a read from the page cache
 * would. Sender and receiver have a context each, as two processes would. */
#include "live/net/transfer.h"
#include "base/heap.h"
#include "base/random.h"
#include "live/clock.h"
#include "live/net/dial.h"
#include "live/net/sockets.h"
#include <getopt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#define USAGE "usage: transfer [--mib N] [--read-kib N] [--runs N] [--text] [--verify]\n"

/* The period is prime, so that bytes from a wrong offset, even 2^31 or 2^32 away, differ. */
enum { MIB = 1 << 20, PERIOD = 4194301, MOST_RUNS = 99 };

static struct {
    long mib, read_kib, runs;
    bool text, verify;
} options = {512, 64, 5};

static uint8_t pattern[PERIOD + MIB];
static cue_keys_t keys;
static cue_error_t error;
static void *sending, *receiving;
static cue_gate_t *gate;

static void require(bool good) {
    if (good) return;
    fprintf(stderr, "transfer: %s\n", error.message);
    exit(1);
}

static void make_pattern(void) {
    static const char *const WORDS[] = {"stage ", "task ", "executor ", "shuffle\n"};
    cue_random_t random = {1};
    for (size_t at = 0; at < PERIOD;) {
        uint64_t noise = cue_random(&random);
        cue_bytes_t piece = cue_bytes(&noise, sizeof noise);
        if (options.text) piece = cue_bytes(WORDS[noise % 4], strlen(WORDS[noise % 4]));
        memcpy(pattern + at, piece.data, piece.size);
        at += piece.size;
    }
    memcpy(pattern + PERIOD, pattern, MIB);
}

/* ---- Through the block server and client ---- */

static int read_pattern(cue_file_t *file, uint64_t offset, void *out, size_t size,
                        cue_error_t *unused) {
    (void)file, (void)unused;
    memcpy(out, pattern + offset % PERIOD, size);
    return 0;
}

static void close_pattern(cue_file_t *file) { (void)file; }

static int open_pattern(cue_io_t *io, const cue_peer_t *holder, cue_block_id_t id,
                        cue_file_t **file, cue_error_t *unused) {
    (void)io, (void)holder, (void)id, (void)unused;
    static const cue_file_ops_t OPS = {.read = read_pattern, .close = close_pattern};
    static cue_file_t block = {&OPS};
    block.size = (uint64_t)options.mib * MIB;
    *file = &block;
    return 0;
}

static void read_all(cue_file_t *file) {
    static uint8_t out[MIB];
    for (uint64_t at = 0, size; at < file->size; at += size) {
        size = CUE_MIN((uint64_t)options.read_kib << 10, file->size - at);
        require(file->ops->read(file, at, out, size, &error) == 0);
        if (options.verify && memcmp(out, pattern + at % PERIOD, size) != 0)
            require(cue_error_set(&error, CUE_EINPUT, "wrong bytes in MiB %ld", (long)(at / MIB)) ==
                    0);
    }
}

static void move_block(void) {
    cue_io_t io = {.ops = &(cue_io_ops_t){.open_block = open_pattern}};
    cue_endpoint_t bound;
    cue_block_server_t *server =
        cue_block_server_new(sending, gate, &io, "127.0.0.1:0", &keys, &bound, &error);
    cue_block_client_t *client = cue_block_client_new(
        receiving, &(cue_block_client_options_t){keys, 120000000, .compress = true}, &error);
    require(server != NULL && client != NULL);
    cue_file_t *file;
    require(cue_block_fetch(client, &(cue_peer_t){.endpoint = bound.text}, (cue_block_id_t){0},
                            &file, &error) == 0);
    if (file->size != (uint64_t)options.mib * MIB)
        require(cue_error_set(&error, CUE_EINPUT, "the block has the wrong size") == 0);
    read_all(file);
    file->ops->close(file);
    cue_block_client_destroy(&client);
    cue_block_server_destroy(&server);
}

/* ---- Through a bare socket: frames of 1 MiB, not copied, checked or asked for ---- */

static void *send_frames(void *socket) {
    for (long i = 0; i < options.mib; i++) zmq_send_const(socket, pattern, MIB, 0);
    return NULL;
}

static void move_frames(void) {
    void *socket = cue_socket_new(sending, ZMQ_DEALER, &error);
    cue_endpoint_t bound;
    cue_listening_t listening = {"127.0.0.1:0", &keys, keys.public_key, MIB};
    require(socket != NULL && cue_gate_listen(gate, socket, &listening, &bound, &error) == 0);
    cue_dial_t dial;
    require(cue_dial_open(&dial, receiving,
                          &(cue_dialling_t){bound.text, &keys, keys.public_key, MIB}, &error) == 0);
    pthread_t sender;
    pthread_create(&sender, NULL, send_frames, socket);
    for (long i = 0; i < options.mib; i++) zmq_recv(dial.socket, &(char){0}, 1, 0);
    pthread_join(sender, NULL);
    cue_dial_close(&dial, 0);
    cue_socket_close(&socket);
}

/* ---- Measuring ---- */

static double rate_mb_per_s(void (*move)(void)) {
    uint64_t start_us = cue_clock_us();
    move();
    return (double)options.mib * MIB / (double)(cue_clock_us() - start_us);
}

static int compare_rates(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *rates) {
    qsort(rates, (size_t)options.runs, sizeof *rates, compare_rates);
    return rates[options.runs / 2];
}

static void measure(void) {
    double bare[MOST_RUNS], blocks[MOST_RUNS];
    for (long run = 0; run < options.runs; run++) {
        bare[run] = rate_mb_per_s(move_frames);
        blocks[run] = rate_mb_per_s(move_block);
    }
    printf(
        "{\"mib\": %ld, \"bare_mb_per_s\": %.0f, \"transfer_mb_per_s\": %.0f, \"ratio\": %.2f}\n",
        options.mib, median(bare), median(blocks), median(blocks) / median(bare));
}

static bool take_number(long most, long *number) {
    char *end;
    *number = strtol(optarg, &end, 10);
    return *end == '\0' && *number >= 1 && *number <= most;
}

static bool take_options(int argc, char **argv) {
    static const struct option KNOWN[] = {{"mib", 1, NULL, 'm'},    {"read-kib", 1, NULL, 'k'},
                                          {"runs", 1, NULL, 'r'},   {"text", 0, NULL, 't'},
                                          {"verify", 0, NULL, 'v'}, {0}};
    bool good = true;
    for (int letter; good && (letter = getopt_long(argc, argv, "", KNOWN, NULL)) != -1;)
        switch (letter) {
        case 'm': good = take_number(MIB, &options.mib); break;
        case 'k': good = take_number(MIB >> 10, &options.read_kib); break;
        case 'r': good = take_number(MOST_RUNS, &options.runs); break;
        case 't': options.text = true; break;
        case 'v': options.verify = true; break;
        default: good = false;
        }
    return good && optind == argc;
}

int main(int argc, char **argv) {
    if (!take_options(argc, argv)) {
        fputs(USAGE, stderr);
        return 2;
    }
    make_pattern();
    sending = zmq_ctx_new();
    receiving = zmq_ctx_new();
    gate = cue_gate_new(sending, NULL, NULL, &error);
    require(gate != NULL && cue_keys_new(&keys, &error) == 0);
    if (options.verify)
        move_block();
    else
        measure();
    cue_gate_destroy(&gate);
    zmq_ctx_term(sending);
    zmq_ctx_term(receiving);
    return 0;
}
