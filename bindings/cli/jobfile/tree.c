#include "jobfile/tree.h"

#include "base/map.h"
#include <yaml.h>

enum { NODE_BYTES = 8 }; /* what a node weighs beside its text, so that empty ones count too */

typedef struct {
    cue_yaml_t *node;
    const char *anchor;
} opened_t;

typedef struct {
    const cue_yaml_source_t *source;
    cue_bytes_t contents;
    yaml_parser_t parser;
    yaml_event_t event;
    opened_t opened[CUE_YAML_MOST_DEPTH];
    size_t depth, aliased_bytes;
    cue_map_t anchors;
    const cue_yaml_t *root;
    bool is_read;
} reader_t;

bool cue_yaml_refuse(const cue_yaml_source_t *source, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(source->error, CUE_EINPUT, format, arguments);
    va_end(arguments);
    cue_error_set(source->error, CUE_EINPUT, "%s:%d: %s", source->path, line,
                  source->error->message);
    return false;
}

const cue_yaml_t *cue_yaml_get(const cue_yaml_t *map, const char *key) {
    CUE_EACH_ENTRY(entry, map)
        if (strcmp(entry[0]->text, key) == 0) return entry[1];
    return NULL;
}

static int line_of(const reader_t *self) { return (int)self->event.start_mark.line + 1; }

static const char *keep(reader_t *self, const yaml_char_t *text) {
    if (text == NULL) return NULL;
    size_t size = strlen((const char *)text) + 1;
    return memcpy(cue_arena_alloc(self->source->arena, size), text, size);
}

static cue_yaml_t *new_node(reader_t *self, cue_yaml_kind_t kind) {
    cue_yaml_t *node = cue_arena_alloc(self->source->arena, sizeof *node);
    *node = (cue_yaml_t){.kind = kind, .line = line_of(self), .text = "", .bytes = NODE_BYTES};
    return node;
}

static bool check_key(reader_t *self, const cue_yaml_t *map, const cue_yaml_t *key) {
    if (key->kind != CUE_YAML_TEXT)
        return cue_yaml_refuse(self->source, key->line,
                               "a key must be a text; put quotes around what begins with { or [");
    if (map->children.count == 2 * CUE_YAML_MOST_KEYS)
        return cue_yaml_refuse(self->source, key->line, "a map has more than the limit of %d keys",
                               CUE_YAML_MOST_KEYS);
    return cue_yaml_get(map, key->text) == NULL ||
           cue_yaml_refuse(self->source, key->line, "'%s' is given twice; remove or rename one",
                           key->text);
}

static bool attach(reader_t *self, const cue_yaml_t *node, const char *anchor) {
    cue_heap_t *heap = self->source->arena->heap;
    if (anchor != NULL) cue_map_put_named(heap, &self->anchors, anchor, (void *)node);
    if (self->depth == 0) return self->root = node, true;
    cue_yaml_t *parent = self->opened[self->depth - 1].node;
    bool is_key = parent->kind == CUE_YAML_MAP && parent->children.count % 2 == 0;
    if (is_key && !check_key(self, parent, node)) return false;
    parent->bytes += node->bytes;
    CUE_PUSH(heap, &parent->children, node);
    return true;
}

/* A command such as `! grep x` would otherwise lose its first word in silence. */
static bool check_tag(reader_t *self, const yaml_char_t *tag) {
    return tag == NULL || strcmp((const char *)tag, YAML_STR_TAG) == 0 ||
           cue_yaml_refuse(self->source, line_of(self),
                           "YAML reads '%s' as a tag; put quotes around a text that begins with !",
                           tag);
}

/* A script below a key that lacks its | would become one command, with the others as arguments. */
static bool check_lines(reader_t *self) {
    const yaml_event_t *event = &self->event;
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || self->depth == 0 ||
        event->end_mark.line == event->start_mark.line)
        return true;
    const cue_yaml_t *parent = self->opened[self->depth - 1].node;
    if (parent->kind != CUE_YAML_MAP || parent->children.count % 2 == 0) return true;
    const cue_yaml_t *key = parent->children.items[parent->children.count - 1];
    return key->line == line_of(self) ||
           cue_yaml_refuse(self->source, key->line,
                           "YAML would join the lines below '%.80s' into one; put | after the "
                           "colon to keep them apart, or > to join them",
                           key->text);
}

static bool take_text(reader_t *self) {
    const yaml_event_t *event = &self->event;
    if (!check_tag(self, event->data.scalar.tag) || !check_lines(self)) return false;
    cue_yaml_t *node = new_node(self, CUE_YAML_TEXT);
    node->text = keep(self, event->data.scalar.value);
    node->bytes += event->data.scalar.length;
    node->is_blank = node->text[0] == '\0' && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (strlen(node->text) != event->data.scalar.length)
        return cue_yaml_refuse(self->source, node->line,
                               "a text holds a NUL, which no command can be given; in single "
                               "quotes, \\0 stays as it is written");
    return attach(self, node, keep(self, event->data.scalar.anchor));
}

static bool take_alias(reader_t *self) {
    const char *name = (const char *)self->event.data.alias.anchor;
    const cue_yaml_t *node = cue_map_get_named(&self->anchors, name);
    if (node == NULL)
        return cue_yaml_refuse(self->source, line_of(self),
                               "no &%s comes before *%s; put quotes around a text that begins "
                               "with *",
                               name, name);
    self->aliased_bytes += node->bytes;
    if (self->aliased_bytes <= CUE_YAML_MOST_ALIASED) return attach(self, node, NULL);
    return cue_yaml_refuse(self->source, line_of(self),
                           "aliases expand to more than the limit of %d MiB",
                           CUE_YAML_MOST_ALIASED >> 20);
}

