#include "plugins.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

int cue_plugin_load(const char *path, cue_conf_t *conf, cue_error_t *error) {
    /* Without a slash, dlopen would search the system's folders and not this one. */
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s%s", strchr(path, '/') != NULL ? "" : "./", path);
    void *plugin = dlopen(file, RTLD_NOW);
    int (*add_functions)(cue_conf_t *) = NULL;
    if (plugin != NULL) *(void **)&add_functions = dlsym(plugin, "cue_plugin_register");
    if (add_functions == NULL)
        return cue_error_set(error, CUE_EINPUT, "cannot load the plugin: %s", dlerror());
    if (add_functions(conf) == 0) return 0;
    return cue_error_set(error, CUE_EUSAGE, "cue_plugin_register failed in %s: %s", path,
                         cue_error());
}
