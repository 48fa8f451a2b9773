#include "config/pools.h"

#include "base/map.h"
#include "base/vector.h"
#include "config/location.h"
#include "config/values.h"
#include "config/xml.h"

enum { MOST_WARNINGS = 50, MOST_SLIPS = 2 };

static const char *const FIELDS[] = {"schedulingMode", "weight", "minShare"};

typedef struct {
    const xmlNode *root;
    const char *path;
    const cue_surroundings_t *surroundings;
    cue_heap_t *heap;
    CUE_VECTOR(cue_pool_spec_t) pools;
    cue_map_t elements; /* the latest pool element of each name */
    int warnings;
    bool has_queues;
} reader_t;

static bool is_named(const xmlNode *node, const char *name) {
    return strcmp(cue_xml_name(node), name) == 0;
}

__attribute__((format(printf, 3, 4))) static void warn(reader_t *self, const xmlNode *node,
                                                       const char *format, ...) {
    if (self->warnings > MOST_WARNINGS) return;
    cue_error_t what;
    va_list arguments;
    va_start(arguments, format);
    cue_error_vset(&what, CUE_EINPUT, format, arguments);
    va_end(arguments);
    cue_warn(self->surroundings, "%s:%ld: %s", self->path, xmlGetLineNo(node),
             self->warnings++ < MOST_WARNINGS ? what.message : "further mistakes are not listed");
}

/* ---- Fields -------------------------------------------------------------------------------- */

typedef struct {
    const xmlNode *element; /* the last; NULL if the field is left out */
    const char *text;
} field_t;

/* As in Spark, all the text under all the children of that name, joined and then trimmed. */
static field_t find_field(reader_t *self, const xmlNode *pool, const char *name) {
    const xmlNode *last = NULL;
    cue_buffer_t joined = {0};
    for (const xmlNode *child = pool->children; child != NULL; child = child->next) {
        if (!is_named(child, name)) continue;
        if (last != NULL) warn(self, child, "<%s> is given again; the texts are joined", name);
        last = child;
        for (const xmlNode *node = child; node != NULL; node = cue_xml_next(node, child))
            if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
                cue_append(self->heap, &joined,
                           cue_bytes(node->content, (size_t)xmlStrlen(node->content)));
    }
    if (last == NULL) return (field_t){0};
    const char *start = cue_buffer_bytes(&joined).data;
    char *text =
        cue_span_copy(self->heap, cue_span_trim((cue_span_t){start, start + joined.count}));
    CUE_VECTOR_FREE(&joined);
    return (field_t){last, text};
}

/* Java reads the decimal digits of any script. Gives -1 for another character. */
static int digit_value(int point) {
    static const uint16_t ZEROS[] = {0x0030, 0x0660, 0x06F0, 0x07C0, 0x0966, 0x09E6, 0x0A66, 0x0AE6,
                                     0x0B66, 0x0BE6, 0x0C66, 0x0CE6, 0x0D66, 0x0DE6, 0x0E50, 0x0ED0,
                                     0x0F20, 0x1040, 0x1090, 0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80,
                                     0x1A90, 0x1B50, 0x1BB0, 0x1C40, 0x1C50, 0xA620, 0xA8D0, 0xA900,
                                     0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10};
    for (size_t i = 0; i < CUE_LENGTH(ZEROS); i++)
        if (point >= ZEROS[i] && point <= ZEROS[i] + 9) return point - ZEROS[i];
    return -1;
}

static bool parse_java_int(const char *text, int32_t *number) {
    cue_span_t rest = cue_span_of(text);
    int sign = cue_span_take(&rest, "-") ? -1 : 1;
    if (sign > 0) cue_span_take(&rest, "+");
    *number = 0;
    do {
        int size = (int)cue_span_size(rest);
        int digit = digit_value(xmlGetUTF8Char((const xmlChar *)rest.at, &size));
        if (digit < 0 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * digit, number))
            return false;
        rest.at += size;
    } while (rest.at < rest.end);
    return true;
}

/* The default is also the least value that makes sense. */
static int32_t read_number(reader_t *self, const xmlNode *pool, const char *name,
                           int32_t fallback) {
    field_t field = find_field(self, pool, name);
    int32_t number = fallback;
    if (field.element != NULL && !parse_java_int(field.text, &number)) {
        warn(self, field.element, "%s '%.100s' is no whole number of 32 bits, so %d is used", name,
             field.text, fallback);
        number = fallback;
    }
    if (number < fallback)
        warn(self, field.element, "%s %d is kept, as in Spark, but should be at least %d", name,
             number, fallback);
    cue_free(field.text);
    return number;
}

static cue_pool_mode_t read_mode(reader_t *self, const xmlNode *pool) {
    field_t field = find_field(self, pool, "schedulingMode");
    int mode = CUE_FIFO;
    if (field.element != NULL && !cue_parse_choice(cue_span_of(field.text), "FIFO FAIR", &mode))
        warn(self, field.element,
             "schedulingMode '%.100s' is neither FIFO nor FAIR, so FIFO is used", field.text);
    cue_free(field.text);
    return (cue_pool_mode_t)mode;
}

/* ---- Pools --------------------------------------------------------------------------------- */