static bool open_node(reader_t *self, cue_yaml_kind_t kind, const yaml_char_t *anchor,
                      const yaml_char_t *tag) {
    if (!check_tag(self, tag)) return false;
    if (self->depth == CUE_YAML_MOST_DEPTH)
        return cue_yaml_refuse(self->source, line_of(self),
                               "lists and maps are nested deeper than the limit of %d",
                               CUE_YAML_MOST_DEPTH);
    self->opened[self->depth++] = (opened_t){new_node(self, kind), keep(self, anchor)};
    return true;
}

static bool merge_one(reader_t *self, cue_yaml_t *map, const cue_yaml_t *other) {
    if (other->kind != CUE_YAML_MAP)
        return cue_yaml_refuse(self->source, map->line, "<< takes a map, or a list of maps");
    CUE_EACH_ENTRY(entry, other) {
        if (cue_yaml_get(map, entry[0]->text) != NULL) continue;
        if (!check_key(self, map, entry[0])) return false;
        CUE_PUSH(self->source->arena->heap, &map->children, entry[0]);
        CUE_PUSH(self->source->arena->heap, &map->children, entry[1]);
    }
    return true;
}

/* A map's own keys outrank those that it merges, and an earlier map a later one. */
static bool merge(reader_t *self, cue_yaml_t *map) {
    const cue_yaml_t **items = map->children.items;
    size_t at = 0;
    while (at < map->children.count && strcmp(items[at]->text, "<<") != 0) at += 2;
    if (at == map->children.count) return true;
    const cue_yaml_t *others = items[at + 1];
    map->children.count -= 2;
    memmove(items + at, items + at + 2, (map->children.count - at) * sizeof *items);
    if (others->kind != CUE_YAML_LIST) return merge_one(self, map, others);
    CUE_EACH(other, &others->children)
        if (!merge_one(self, map, *other)) return false;
    return true;
}

static bool close_node(reader_t *self) {
    opened_t closed = self->opened[--self->depth];
    if (closed.node->kind == CUE_YAML_MAP && !merge(self, closed.node)) return false;
    return attach(self, closed.node, closed.anchor);
}

static bool take_event(reader_t *self) {
    const yaml_event_t *event = &self->event;
    switch (event->type) {
    case YAML_SCALAR_EVENT: return take_text(self);
    case YAML_ALIAS_EVENT: return take_alias(self);
    case YAML_SEQUENCE_START_EVENT:
        return open_node(self, CUE_YAML_LIST, event->data.sequence_start.anchor,
                         event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_node(self, CUE_YAML_MAP, event->data.mapping_start.anchor,
                         event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT: return close_node(self);
    case YAML_DOCUMENT_START_EVENT:
        return self->root == NULL ||
               cue_yaml_refuse(self->source, line_of(self),
                               "a second document begins here; a file holds one job");
    default: return true;
    }
}

static int line_at(const reader_t *self, size_t offset) {
    const char *text = self->contents.data;
    int line = 1;
    for (size_t i = 0; i < CUE_MIN(offset, self->contents.size); i++) line += text[i] == '\n';
    return line;
}

static void refuse_syntax(reader_t *self) {
    const yaml_parser_t *parser = &self->parser;
    if (parser->error == YAML_MEMORY_ERROR) cue_heap_exhausted(self->source->arena->heap);
    if (parser->error == YAML_READER_ERROR) {
        cue_yaml_refuse(self->source, line_at(self, parser->problem_offset),
                        "%s; save the file as plain text in UTF-8", parser->problem);
        return;
    }
    cue_yaml_refuse(self->source, (int)parser->problem_mark.line + 1,
                    "this is not YAML: %s (column %zu). Indent with spaces, and write a command "
                    "that has quotes, ': ' or brackets on the lines below `run: |`",
                    parser->problem, parser->problem_mark.column + 1);
    /* They come with text that was copied from a web page, and cannot be seen. */
    const char *text = self->contents.data,
               *space = memmem(text, self->contents.size, "\xC2\xA0", 2);
    cue_error_t *error = self->source->error;
    if (space != NULL)
        cue_error_set(error, error->code,
                      "%s. Line %d has a no-break space, which is no space to YAML", error->message,
                      line_at(self, (size_t)(space - text)));
}

static void read_events(void *context) {
    reader_t *self = context;
    for (; !self->is_read; yaml_event_delete(&self->event)) {
        if (!yaml_parser_parse(&self->parser, &self->event)) return refuse_syntax(self);
        if (!take_event(self)) return;
        self->is_read = self->event.type == YAML_STREAM_END_EVENT;
    }
    if (self->root == NULL) cue_yaml_refuse(self->source, 1, "the file is empty; it needs stages");
}

const cue_yaml_t *cue_yaml_read(const cue_yaml_source_t *source, cue_bytes_t contents) {
    reader_t self = {source, contents};
    if (!yaml_parser_initialize(&self.parser)) return cue_error_no_memory(source->error), NULL;
    yaml_parser_set_input_string(&self.parser, contents.data, contents.size);
    if (!cue_guard(source->arena->heap, read_events, &self)) cue_error_no_memory(source->error);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return self.is_read ? self.root : NULL;
}
