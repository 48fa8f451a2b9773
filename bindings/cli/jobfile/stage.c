/* The keys of a stage. */
#include "config/location.h"
#include "config/values.h"
#include "jobfile/parsing.h"
#include <ctype.h>

enum { MOST_AMOUNT = 1000 * 1000 };

static bool read_run(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    static const char FORM[] = "a command; put quotes around one that begins with [ or {";
    return cue_read_text(self, node, FORM, &stage->command) &&
           (stage->command[0] != '\0' || cue_refuse_form(self, node, FORM));
}

static bool set_feed(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage,
                     cue_feed_t feed) {
    if (stage->feed == CUE_FEED_NOTHING) return stage->feed = feed, true;
    return CUE_REFUSE(self, node,
                      "a stage takes one of foreach, input and from; to wait for another stage "
                      "without reading it, use 'after'");
}

static bool check_path(cue_parsing_t *self, const cue_yaml_t *node, const char *path) {
    cue_error_t why;
    return cue_check_path(path, self->key, &why) == 0 || CUE_REFUSE(self, node, "%s", why.message);
}

static bool read_paths(cue_parsing_t *self, const cue_yaml_t *node, const char *form,
                       cue_stage_t *stage) {
    if (!cue_read_texts(self, node, form, &stage->texts)) return false;
    CUE_EACH(path, &stage->texts)
        if (!check_path(self, node, *path)) return false;
    return stage->texts.count > 0 || cue_refuse_form(self, node, form);
}

static bool read_items(cue_parsing_t *self, const cue_yaml_t *list, cue_stage_t *stage) {
    if (list->children.count > CUE_MOST_PARTITIONS)
        return CUE_REFUSE(self, list, "there are more than the limit of %d items",
                          CUE_MOST_PARTITIONS);
    self->key = "an item of foreach";
    CUE_EACH(item, &list->children) {
        const char *text = "";
        if (!cue_read_text(self, *item, "a text; put quotes around it", &text)) return false;
        CUE_PUSH(self->heap, &stage->texts, text);
    }
    return true;
}

static bool read_foreach(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    static const char *const KINDS[] = {"glob", "range", NULL};
    if (node->kind == CUE_YAML_LIST)
        return set_feed(self, node, stage, CUE_FEED_LIST) && read_items(self, node, stage);
    if (node->kind != CUE_YAML_MAP || node->children.count != 2)
        return cue_refuse_form(self, node, "one of [a, b], {glob: PATTERN} and {range: N}");
    if (!cue_check_keys(self, node, "kind of foreach", KINDS)) return false;
    const cue_yaml_t *value = node->children.items[1];
    self->key = node->children.items[0]->text;
    if (strcmp(self->key, "range") == 0)
        return set_feed(self, node, stage, CUE_FEED_RANGE) &&
               cue_read_count(self, value, 0, CUE_MOST_PARTITIONS, &stage->range);
    return set_feed(self, node, stage, CUE_FEED_GLOB) &&
           read_paths(self, value, "a pattern, or a list of one or more", stage);
}

static bool read_input(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    static const char FORM[] = "a file, folder or pattern, or a list of one or more";
    return set_feed(self, node, stage, CUE_FEED_INPUT) && read_paths(self, node, FORM, stage);
}

static bool link_stage(cue_parsing_t *self, const cue_yaml_t *name, cue_stages_t *linked) {
    CUE_EACH(other, linked)
        if (strcmp((*other)->name, name->text) == 0)
            return CUE_REFUSE(self, name, "'%s' names '%s' twice", self->key, name->text);
    CUE_EACH(stage, &self->job->stages)
        if (strcmp(stage->name, name->text) == 0) return CUE_PUSH(self->heap, linked, stage), true;
    cue_texts_t names = {0};
    CUE_EACH(stage, &self->job->stages) CUE_PUSH(self->heap, &names, stage->name);
    CUE_PUSH(self->heap, &names, NULL);
    return cue_refuse_name(self, name, "stage", names.items);
}

static bool read_stages(cue_parsing_t *self, const cue_yaml_t *node, cue_stages_t *linked) {
    cue_texts_t names = {0};
    if (!cue_read_texts(self, node, "the name of a stage, or a list of them", &names)) return false;
    if (node->kind == CUE_YAML_TEXT) return link_stage(self, node, linked);
    CUE_EACH(name, &node->children)
        if (!link_stage(self, *name, linked)) return false;
    return true;
}

static bool read_from(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return set_feed(self, node, stage, CUE_FEED_STAGES) && read_stages(self, node, &stage->from) &&
           (stage->from.count > 0 || CUE_REFUSE(self, node, "'from' names no stage"));
}

static bool read_after(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return read_stages(self, node, &stage->after);
}

static bool read_partitions(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    if (stage->partitions > 0)
        return CUE_REFUSE(self, node,
                          "'shuffle' and 'partitions' both give a number; keep one, or write "
                          "`shuffle: true`");
    return cue_read_count(self, node, 1, CUE_MOST_PARTITIONS, &stage->partitions);
}

static bool read_shuffle(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    if (cue_parse_flag(cue_span_of(node->text), &stage->shuffles)) return true;
    stage->shuffles = true;
    if (isdigit((unsigned char)node->text[0])) return read_partitions(self, node, stage);
    return cue_refuse_form(self, node, "a number of partitions, or true");
}

static bool read_output(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    if (!cue_read_text(self, node, "a folder", &stage->output)) return false;
    if (stage->output[0] == '\0') return cue_refuse_form(self, node, "a folder");
    if (cue_parse_choice(cue_span_of(stage->output), "null true false", &(int){0}))
        return cue_refuse_form(self, node, "a folder; leave it out, or put ./ before the name");
    if (strpbrk(stage->output, "$*{") != NULL)
        return CUE_REFUSE(
            self, node,
            "no variable or pattern is expanded in 'output', which is one folder for the stdout of "
            "all the stage's tasks; write it with no $, * or {");
    return check_path(self, node, stage->output);
}

