#include "config/xml.h"

#include "config/text.h"
#include <libxml/globals.h>
#include <libxml/parser.h>
#include <string.h>

enum { MOST_ATTRIBUTES = 100 };

typedef struct {
    xmlParserCtxt *parser;
    const char *path;
    cue_error_t *error;
    bool failed;
} reading_t;

/* Keeps the first fault, since the later ones follow from it. */
static void refuse(reading_t *self, int line, cue_span_t cause) {
    if (self->failed) return;
    self->failed = true;
    cue_error_set(self->error, CUE_EINPUT, "%s:%d: %.*s", self->path, CUE_MAX(line, 1),
                  (int)cue_span_size(cause), cause.at);
}

static int line_reached(const xmlParserCtxt *parser) {
    return parser->input != NULL ? parser->input->line : 0;
}

static void on_fault(void *context, const xmlError *fault) {
    reading_t *self = context;
    if (fault->level == XML_ERR_WARNING || fault->domain == XML_FROM_NAMESPACE) return;
    cue_span_t message = cue_span_of(fault->message != NULL ? fault->message : "out of memory");
    refuse(self, fault->line > 0 ? fault->line : line_reached(self->parser),
           cue_span_take_line(&message));
}

static void on_doctype(void *context, const xmlChar *name, const xmlChar *public_id,
                       const xmlChar *system_id) {
    (void)name, (void)public_id, (void)system_id;
    xmlParserCtxt *parser = context;
    refuse(parser->_private, line_reached(parser), cue_span_of("a DOCTYPE is not allowed"));
    xmlStopParser(parser);
}

/* libxml2 takes quadratic time over an element's attributes, before any handler sees them. Each has
 * an equals sign and then a quote, and none has a '<'. Zeros are passed over, for UTF-16. */
static int check_attributes(cue_bytes_t contents, const char *path, cue_error_t *error) {
    const char *text = contents.data;
    int line = 1, attributes = 0;
    char last = '\0';
    for (size_t i = 0; i < contents.size && attributes <= MOST_ATTRIBUTES; i++) {
        line += text[i] == '\n';
        if (text[i] == '<') attributes = 0;
        attributes += last == '=' && (text[i] == '"' || text[i] == '\'');
        if ((unsigned char)text[i] > ' ') last = text[i];
    }
    if (attributes <= MOST_ATTRIBUTES) return 0;
    return cue_error_set(error, CUE_EINPUT, "%s:%d: an element has more than %d attributes", path,
                         line, MOST_ATTRIBUTES);
}

xmlDoc *cue_xml_parse(cue_bytes_t contents, const char *path, cue_error_t *error) {
    if (check_attributes(contents, path, error) != 0) return NULL;
    xmlInitParser();
    reading_t reading = {xmlNewParserCtxt(), path, error};
    if (reading.parser == NULL) {
        cue_error_no_memory(error);
        return NULL;
    }
    reading.parser->_private = &reading;
    reading.parser->sax->internalSubset = on_doctype;

    /* Faults of encoding go to the thread's handler only, which may be the host program's. The
     * cast is for the versions of libxml2 whose handlers take no const. */
    xmlStructuredErrorFunc their_handler = xmlStructuredError;
    void *their_context = xmlStructuredErrorContext;
    xmlSetStructuredErrorFunc(&reading, (xmlStructuredErrorFunc)on_fault);
    xmlDoc *document = xmlCtxtReadMemory(reading.parser, contents.data, (int)contents.size, NULL,
                                         NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(their_context, their_handler);
    xmlFreeParserCtxt(reading.parser);

    if (document == NULL) refuse(&reading, 1, cue_span_of("the file is empty"));
    if (!reading.failed) return document;
    xmlFreeDoc(document);
    return NULL;
}

const xmlNode *cue_xml_next(const xmlNode *node, const xmlNode *top) {
    if (node->type == XML_ELEMENT_NODE && node->children != NULL) return node->children;
    while (node != top && node->next == NULL) node = node->parent;
    return node != top ? node->next : NULL;
}

const char *cue_xml_name(const xmlNode *node) {
    if (node->type != XML_ELEMENT_NODE) return "";
    const char *name = (const char *)node->name, *colon = strchr(name, ':');
    return colon != NULL ? colon + 1 : name;
}

const char *cue_xml_attribute(const xmlNode *element, const char *name) {
    for (const xmlAttr *each = element->properties; each != NULL; each = each->next)
        if (each->ns == NULL && strcmp((const char *)each->name, name) == 0)
            return each->children != NULL ? (const char *)each->children->content : "";
    return NULL;
}
