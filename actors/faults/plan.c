#include "faults/plan.h"

#include "base/random.h"
#include "config/values.h"

enum { SEEDED_STALL_US = 20 * 1000, MOST_TIMES = 1000 };

static const char BLANKS[] = " \t";

typedef struct {
    cue_span_t rest;
    const char *wanted; /* where the sentence went wrong */
} parser_t;

static cue_span_t take_word(cue_span_t *rest) {
    cue_span_take_while(rest, BLANKS);
    return cue_span_take_until(rest, BLANKS);
}

/* Takes all the words of the phrase, or none. */
static bool take(parser_t *self, const char *phrase) {
    cue_span_t rest = self->rest;
    for (cue_span_t words = cue_span_of(phrase); words.at < words.end;)
        if (!cue_span_spells(take_word(&rest), take_word(&words))) return false;
    self->rest = rest;
    return true;
}

static bool miss(parser_t *self, const char *wanted) {
    self->wanted = wanted;
    return false;
}

static bool expect(parser_t *self, const char *phrase, const char *wanted) {
    return take(self, phrase) || miss(self, wanted);
}

static bool take_number(parser_t *self, uint64_t least, uint64_t most, uint64_t *number) {
    cue_span_t rest = self->rest;
    cue_span_take_while(&rest, BLANKS);
    uint64_t parsed;
    if (!cue_parse_unsigned(cue_span_take_until(&rest, " \t%"), &parsed)) return false;
    if (parsed < least || parsed > most) return false;
    *number = parsed;
    self->rest = rest;
    return true;
}

static bool take_target(parser_t *self, uint64_t least, cue_fault_t *fault, const char *wanted) {
    uint64_t number;
    if (!take_number(self, least, INT32_MAX, &number)) return miss(self, wanted);
    fault->target = (int32_t)number;
    return true;
}

static bool take_stage(parser_t *self, cue_fault_t *fault) {
    return take_number(self, 0, INT64_MAX, &fault->stage) || miss(self, "a stage's number");
}

static bool take_moment(parser_t *self, cue_fault_t *fault) {
    if (!expect(self, "when stage", "'when stage'") || !take_stage(self, fault)) return false;
    if (take(self, "starts")) return true;
    if (!expect(self, "is", "'starts' or 'is'")) return false;
    uint64_t percent = 100;
    if (take(self, "half"))
        percent = 50;
    else if (take_number(self, 0, 100, &percent) && !expect(self, "%", "'%'"))
        return false;
    fault->percent = (uint32_t)percent;
    return expect(self, "done", "'done', 'half done' or a share up to '100% done'");
}

static bool take_times(parser_t *self, cue_fault_t *fault) {
    uint64_t times = 1;
    if (take(self, "twice"))
        times = 2;
    else if (!take(self, "once") && take_number(self, 1, MOST_TIMES, &times) &&
             !expect(self, "times", "'times'"))
        return false;
    fault->times = (uint32_t)times;
    return true;
}

static bool take_failure(parser_t *self, cue_fault_t *fault) {
    if (take(self, "a task")) return take_moment(self, fault);
    if (take(self, "every task"))
        fault->target = CUE_FAULT_EVERY;
    else if (!expect(self, "task", "'task N', 'a task' or 'every task'") ||
             !take_target(self, 0, fault, "a task's number"))
        return false;
    return expect(self, "of stage", "'of stage'") && take_stage(self, fault) &&
           take_times(self, fault);
}

static bool take_executor(parser_t *self, cue_fault_t *fault) {
    if (take(self, "an executor")) return true;
    return expect(self, "executor", "'executor N' or 'an executor'") &&
           take_target(self, 1, fault, "an executor's number, from 1");
}

static bool take_duration(parser_t *self, cue_fault_t *fault) {
    if (!expect(self, "for", "'for' and a time")) return false;
    cue_span_t rest = self->rest;
    int64_t time_us;
    if (!cue_parse_time(take_word(&rest), NULL, &time_us) || time_us <= 0)
        return miss(self, "a time such as 500ms or 3s");
    self->rest = rest;
    fault->stall_us = (uint64_t)time_us;
    return true;
}

