/* A command as the argument of its function: numbers, then texts with their terminators. */
#include "command/command.h"

enum { VERSION = 1 };
enum { AT_VERSION, READS, WRITES, TIMEOUT, GRACE, IS_RETRIED, NONCE, RESOURCES_SIZE, NUMBERS };

cue_bytes_t cue_command_pack(const cue_command_t *command, cue_heap_t *heap) {
    const int64_t numbers[NUMBERS] = {VERSION,
                                      command->reads,
                                      command->writes,
                                      command->timeout_ms,
                                      command->grace_ms,
                                      command->is_retried,
                                      (int64_t)command->nonce,
                                      (int64_t)command->resources.size};
    const char *const texts[] = {command->stage, command->command, command->folder,
                                 command->log_folder, command->stdout_folder};
    cue_buffer_t packed = {0};
    for (size_t i = 0; i < NUMBERS; i++)
        cue_append(heap, &packed, cue_int(&(cue_number_t){0}, numbers[i]));
    for (size_t i = 0; i < CUE_LENGTH(texts); i++)
        cue_append(heap, &packed, cue_bytes(texts[i], strlen(texts[i]) + 1));
    cue_append(heap, &packed, command->resources);
    cue_append(heap, &packed, command->environment);
    return cue_buffer_bytes(&packed);
}

bool cue_command_unpack(cue_command_t *command, cue_bytes_t bytes) {
    const char *at = bytes.data, *end = at + bytes.size;
    int64_t numbers[NUMBERS];
    if (bytes.size <= sizeof numbers || end[-1] != '\0') return false;
    for (size_t i = 0; i < NUMBERS; i++, at += sizeof(cue_number_t))
        numbers[i] = cue_to_int(cue_bytes(at, sizeof(cue_number_t)));
    *command = (cue_command_t){(cue_form_t)numbers[READS], (cue_form_t)numbers[WRITES],
                               numbers[TIMEOUT],           numbers[GRACE],
                               numbers[IS_RETRIED] != 0,   (uint64_t)numbers[NONCE]};
    const char **texts[] = {&command->stage, &command->command, &command->folder,
                            &command->log_folder, &command->stdout_folder};
    for (size_t i = 0; i < CUE_LENGTH(texts); i++, at += strlen(at) + 1) {
        if (at == end) return false;
        *texts[i] = at;
    }
    const size_t size = (size_t)numbers[RESOURCES_SIZE];
    if (numbers[AT_VERSION] != VERSION || size > (size_t)(end - at)) return false;
    command->resources = cue_bytes(at, size);
    command->environment = cue_bytes(at + size, (size_t)(end - at) - size);
    return true;
}
