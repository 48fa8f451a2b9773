/* One machine on a virtual clock. What it sends is kept as text, a line for each event, as in
 * `backend TASK_STARTED(executor=1 task=7)`. */
#pragma once

#include "config/settings.h"
#include <criterion/criterion.h>

/* Pairs of key and value, and then NULL. */
void probe_start(const cue_machine_class_t *class, const char *const *settings);
#define PROBE(class, ...) probe_start(&(class), (const char *const[]){__VA_ARGS__, NULL})
void probe_stop(void);

/* Each forgets what was sent before. */
void tell(cue_address_t from, cue_event_t *event);
void pass_ms(uint64_t ms);

const char *sent(void);
const char *leftover(void);

#define EXPECT_SENT(text) cr_expect(strstr(sent(), text), "no %s in:\n%s", text, sent())
#define EXPECT_NOT_SENT(text) cr_expect(!strstr(sent(), text), "%s in:\n%s", text, sent())
