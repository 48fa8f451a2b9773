#include <stagecue.h>

const char *cue_version(void) { return CUE_VERSION; }
