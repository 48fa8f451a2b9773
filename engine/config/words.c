#include "config/words.h"

#include "base/vector.h"
#include <string.h>

static const char SPACE[] = " \t\r\n";

bool cue_words_split(const char *text, cue_heap_t *heap, cue_text_list_t *words) {
    CUE_VECTOR(const char *) found = {0};
    char quote = '\0';
    for (const char *at = text != NULL ? text : ""; *(at += strspn(at, SPACE)) != '\0';) {
        CUE_VECTOR(char) word = {0};
        for (; *at != '\0' && (quote != '\0' || strchr(SPACE, *at) == NULL); at++) {
            if (*at == '\\' && quote != '\'' && at[1] != '\0')
                CUE_PUSH(heap, &word, *++at);
            else if (*at == quote)
                quote = '\0';
            else if (quote == '\0' && (*at == '\'' || *at == '"'))
                quote = *at;
            else
                CUE_PUSH(heap, &word, *at);
        }
        CUE_PUSH(heap, &word, '\0');
        CUE_PUSH(heap, &found, word.items);
    }
    *words = (cue_text_list_t)CUE_AS_LIST(&found);
    return quote == '\0';
}
