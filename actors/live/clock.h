#pragma once

#include <stdint.h>

/* Monotonic time. Its readings mean nothing on another host. */
uint64_t cue_clock_us(void);
