/* Pushes pipes in the order that they need, with a stack of its own in place of recursion. */
#include "data/flow.h"

/* One pushed pipe under way. */
typedef struct push push_t;
struct push {
    push_t *waiting; /* for this one */
    cue_pipe_t pipe;
    cue_parents_t parents;
    size_t inputs_laid;
};

/* Each of these gives *first a node, to be called again once that is pushed; or ends the pipe. */

static int resume_concat(cue_flow_t *flow, push_t *push, int last_code, cue_demand_t *first) {
    if (last_code == 0) {
        *first = push->pipe.at_head;
        first->node = cue_next_parent(flow, first->node, &push->parents);
        last_code = cue_body_check(flow->body);
    }
    return first->node != NULL ? last_code : cue_pipe_end(&push->pipe, last_code);
}

static int resume_function(cue_flow_t *flow, push_t *push, cue_demand_t *first) {
    cue_node_t *node = push->pipe.at_head.node;
    cue_task_t *task = &node->task;
    task->input_count = node->step->recipe->parents.count;
    if (task->inputs == NULL && task->input_count > 0) {
        task->inputs = cue_body_place(flow->body, task->input_count * sizeof *task->inputs);
        if (task->inputs == NULL) return CUE_ENOMEM;
    }
    while (push->inputs_laid < task->input_count) {
        cue_input_t *input = &task->inputs[push->inputs_laid++];
        input->flow = flow;
        cue_spool_init(&input->queue, flow->body);
        cue_demand_t end = {cue_next_parent(flow, node, &push->parents), &input->queue.outlet};
        int code = cue_pipe_lay(&input->pipe, flow, end, true, first);
        if (code != 0 || first->node != NULL) return code;
    }
    return cue_pipe_end(&push->pipe, cue_run_function(node));
}

static int resume(cue_flow_t *flow, push_t *push, int last_code, cue_demand_t *first) {
    switch (push->pipe.head) {
    case CUE_HEAD_CONCAT: return resume_concat(flow, push, last_code, first);
    case CUE_HEAD_FUNCTION: return resume_function(flow, push, first);
    default: return cue_pipe_drain(&push->pipe, flow);
    }
}

int cue_flow_run(cue_body_t *body, const cue_program_t *program, cue_outlet_t *out) {
    cue_flow_t flow = {body, program};
    cue_demand_t first = {cue_last_node(&flow), out};
    push_t *top = NULL;
    int code = body->error->code;
    while (code == 0 || code == CUE_ENOUGH) {
        cue_demand_t demand = first;
        first.node = NULL;
        if (demand.node != NULL) {
            push_t *push = cue_body_place(body, sizeof *push);
            if (push == NULL) return CUE_ENOMEM;
            push->waiting = top;
            top = push;
            code = cue_pipe_lay(&push->pipe, &flow, demand, false, &first);
        } else if (top != NULL) {
            code = resume(&flow, top, code, &first);
            if (first.node == NULL) top = top->waiting;
        } else {
            return 0;
        }
    }
    return code;
}