static bool read_timeout(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    int64_t time_us;
    if (!cue_parse_time(cue_span_of(node->text), "s", &time_us) || time_us < 1000)
        return cue_refuse_form(self, node,
                               "a whole number above 0 with ms, s, m, h or d, as in 90s");
    stage->timeout_ms = time_us / 1000;
    return true;
}

static bool read_retries(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return cue_read_count(self, node, 0, MOST_AMOUNT, &stage->retries);
}

static bool read_cpus(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return cue_read_count(self, node, 1, MOST_AMOUNT, &stage->cpus);
}

static bool read_resources(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    if (node->kind != CUE_YAML_MAP) return cue_refuse_form(self, node, "a map, as in {gpu: 1}");
    CUE_EACH_ENTRY(entry, node) {
        cue_amount_t resource = {self->key = entry[0]->text};
        if (!cue_is_made_of(resource.name, "_-.") || strcmp(resource.name, "cpus") == 0)
            return CUE_REFUSE(self, entry[0],
                              "'%.80s' is no name for a resource; use letters and digits, and ask "
                              "for cores with the stage's own 'cpus'",
                              resource.name);
        if (!cue_read_count(self, entry[1], 1, MOST_AMOUNT, &resource.amount)) return false;
        CUE_PUSH(self->heap, &stage->resources, resource);
    }
    return true;
}

static bool read_prefer(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return cue_read_texts(self, node, "a host, or a list of them", &stage->hosts);
}

/* Whether the text has $NAME or ${NAME. */
static bool refers_to(const char *text, const char *name) {
    const size_t size = strlen(name);
    while ((text = strchr(text, '$')) != NULL) {
        text += text[1] == '{' ? 2 : 1;
        if (strncmp(text, name, size) == 0 && !isalnum((unsigned char)text[size]) &&
            text[size] != '_')
            return true;
    }
    return false;
}

static bool read_env(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    if (node->kind != CUE_YAML_MAP) return cue_refuse_form(self, node, "a map, as in {LC_ALL: C}");
    CUE_EACH_ENTRY(entry, node) {
        const char *name = self->key = entry[0]->text, *value = "";
        if (!cue_is_made_of(name, "_") || isdigit((unsigned char)name[0]))
            return CUE_REFUSE(self, entry[0],
                              "'%.80s' is no name for a variable; use letters, digits and _", name);
        if (!entry[1]->is_blank && !cue_read_text(self, entry[1], "a text", &value)) return false;
        if (refers_to(value, name))
            return CUE_REFUSE(self, entry[1],
                              "nothing in 'env' is expanded, so this would lose what $%.80s holds; "
                              "export it in the command",
                              name);
        CUE_PUSH(self->heap, &stage->environment, cue_format(self->heap, "%s=%s", name, value));
    }
    return true;
}

static bool read_speculate(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return cue_read_flag(self, node, &stage->speculates);
}

static bool read_deterministic(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage) {
    return cue_read_flag(self, node, &stage->is_deterministic);
}

static bool check_whole(cue_parsing_t *self, const cue_stage_t *stage) {
    const cue_yaml_t *map = stage->written;
    if (stage->command == NULL)
        return CUE_REFUSE(self, map, "stage '%s' has no command; add `run: COMMAND`", stage->name);
    if (stage->shuffles && stage->feed < CUE_FEED_INPUT)
        return CUE_REFUSE(
            self, cue_yaml_get(map, "shuffle"),
            "'shuffle' sorts the lines that a stage reads; give it 'from' or 'input'");
    if (stage->partitions > 0 && cue_stage_has_items(stage))
        return CUE_REFUSE(self, cue_yaml_get(map, "partitions"),
                          "'foreach' makes a partition of each item; put 'partitions' on the stage "
                          "that reads it");
    return true;
}

/* In the order that they are read. */
static const struct {
    const char *name;
    bool (*read)(cue_parsing_t *self, const cue_yaml_t *node, cue_stage_t *stage);
} KEYS[] = {
    {"run", read_run},
    {"foreach", read_foreach},
    {"input", read_input},
    {"from", read_from},
    {"shuffle", read_shuffle},
    {"after", read_after},
    {"output", read_output},
    {"partitions", read_partitions},
    {"timeout", read_timeout},
    {"retries", read_retries},
    {"cpus", read_cpus},
    {"resources", read_resources},
    {"prefer", read_prefer},
    {"env", read_env},
    {"speculate", read_speculate},
    {"deterministic", read_deterministic},
};

bool cue_read_stage(cue_parsing_t *self, cue_stage_t *stage) {
    const char *names[CUE_LENGTH(KEYS) + 1] = {NULL};
    for (size_t i = 0; i < CUE_LENGTH(KEYS); i++) names[i] = KEYS[i].name;
    self->key = stage->name;
    if (stage->written->kind != CUE_YAML_MAP)
        return cue_refuse_form(self, stage->written, "a map, as in {run: COMMAND}");
    if (!cue_check_keys(self, stage->written, "key of a stage", names)) return false;
    stage->retries = -1;
    stage->is_deterministic = true;
    for (size_t i = 0; i < CUE_LENGTH(KEYS); i++) {
        const cue_yaml_t *value = cue_yaml_get(stage->written, self->key = KEYS[i].name);
        if (value != NULL && !KEYS[i].read(self, value, stage)) return false;
    }
    return check_whole(self, stage);
}
