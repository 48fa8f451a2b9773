#include "launch/line.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* Both ends are on one host. */
typedef uint64_t length_t;

enum { USUAL_READ_BYTES = 4096 };

bool cue_line_write(int socket, cue_bytes_t frame) {
    length_t length = frame.size;
    struct iovec parts[] = {{&length, sizeof length}, {(void *)frame.data, frame.size}};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent =
            sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t done = CUE_MIN((size_t)sent, part->iov_len);
            *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            sent -= (ssize_t)done;
        }
    }
    return true;
}

/* A child that the writer forked keeps the socket open after the writer's death. */
static bool writer_is_gone(const cue_line_reader_t *reader) {
    struct pollfd polled[] = {{reader->socket, POLLIN}, {reader->exit, POLLIN}};
    while (poll(polled, 2, -1) < 0) continue;
    return polled[0].revents == 0;
}

static int fill(cue_line_reader_t *reader, size_t wanted) {
    cue_buffer_t *received = &reader->received;
    while (received->count < wanted) {
        if (!CUE_TRY_RESERVE(reader->heap, received,
                             CUE_MAX(wanted - received->count, USUAL_READ_BYTES)))
            return CUE_ENOMEM;
        if (reader->exit >= 0 && writer_is_gone(reader)) return 0;
        ssize_t got = recv(reader->socket, received->items + received->count,
                           received->capacity - received->count, 0);
        if (got == 0 || (got < 0 && errno != EINTR)) return 0;
        if (got > 0) received->count += (size_t)got;
    }
    return 1;
}

int cue_line_read(cue_line_reader_t *reader, cue_bytes_t *frame) {
    cue_buffer_t *received = &reader->received;
    received->count -= reader->consumed;
    if (received->count > 0)
        memmove(received->items, received->items + reader->consumed, received->count);
    else
        cue_buffer_reset(received);
    reader->consumed = 0;

    length_t length;
    int result = fill(reader, sizeof length);
    if (result != 1) return result;
    memcpy(&length, received->items, sizeof length);
    if (length > PTRDIFF_MAX) return CUE_ENOMEM;
    result = fill(reader, sizeof length + length);
    if (result != 1) return result;
    reader->consumed = sizeof length + length;
    *frame = cue_bytes(received->items + sizeof length, length);
    return 1;
}
