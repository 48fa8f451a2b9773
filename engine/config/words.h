/* A setting that holds a program's arguments. */
#pragma once

#include "base/heap.h"
#include "events.h"

/* Splits at white space, as Spark splits Java options: quotes of either kind keep a word together,
 * and outside single ones a backslash escapes. Nothing is expanded, and NULL has no words. Returns
 * false if a quote is left open. Needs a guard. */
bool cue_words_split(const char *text, cue_heap_t *heap, cue_text_list_t *words);