static const char *read_name(reader_t *self, const xmlNode *pool) {
    const char *given = cue_xml_attribute(pool, "name");
    const char *name = cue_copy_text(self->heap, given);
    if (name[0] == '\0')
        warn(self, pool, "this pool has no name; write <pool name=\"NAME\">");
    else if (cue_span_size(cue_span_trim(cue_span_of(name))) != strlen(name))
        warn(self, pool, "the spaces around '%.100s' are part of the pool's name", name);

    const xmlNode *earlier = cue_map_get_named(&self->elements, name);
    if (earlier != NULL)
        warn(self, pool, "pool '%.100s' is a duplicate; the one on line %ld gets no jobs", name,
             xmlGetLineNo(earlier));
    cue_map_put_named(self->heap, &self->elements, name, (void *)pool);
    return name;
}

static void read_pool(reader_t *self, const xmlNode *element) {
    if (is_named(element->parent, "pool"))
        warn(self, element, "pools do not nest; this one stands beside the one around it");
    for (const xmlAttr *each = element->properties; each != NULL; each = each->next)
        if (strcmp((const char *)each->name, "name") != 0)
            warn(self, element, "the attribute %.100s is ignored; a pool has only `name`",
                 each->name);

    cue_pool_spec_t pool = {.name = read_name(self, element)};
    pool.mode = read_mode(self, element);
    pool.weight = read_number(self, element, "weight", 1);
    pool.min_share = read_number(self, element, "minShare", 0);
    CUE_PUSH(self->heap, &self->pools, pool);
}

static const char *field_meant(const char *name) {
    for (size_t i = 0; i < CUE_LENGTH(FIELDS); i++)
        if (cue_spelling_distance(name, FIELDS[i]) <= MOST_SLIPS) return FIELDS[i];
    return NULL;
}

/* Warns of an element that is no pool, if it was probably meant to do something. */
static void check_element(reader_t *self, const xmlNode *element) {
    const char *name = cue_xml_name(element), *meant = field_meant(name);
    if (is_named(element->parent, "pool")) {
        if (meant == NULL)
            warn(self, element,
                 "<%.100s> is ignored; a pool has schedulingMode, weight and minShare", name);
        else if (strcmp(name, meant) != 0)
            warn(self, element, "<%s> is ignored; did you mean <%s>?", name, meant);
    } else if (self->has_queues) {
        return;
    } else if (strcmp(name, "queue") == 0) {
        self->has_queues = true;
        warn(self, element, "<queue> is ignored: this is YARN's format, and Spark's has <pool>");
    } else if (element->properties != NULL && cue_spelling_distance(name, "pool") <= MOST_SLIPS) {
        warn(self, element, "<%s> is ignored; did you mean <pool>?", name);
    } else if (meant != NULL) {
        warn(self, element, "<%s> is ignored, as it is not directly inside a <pool>", name);
    }
}

static void read_pools(void *context) {
    reader_t *self = context;
    for (const xmlNode *node = self->root; node != NULL; node = cue_xml_next(node, self->root)) {
        if (is_named(node, "pool"))
            read_pool(self, node);
        else if (node->type == XML_ELEMENT_NODE)
            check_element(self, node);
    }
    if (cue_map_get_named(&self->elements, "default") == NULL)
        CUE_PUSH(self->heap, &self->pools, (cue_pool_spec_t){"default", CUE_FIFO, 1, 0});
    cue_map_free(&self->elements);
}

int cue_pools_parse(cue_bytes_t contents, const char *path, const cue_surroundings_t *surroundings,
                    cue_heap_t *heap, cue_pool_spec_list_t *pools, cue_error_t *error) {
    xmlDoc *document = cue_xml_parse(contents, path, error);
    if (document == NULL) return error->code;
    reader_t reader = {xmlDocGetRootElement(document), path, surroundings, heap};
    bool finished = cue_guard(heap, read_pools, &reader);
    xmlFreeDoc(document);
    if (!finished) return cue_error_no_memory(error);
    *pools = (cue_pool_spec_list_t)CUE_AS_LIST(&reader.pools);
    return 0;
}

int cue_pools_load(const char *location, const cue_surroundings_t *surroundings, cue_heap_t *heap,
                   cue_pool_spec_list_t *pools, cue_error_t *error) {
    cue_path_t path;
    if (cue_local_path(&path, location, "the pools file", error) != 0) return error->code;
    cue_bytes_t contents;
    int number = surroundings->read_file(surroundings->context, path.text, CUE_POOLS_MAX_BYTES,
                                         heap, &contents);
    if (number != 0)
        return cue_file_unread("pools file", path.text, CUE_POOLS_MAX_BYTES, number, error);
    return cue_pools_parse(contents, path.text, surroundings, heap, pools, error);
}

cue_pool_spec_list_t cue_pools_in_force(cue_pool_spec_list_t pools, cue_heap_t *heap) {
    cue_map_t last = {0};
    CUE_EACH(pool, &pools) cue_map_put_named(heap, &last, pool->name, (void *)pool);
    CUE_VECTOR(cue_pool_spec_t) kept = {0};
    CUE_EACH(pool, &pools)
        if (cue_map_get_named(&last, pool->name) == pool) CUE_PUSH(heap, &kept, *pool);
    cue_map_free(&last);
    return (cue_pool_spec_list_t)CUE_AS_LIST(&kept);
}
