#include "data/flow.h"
#include "data/sources.h"
#include <inttypes.h>

/* Each level is a user's function and two of ours on the stack. */
enum { DEEPEST = 64 };

static cue_head_t head_of(cue_operator_t op) {
    switch (op) {
    case CUE_OP_PARTITION:
    case CUE_OP_GROUP: return CUE_HEAD_FUNCTION;
    case CUE_OP_CONCAT: return CUE_HEAD_CONCAT;
    case CUE_OP_SORT: return CUE_HEAD_SORT;
    default: return CUE_HEAD_SOURCE;
    }
}

/* Whether its records come one by one from a single parent's, as a union's do too. */
static bool passes_on(const cue_node_t *node) {
    cue_operator_t op = node->step->recipe->op;
    return op == CUE_OP_MAP || (op == CUE_OP_CONCAT && cue_count_parents(node) == 1);
}

static bool needs_spool(cue_demand_t at, bool pulled) {
    if (at.node->spool != NULL || at.node->readers > 1 || at.depth >= DEEPEST) return true;
    return pulled && head_of(at.node->step->recipe->op) >= CUE_HEAD_CONCAT && !passes_on(at.node);
}

static int read_from_spool(cue_pipe_t *self, cue_demand_t *first) {
    cue_node_t *node = self->at_head.node;
    self->head = CUE_HEAD_SPOOLED;
    if (node->spool != NULL) return 0;
    node->spool = cue_body_place(node->task.body, sizeof *node->spool);
    if (node->spool == NULL) return CUE_ENOMEM;
    cue_spool_init(node->spool, node->task.body);
    *first = (cue_demand_t){node, &node->spool->outlet};
    return 0;
}

static int read_from_sorter(cue_pipe_t *self, cue_flow_t *flow, cue_demand_t *first) {
    const cue_node_t *node = self->at_head.node;
    self->sorter =
        cue_sorter_new(flow->body, node->task.partition, node->step->combine, node->step->compare);
    if (self->sorter == NULL) return CUE_ENOMEM;
    *first = (cue_demand_t){cue_next_parent(flow, node, &(cue_parents_t){0}),
                            cue_sorter_outlet(self->sorter)};
    return flow->body->error->code;
}

static int check_parents(const cue_node_t *node) {
    const cue_recipe_t *recipe = node->step->recipe;
    bool whole = true;
    for (size_t i = 0; i < recipe->parents.count && recipe->op != CUE_OP_SHUFFLE; i++)
        whole = whole && node->step->parents[i] != NULL;
    if (recipe->op != CUE_OP_SHUFFLE && recipe->op != CUE_OP_CONCAT)
        whole = whole && cue_count_parents(node) == recipe->parents.count;
    if (whole) return 0;
    return cue_body_fail(node->task.body, CUE_UNRETRYABLE, CUE_EUSAGE,
                         "the stage's plan is malformed: dataset %" PRIu64 " lacks an input",
                         recipe->id);
}

/* Makes the node at the head one that this pipe computes. */
static int take_in(cue_pipe_t *self) {
    cue_demand_t *at = &self->at_head;
    cue_node_t *node = at->node;
    node->below = self->first;
    self->first = node;
    if (node->step->recipe->cache != CUE_CACHE_NONE) {
        node->tap = cue_tap_new(node->task.body, node->step, node->task.partition, at->out);
        if (node->tap == NULL) return CUE_ENOMEM;
        self->has_taps = true;
        *at = (cue_demand_t){node, &node->tap->outlet, at->depth + 1};
    }
    node->task.out = at->out;
    return check_parents(node);
}

int cue_pipe_lay(cue_pipe_t *self, cue_flow_t *flow, cue_demand_t end, bool pulled,
                 cue_demand_t *first) {
    cue_body_t *body = flow->body;
    *self = (cue_pipe_t){.at_head = end};
    for (cue_demand_t *at = &self->at_head; at->node != NULL;) {
        cue_node_t *node = at->node;
        const cue_recipe_t *recipe = node->step->recipe;
        if (node->spool == NULL && recipe->cache != CUE_CACHE_NONE) {
            self->source = cue_open_cached(body, flow->program, node->step, node->task.partition);
            if (self->source != NULL || body->error->code != 0) break;
        }
        bool fills_spool = node->spool != NULL && at->out == &node->spool->outlet;
        if (!fills_spool && needs_spool(*at, pulled)) return read_from_spool(self, first);
        if (take_in(self) != 0) break;
        if (!passes_on(node)) {
            self->head = head_of(recipe->op);
            return self->head == CUE_HEAD_SORT ? read_from_sorter(self, flow, first) : 0;
        }
        if (recipe->op == CUE_OP_MAP) *at = (cue_demand_t){node, &node->inlet, at->depth + 1};
        at->node = cue_next_parent(flow, node, &(cue_parents_t){0});
    }
    return body->error->code;
}

static cue_source_t *open_spool(cue_node_t *node) {
    cue_spool_reader_t *reader = cue_body_place(node->task.body, sizeof *reader);
    return reader != NULL && cue_spool_read(node->spool, reader) == 0 ? &reader->source : NULL;
}

static cue_source_t *open_source(cue_pipe_t *self, cue_flow_t *flow) {
    cue_node_t *node = self->at_head.node;
    uint32_t partition = node->task.partition;
    if (self->head == CUE_HEAD_SPOOLED) return open_spool(node);
    switch (node->step->recipe->op) {
    case CUE_OP_RANGE: return cue_open_range(flow->body, node->step, partition);
    case CUE_OP_RECORDS: return cue_open_table(flow->body, node->step, partition);
    case CUE_OP_TEXT: return cue_open_text(flow->body, node->step, partition);
    case CUE_OP_SORT: return cue_sorter_finish(self->sorter);
    default: return cue_open_shuffle(flow->body, flow->program, node->step, partition);
    }
}

int cue_pipe_open(cue_pipe_t *self, cue_flow_t *flow) {
    if (self->source == NULL) self->source = open_source(self, flow);
    return flow->body->error->code;
}

int cue_pipe_drain(cue_pipe_t *self, cue_flow_t *flow) {
    int code = cue_pipe_open(self, flow);
    if (code != 0) return code;
    code = cue_source_drain(flow->body, self->source, self->at_head.out);
    self->source = NULL;
    return cue_pipe_end(self, code);
}

int cue_pipe_end(cue_pipe_t *self, int code) {
    if (code != 0 && code != CUE_ENOUGH) return code;
    cue_node_t *head = self->at_head.node;
    if (self->source != NULL) self->source->close(self->source);
    if (self->head == CUE_HEAD_SPOOLED && --head->readers == 0) cue_spool_free(head->spool);
    for (cue_node_t *node = self->first; node != NULL; node = node->below) {
        if (node->task.scratch.items != NULL) CUE_VECTOR_FREE(&node->task.scratch);
        if (code != 0) continue;
        node->task.is_complete = !node->task.has_enough;
        if (node->tap == NULL) continue;
        cue_tap_finish(node->tap);
        if (node->tap->out_has_enough) code = CUE_ENOUGH;
    }
    return code;
}