static bool take_fault(parser_t *self, cue_fault_t *fault) {
    static const char *const VERBS[] = {"fail", "kill", "wipe", "stall"};
    size_t kind = 0;
    while (kind < CUE_LENGTH(VERBS) && !take(self, VERBS[kind])) kind++;
    if (kind == CUE_LENGTH(VERBS)) return miss(self, "'fail', 'kill', 'wipe' or 'stall'");
    *fault = (cue_fault_t){.kind = (cue_fault_kind_t)kind, .target = CUE_FAULT_ANY, .times = 1};
    bool good = kind == CUE_FAULT_FAIL
                    ? take_failure(self, fault)
                    : take_executor(self, fault) &&
                          (kind != CUE_FAULT_STALL || take_duration(self, fault)) &&
                          take_moment(self, fault);
    return good && (self->rest.at == self->rest.end || miss(self, "the end of the sentence"));
}

static int add_sentence(cue_span_t sentence, cue_heap_t *heap, cue_fault_plan_t *plan,
                        cue_error_t *error) {
    if (sentence.at < sentence.end && sentence.end[-1] == '.') sentence.end--;
    parser_t parser = {.rest = cue_span_trim(sentence)};
    if (parser.rest.at == parser.rest.end) return 0;
    cue_fault_t fault;
    if (!take_fault(&parser, &fault)) {
        cue_span_t found = cue_span_trim(parser.rest);
        if (found.at == found.end)
            return cue_error_set(error, CUE_EUSAGE, "expected %s, but the sentence ends",
                                 parser.wanted);
        return cue_error_set(error, CUE_EUSAGE, "expected %s, but found '%.*s'", parser.wanted,
                             (int)CUE_MIN(cue_span_size(found), 80), found.at);
    }
    if (plan->count == CUE_PLAN_MOST_FAULTS)
        return cue_error_set(error, CUE_EUSAGE, "a plan holds at most %d faults",
                             CUE_PLAN_MOST_FAULTS);
    fault.number = (uint32_t)plan->count + 1;
    fault.sentence = cue_span_copy(heap, sentence);
    CUE_PUSH(heap, plan, fault);
    return 0;
}

int cue_fault_plan_parse(const cue_settings_t *settings, cue_heap_t *heap, cue_fault_plan_t *plan,
                         cue_error_t *error) {
    if (settings->faults_plan == NULL) return 0;
    const char *source =
        settings->faults_file != NULL ? settings->faults_file : "stagecue.faults.plan";
    cue_span_t rest = cue_span_of(settings->faults_plan);
    for (size_t number = 1; rest.at < rest.end; number++) {
        cue_span_t whole = cue_span_take_line(&rest), line = cue_span_take_until(&whole, "#");
        do {
            cue_span_t sentence = cue_span_trim(cue_span_take_until(&line, ";"));
            if (add_sentence(sentence, heap, plan, error) != 0)
                return cue_error_set(error, CUE_EUSAGE, "%s:%zu: %s", source, number,
                                     error->message);
        } while (cue_span_take(&line, ";"));
    }
    return 0;
}

/* Rounded up to whole tasks, it still leaves `spared` of them to come. */
static uint32_t draw_percent(cue_random_t *random, uint32_t tasks, uint32_t spared) {
    return (uint32_t)cue_random_below(random, (uint64_t)(tasks - spared) * 100 / tasks + 1);
}

void cue_fault_plan_draw(uint64_t seed, const cue_plan_t *stage, cue_heap_t *heap,
                         cue_fault_plan_t *plan) {
    cue_random_t random = {seed};
    random.state = cue_random(&random) + stage->stage;
    uint32_t tasks = CUE_MAX(stage->tasks, 1);
    cue_fault_t fault = {.target = CUE_FAULT_ANY, .stage = stage->stage, .times = 1};
    for (uint64_t failures = 1 + cue_random_below(&random, 2); failures > 0; failures--) {
        fault.percent = draw_percent(&random, tasks, 1);
        CUE_PUSH(heap, plan, fault);
    }

    /* Three stages in four get one of the other kinds as well. */
    fault.kind = (cue_fault_kind_t)cue_random_below(&random, CUE_FAULT_STALL + 1);
    fault.percent = draw_percent(&random, tasks, stage->sink != CUE_SINK_SHUFFLE);
    fault.stall_us = SEEDED_STALL_US;
    if (fault.kind != CUE_FAULT_FAIL) CUE_PUSH(heap, plan, fault);
}
