/* What a leg reads, and the signature that tells --resume whether that has changed. */
#include "run/state.h"

#include "disk.h"
#include <glob.h>
#include <unistd.h>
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

/* A file's size and time of change stand for its contents. A folder has no stamp, since the command
 * that it is the item of may well write there. */
static uint64_t stamp_of(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0 || S_ISDIR(info.st_mode)) return 0;
    return cue_mix((uint64_t)info.st_size, (uint64_t)cue_modified_ns(&info));
}

static const char *absolute(cue_walk_t *walk, const char *path) {
    return path[0] == '/' ? path
                          : cue_format(&walk->heap, "%s/%s", walk->run->request.folder, path);
}

/* What is given, as an absolute path or pattern. The name of the job's folder is no pattern. */
static const char *spell_out(cue_walk_t *walk, const char *given, bool *is_pattern) {
    const char *path = absolute(walk, given);
    *is_pattern = access(path, F_OK) != 0 && strpbrk(given, GLOB_MARKS) != NULL;
    if (!*is_pattern || given[0] == '/') return path;
    cue_buffer_t folder = {0};
    for (const char *at = walk->run->request.folder; *at != '\0'; at++) {
        if (*at == '\\' || strchr(GLOB_MARKS, *at) != NULL) CUE_PUSH(&walk->heap, &folder, '\\');
        CUE_PUSH(&walk->heap, &folder, *at);
    }
    return cue_format(&walk->heap, "%.*s/%s", (int)folder.count, (char *)folder.items, given);
}

static int refuse(cue_walk_t *walk, const char *why) {
    return cue_error_set(&walk->error, CUE_EINPUT, "%s:%d: stage '%s': %s", walk->run->request.path,
                         walk->first->written->line, walk->first->name, why);
}

/* It is called from within other libraries, so it cannot jump to the guard. */
static int add_path(void *context, const char *path, int64_t size) {
    cue_walk_t *walk = context;
    (void)size;
    const size_t bytes = strlen(path) + 1;
    char *copy = cue_try_alloc(&walk->heap, bytes);
    if (copy == NULL || !CUE_TRY_RESERVE(&walk->heap, &walk->texts, 1))
        return cue_error_no_memory(&walk->error);
    walk->texts.items[walk->texts.count++] = memcpy(copy, path, bytes);
    return 0;
}

/* ---- input ---- */

static int survey_input(cue_walk_t *walk) {
    const char *folder = walk->run->request.folder, *path = NULL;
    CUE_EACH(given, &walk->first->texts) {
        path = spell_out(walk, *given, &(bool){0});
        if (cue_list_files(walk->run->runs->engine, &path, 1, add_path, walk) != 0)
            return walk->error.code != 0 ? walk->error.code : refuse(walk, cue_error());
    }
    /* The job's folder may be moved between runs. */
    CUE_EACH(file, &walk->texts) {
        const size_t skipped = strncmp(*file, folder, strlen(folder)) == 0 ? strlen(folder) : 0;
        walk->signature = cue_mix(cue_mix_text(walk->signature, *file + skipped), stamp_of(*file));
    }
    if (walk->texts.count == 0) CUE_PUSH(&walk->heap, &walk->texts, path); /* an empty folder */
    return cue_walk_check_spared(walk);
}

/* ---- foreach: {glob: ...} ---- */

/* glob(3) has . and .. among the matches of .* */
static bool is_item(const char *name) {
    return strcmp(name, "_SUCCESS") != 0 && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Each is spelled as the pattern is: relative to the job's folder, or absolute. */
static int add_matches(cue_walk_t *walk, const char *given) {
    bool is_pattern;
    const char *pattern = spell_out(walk, given, &is_pattern);
    if (!is_pattern) return access(pattern, F_OK) == 0 ? add_path(walk, given, 0) : 0;
    const size_t skipped = given[0] != '/' ? strlen(walk->run->request.folder) + 1 : 0;
    glob_t found = {0};
    int code = glob(pattern, GLOB_BRACE, NULL, &found) == GLOB_NOSPACE
                   ? cue_error_no_memory(&walk->error)
                   : 0;
    for (size_t i = 0; code == 0 && i < found.gl_pathc; i++)
        if (is_item(cue_path_name(found.gl_pathv[i])))
            code = add_path(walk, found.gl_pathv[i] + skipped, 0);
    globfree(&found);
    return code;
}

/* A file that several patterns match is one item. */
static void drop_repeats(cue_walk_t *walk) {
    cue_map_t seen = {0};
    size_t kept = 0;
    CUE_EACH(item, &walk->texts) {
        if (cue_map_get_named(&seen, *item) != NULL) continue;
        cue_map_put_named(&walk->heap, &seen, *item, walk);
        walk->texts.items[kept++] = *item;
    }
    walk->texts.count = kept;
}

static int survey_items(cue_walk_t *walk) {
    CUE_EACH(given, &walk->first->texts) {
        const size_t before = walk->texts.count;
        if (add_matches(walk, *given) != 0) return walk->error.code;
        if (walk->texts.count == before)
            return refuse(walk, cue_format(&walk->heap, "cannot read %s: it matches no file",
                                           absolute(walk, *given)));
    }
    drop_repeats(walk);
    walk->stamps = CUE_NEW_ARRAY(&walk->heap, uint64_t, walk->texts.count);
    for (size_t i = 0; i < walk->texts.count; i++)
        walk->stamps[i] = stamp_of(absolute(walk, walk->texts.items[i]));
    return cue_walk_check_spared(walk);
}

/* ---- All kinds ---- */

static uint64_t sign_stage(uint64_t hash, const cue_stage_t *stage) {
    hash = cue_mix_text(cue_mix_text(hash, stage->name), stage->command);
    CUE_EACH(entry, &stage->environment) hash = cue_mix_text(hash, *entry);
    return cue_mix(cue_mix(cue_mix(hash, stage->feed), stage->shuffles), stage->partitions);
}

int cue_walk_survey(cue_walk_t *walk) {
    const cue_stage_t *first = walk->first;
    for (const cue_stage_t *stage = first; stage != NULL; stage = stage->next)
        walk->signature = sign_stage(walk->signature, stage);
    if (first->feed == CUE_FEED_INPUT) return survey_input(walk);
    if (first->feed == CUE_FEED_GLOB) return survey_items(walk);
    if (first->feed == CUE_FEED_LIST) walk->texts = first->texts;
    /* It names no files, so whatever the stages before it did may be its input. */
    const cue_stages_t *lists[] = {&first->from, &first->after};
    for (size_t i = 0; i < CUE_LENGTH(lists); i++)
        CUE_EACH(stage, lists[i])
            walk->signature = cue_mix(walk->signature, walk->run->legs[(*stage)->leg].digest);
    return 0;
}
