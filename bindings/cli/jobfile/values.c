/* Texts, numbers and flags, and what to say when a value is none. */
#include "config/values.h"
#include "jobfile/parsing.h"
#include <ctype.h>

/* Linux takes 128 KiB for one argument or variable. */
enum { LONGEST_TEXT_BYTES = 100 * 1000, MOST_NAMES_LISTED = 20 };

bool cue_refuse_form(cue_parsing_t *self, const cue_yaml_t *node, const char *form) {
    const char *found = node->kind == CUE_YAML_MAP    ? "a map"
                        : node->kind == CUE_YAML_LIST ? "a list"
                        : node->text[0] == '\0'       ? "empty"
                                                : cue_format(self->heap, "'%.80s'", node->text);
    return CUE_REFUSE(self, node, "'%s' is %s, but must be %s", self->key, found, form);
}

bool cue_refuse_name(cue_parsing_t *self, const cue_yaml_t *node, const char *what,
                     const char *const *names) {
    const char *nearest = NULL, *all = "";
    size_t least = CUE_MIN(strlen(node->text) / 3, 2) + 2;
    for (size_t i = 0; names[i] != NULL; i++) {
        size_t distance = cue_spelling_distance(node->text, names[i]);
        if (distance < least) least = distance, nearest = names[i];
        if (i <= MOST_NAMES_LISTED)
            all = cue_format(self->heap, "%s%s%s", all, i > 0 ? ", " : "",
                             i < MOST_NAMES_LISTED ? names[i] : "...");
    }
    if (nearest == NULL)
        return CUE_REFUSE(self, node, "'%.80s' is no %s; choose from %s", node->text, what, all);
    return CUE_REFUSE(self, node, "'%s' is no %s; did you mean '%s'?", node->text, what, nearest);
}

bool cue_check_keys(cue_parsing_t *self, const cue_yaml_t *map, const char *what,
                    const char *const *names) {
    CUE_EACH_ENTRY(entry, map) {
        const char *const *name = names;
        while (*name != NULL && strcmp(*name, entry[0]->text) != 0) name++;
        if (*name == NULL) return cue_refuse_name(self, entry[0], what, names);
    }
    return true;
}

bool cue_read_text(cue_parsing_t *self, const cue_yaml_t *node, const char *form,
                   const char **text) {
    if (node->kind != CUE_YAML_TEXT || node->is_blank) return cue_refuse_form(self, node, form);
    *text = node->text;
    return strlen(*text) <= LONGEST_TEXT_BYTES ||
           CUE_REFUSE(self, node, "a text of '%s' is longer than the limit of %d bytes", self->key,
                      LONGEST_TEXT_BYTES);
}

bool cue_read_texts(cue_parsing_t *self, const cue_yaml_t *node, const char *form,
                    cue_texts_t *texts) {
    const bool is_list = node->kind == CUE_YAML_LIST;
    for (size_t i = 0; i < (is_list ? node->children.count : 1); i++) {
        const cue_yaml_t *item = is_list ? node->children.items[i] : node;
        const char *text = "";
        if (!cue_read_text(self, item, form, &text)) return false;
        if (text[0] == '\0') return cue_refuse_form(self, item, form);
        CUE_PUSH(self->heap, texts, text);
    }
    return true;
}

bool cue_read_count(cue_parsing_t *self, const cue_yaml_t *node, int least, int most, int *count) {
    int64_t number;
    if (cue_parse_integer(cue_span_of(node->text), &number) && number >= least && number <= most)
        return *count = (int)number, true;
    return cue_refuse_form(self, node,
                           cue_format(self->heap, "a whole number from %d to %d", least, most));
}

bool cue_read_flag(cue_parsing_t *self, const cue_yaml_t *node, bool *flag) {
    return cue_parse_flag(cue_span_of(node->text), flag) ||
           cue_refuse_form(self, node, "true or false");
}

bool cue_is_made_of(const char *text, const char *marks) {
    for (const char *at = text; *at != '\0'; at++)
        if (!isalnum((unsigned char)*at) && strchr(marks, *at) == NULL) return false;
    return text[0] != '\0';
}
