/* What a leg reads, and the signature that tells --resume whether that has changed. */
#include "run/state.h"

#include "disk.h"
#include <errno.h>
#include <glob.h>
#include <xxhash.h>

static const char GLOB_MARKS[] = "*?[{";

uint64_t cue_mix(uint64_t hash, uint64_t number) {
    cue_number_t room;
    cue_int(&room, (int64_t)number);
    return XXH3_64bits_withSeed(&room, sizeof room, hash);
}

uint64_t cue_mix_text(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text) + 1, hash);
}

static uint64_t stamp_of(const struct stat *info) {
    return cue_mix((uint64_t)info->st_size, (uint64_t)cue_modified_ns(info));
}

static const char *absolute(cue_walk_t *walk, const char *path) {
    return path[0] == '/' ? path
                          : cue_format(&walk->heap, "%s/%s", walk->run->request.folder, path);
}

static bool is_bookkeeping(const char *path, cue_feed_t feed) {
    const char *name = cue_path_name(path);
    return feed == CUE_FEED_INPUT ? name[0] == '.' || name[0] == '_'
                                  : strcmp(name, "_SUCCESS") == 0;
}

/* Adds the matches under a folder, whose own name is no pattern, as the pattern spells them. */
static void add_matches(cue_walk_t *walk, const char *folder, const char *pattern,
                        cue_texts_t *paths) {
    cue_buffer_t whole = {0};
    for (const char *at = folder; pattern[0] != '/' && *at != '\0'; at++) {
        if (*at == '\\' || *at == '}' || strchr(GLOB_MARKS, *at) != NULL)
            CUE_PUSH(&walk->heap, &whole, '\\');
        CUE_PUSH(&walk->heap, &whole, *at);
    }
    const size_t skipped = pattern[0] != '/' ? strlen(folder) + 1 : 0;
    if (skipped > 0) CUE_PUSH(&walk->heap, &whole, '/');
    cue_append(&walk->heap, &whole, cue_bytes(pattern, strlen(pattern) + 1));

    glob_t found = {0};
    bool fits = glob((const char *)whole.items, GLOB_BRACE, NULL, &found) != GLOB_NOSPACE &&
                CUE_TRY_RESERVE(&walk->heap, paths, found.gl_pathc);
    for (size_t i = 0; fits && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + skipped;
        if (is_bookkeeping(path, walk->first->feed)) continue;
        char *copy = cue_try_alloc(&walk->heap, strlen(path) + 1);
        if ((fits = copy != NULL)) paths->items[paths->count++] = memcpy(copy, path, strlen(path));
    }
    globfree(&found);
    if (!fits) cue_heap_exhausted(&walk->heap);
}

static int refuse(cue_walk_t *walk, const char *path, const char *why) {
    return cue_error_set(&walk->error, CUE_EINPUT, "%s:%d: stage '%s' cannot read %s: %s",
                         walk->run->request.path, walk->first->written->line, walk->first->name,
                         path, why);
}

static int list_paths(cue_walk_t *walk) {
    CUE_EACH(given, &walk->first->texts) {
        struct stat info;
        const size_t before = walk->texts.count;
        if (stat(absolute(walk, *given), &info) == 0)
            CUE_PUSH(&walk->heap, &walk->texts, *given);
        else if (strpbrk(*given, GLOB_MARKS) == NULL)
            return refuse(walk, *given, strerror(errno));
        else
            add_matches(walk, walk->run->request.folder, *given, &walk->texts);
        if (walk->texts.count == before)
            return refuse(walk, *given,
                          cue_format(&walk->heap, "it matches no file, seen from %s",
                                     walk->run->request.folder));
    }
    if (walk->texts.count <= CUE_MOST_PARTITIONS) return 0;
    return refuse(walk, walk->first->texts.items[0], "it matches more files than the limit");
}

/* A file's size and time of change stand for its contents; a folder's files for the folder. */
static uint64_t stamp_path(cue_walk_t *walk, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0) return 0;
    if (!S_ISDIR(info.st_mode)) return stamp_of(&info);
    if (walk->first->feed != CUE_FEED_INPUT) return 0; /* Its command may well write there. */
    cue_texts_t names = {0};
    uint64_t stamp = 0;
    add_matches(walk, path, "*", &names);
    CUE_EACH(name, &names)
        if (stat(cue_format(&walk->heap, "%s/%s", path, *name), &info) == 0)
            stamp = cue_mix(cue_mix_text(stamp, *name), stamp_of(&info));
    return stamp;
}

static int survey_files(cue_walk_t *walk) {
    if (list_paths(walk) != 0) return walk->error.code;
    const bool is_input = walk->first->feed == CUE_FEED_INPUT;
    if (!is_input) walk->stamps = CUE_NEW_ARRAY(&walk->heap, uint64_t, walk->texts.count);
    for (size_t i = 0; i < walk->texts.count; i++) {
        const char **text = &walk->texts.items[i], *path = absolute(walk, *text);
        const uint64_t stamp = stamp_path(walk, path);
        if (is_input) {
            walk->signature = cue_mix(cue_mix_text(walk->signature, *text), stamp);
            *text = path;
        } else {
            walk->stamps[i] = stamp;
        }
    }
    return 0;
}

static uint64_t sign_stage(uint64_t hash, const cue_stage_t *stage) {
    hash = cue_mix_text(cue_mix_text(hash, stage->name), stage->command);
    CUE_EACH(entry, &stage->environment) hash = cue_mix_text(hash, *entry);
    return cue_mix(cue_mix(cue_mix(hash, stage->feed), stage->shuffles), stage->partitions);
}

int cue_walk_survey(cue_walk_t *walk) {
    const cue_stage_t *first = walk->first;
    for (const cue_stage_t *stage = first; stage != NULL; stage = stage->next)
        walk->signature = sign_stage(walk->signature, stage);
    if (first->feed == CUE_FEED_GLOB || first->feed == CUE_FEED_INPUT) return survey_files(walk);
    if (first->feed == CUE_FEED_LIST) walk->texts = first->texts;
    /* It names no files, so whatever the stages before it did may be its input. */
    const cue_stages_t *lists[] = {&first->from, &first->after};
    for (size_t i = 0; i < CUE_LENGTH(lists); i++)
        CUE_EACH(stage, lists[i])
            walk->signature = cue_mix(walk->signature, walk->run->legs[(*stage)->leg].digest);
    return 0;
}
