/* The reader of shuffle files, and so of every block. Random bytes never get past a checksum, so
 * the input is used three ways: as a file; as the records of a frame with a right checksum; and as
 * records to write, of which a damaged copy must give an error or the very same records. */
#include "fuzz.h"

#include "data/records.h"

typedef struct {
    cue_file_t file;
    const uint8_t *bytes;
} file_t;

static cue_heap_t heap;
static cue_error_t error;
static struct {
    uint32_t segments;
    size_t ahead_bytes;
    bool in_memory;
} shape;

static int read_bytes(cue_file_t *file, uint64_t offset, void *out, size_t size,
                      cue_error_t *unused) {
    (void)unused;
    assert(offset <= file->size && size <= file->size - offset);
    memcpy(out, ((file_t *)file)->bytes + offset, size);
    return 0;
}

/* Gives the segment's records, encoded one after another. Returns false if it is damaged. */
static bool read_segment(cue_bytes_t block, uint32_t segment, cue_bytes_t *records) {
    static const cue_file_ops_t OPS = {.read = read_bytes};
    /* A copy of just that size, so that the sanitizer sees a read past its end. */
    const uint8_t *bytes = memcpy(cue_try_alloc(&heap, block.size), block.data, block.size);
    file_t file = {{&OPS, block.size, shape.in_memory ? bytes : NULL}, bytes};
    cue_block_reader_t reader = {&heap, shape.ahead_bytes};
    cue_buffer_t read = {0};
    cue_record_t record;
    int code = cue_block_open(&reader, &file.file, segment, shape.segments, &error);
    while (code >= 0 && (code = cue_block_next(&reader, &record, &error)) == 1)
        cue_try_encode(&heap, &read, record.key, record.value);
    assert(code == 0 || code == CUE_EINPUT);
    *records = cue_buffer_bytes(&read);
    return code == 0;
}

static void read_anyhow(cue_bytes_t block) {
    for (uint32_t segment = 0; segment < shape.segments; segment++)
        read_segment(block, segment, &(cue_bytes_t){0});
}

static void read_as_one_frame(cue_bytes_t input) {
    cue_block_writer_t writer = {&heap, &error, NULL, SIZE_MAX / 8};
    cue_block_put(&writer, CUE_EMPTY, CUE_EMPTY);
    cue_try_append(&heap, &writer.buffer, input);
    for (uint32_t segment = 0; segment < shape.segments; segment++) cue_block_end_segment(&writer);
    cue_block_end(&writer);
    read_anyhow(cue_buffer_bytes(&writer.buffer));
}

static void write_damage_and_read(cue_bytes_t input) {
    size_t position = take_byte(&input) * 256U;
    position += take_byte(&input);
    uint8_t flips = take_byte(&input), cut = take_byte(&input);
    uint32_t chosen = take_byte(&input) % shape.segments;
    cue_block_writer_t writer = {&heap, &error, NULL, 1 + take_byte(&input)};
    cue_buffer_t written = {0};
    for (uint32_t segment = 0; segment < shape.segments; segment++) {
        for (int left = take_byte(&input) % 32; left > 0; left--) {
            cue_bytes_t key = take_bytes(&input, take_byte(&input));
            /* Some are long, since a small block is read in another way. */
            static const uint8_t ZEROS[UINT8_MAX * 16];
            cue_bytes_t value = cue_bytes(ZEROS, take_byte(&input) * 16U);
            cue_block_put(&writer, key, value);
            if (segment == chosen) cue_try_encode(&heap, &written, key, value);
        }
        cue_block_end_segment(&writer);
    }
    cue_block_end(&writer);

    cue_bytes_t block = cue_buffer_bytes(&writer.buffer), read;
    bool whole = read_segment(block, chosen, &read);
    assert(whole && equal(read, cue_buffer_bytes(&written)));
    writer.buffer.items[block.size - 1 - position % block.size] ^= flips;
    block.size -= CUE_MIN(cut, block.size);
    if (read_segment(block, chosen, &read)) assert(equal(read, cue_buffer_bytes(&written)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    cue_bytes_t input = cue_bytes(data, size);
    uint8_t choices = take_byte(&input);
    shape.segments = 1 + choices % 4;
    shape.in_memory = (choices & 4) != 0;
    shape.ahead_bytes = take_byte(&input);
    read_anyhow(input);
    read_as_one_frame(input);
    write_damage_and_read(input);
    cue_heap_clear(&heap);
    return 0;
}
