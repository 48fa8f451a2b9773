/* Makes the library's allocations or file calls fail, through the linker's --wrap. */
#pragma once

#include <stdbool.h>

typedef enum { REFUSE_NOTHING, REFUSE_MEMORY, REFUSE_FILES } refusal_t;

/* Fails the nth such call from now, counted from 1; and, if it is lasting, all after it. */
void refuse(refusal_t calls, long nth, bool lasting);
/* Ends that, and says whether the nth call came. */
bool relent(void);
