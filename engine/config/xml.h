/* XML files, read by libxml2 as strictly as Spark reads them: with no DOCTYPE, and so with no
 * entities and nothing fetched. */
#pragma once

#include "base/error.h"
#include <libxml/tree.h>

/* Gives a document for xmlFreeDoc, or NULL. Prints nothing. `path` is for messages. */
xmlDoc *cue_xml_parse(cue_bytes_t contents, const char *path, cue_error_t *error);

/* The node after this one in document order, or NULL once all under `top` have been given. */
const xmlNode *cue_xml_next(const xmlNode *node, const xmlNode *top);
/* An element's name without its namespace prefix, declared or not; "" for any other node. */
const char *cue_xml_name(const xmlNode *node);
/* The value of an attribute that has no prefix, or NULL. */
const char *cue_xml_attribute(const xmlNode *element, const char *name);
