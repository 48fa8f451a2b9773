#include "dag/lineage.h"
#include "data/flow.h"

/* GCC would store the record as words and load it as vectors, which stalls on every record. */
#ifdef __x86_64__
__attribute__((target("general-regs-only"), noinline))
#endif
static int
apply(cue_task_t *task, cue_bytes_t key, cue_bytes_t value) {
    return task->call->function.map(task, (cue_record_t){key, value});
}

static int call_map(cue_outlet_t *inlet, cue_bytes_t key, cue_bytes_t value) {
    cue_task_t *task = &((cue_node_t *)inlet)->task;
    return cue_task_judge(task, apply(task, key, value));
}

static cue_node_t *new_node(cue_body_t *body, const cue_step_t *step, uint32_t partition) {
    cue_node_t *node = cue_body_place(body, sizeof *node);
    if (node == NULL) return NULL;
    node->inlet.put = call_map;
    node->task.body = body;
    node->task.call = &step->call;
    node->task.partition = partition;
    node->task.dataset = step->recipe->id;
    node->step = step;
    node->readers = 1;
    return node;
}

static uint64_t key_of(const cue_flow_t *flow, const cue_step_t *step, uint32_t partition) {
    return (uint64_t)(step - flow->program->steps) << 32 | partition;
}

static cue_partition_span_t span_of(const cue_node_t *node, size_t dependency) {
    const cue_recipe_t *recipe = node->step->recipe;
    const cue_step_t *parent = node->step->parents[dependency];
    if (parent == NULL) return (cue_partition_span_t){0, 0};
    return cue_parent_partitions(&recipe->parents.items[dependency], node->task.partition,
                                 recipe->partitions, parent->recipe->partitions);
}

size_t cue_count_parents(const cue_node_t *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->step->recipe->parents.count; i++) {
        cue_partition_span_t span = span_of(node, i);
        count += span.end - span.first;
    }
    return count;
}

static const cue_step_t *advance(const cue_node_t *node, cue_parents_t *walk, uint32_t *partition) {
    for (; walk->dependency < node->step->recipe->parents.count; walk->dependency++) {
        cue_partition_span_t span = span_of(node, walk->dependency);
        *partition = span.first + walk->taken++;
        if (*partition < span.end) return node->step->parents[walk->dependency];
        walk->taken = 0;
    }
    return NULL;
}

cue_node_t *cue_next_parent(cue_flow_t *flow, const cue_node_t *node, cue_parents_t *walk) {
    uint32_t partition;
    const cue_step_t *step = advance(node, walk, &partition);
    if (step == NULL) return NULL;
    if (flow->program->forks) return cue_map_get(&flow->nodes, key_of(flow, step, partition));
    return new_node(flow->body, step, partition);
}

/* Finds every node above this one, and counts its readers. Those not yet looked into are chained
 * through `below`. */
static int discover(cue_flow_t *flow, cue_node_t *pending) {
    cue_body_t *body = flow->body;
    while (pending != NULL) {
        const cue_node_t *node = pending;
        pending = node->below;
        cue_parents_t walk = {0};
        uint32_t partition;
        for (const cue_step_t *step; (step = advance(node, &walk, &partition)) != NULL;) {
            cue_node_t *parent = cue_map_get(&flow->nodes, key_of(flow, step, partition));
            if (parent != NULL) {
                parent->readers++;
                continue;
            }
            parent = new_node(body, step, partition);
            if (parent == NULL || !cue_map_try_reserve(body->heap, &flow->nodes))
                return cue_body_no_memory(body);
            cue_map_put(body->heap, &flow->nodes, key_of(flow, step, partition), parent);
            parent->below = pending;
            pending = parent;
        }
    }
    return 0;
}

cue_node_t *cue_last_node(cue_flow_t *flow) {
    const cue_program_t *program = flow->program;
    const cue_step_t *last = &program->steps[program->plan.recipes.count - 1];
    cue_node_t *node = new_node(flow->body, last, flow->body->order->partition);
    return node != NULL && program->forks && discover(flow, node) != 0 ? NULL : node;
}
