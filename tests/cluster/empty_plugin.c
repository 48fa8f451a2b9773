/* A plugin that has none of the driver's functions. */
#include <stagecue.h>

int cue_plugin_register(cue_conf_t *conf) {
    (void)conf;
    return 0;
}
