#include "history/library.h"

#include <dlfcn.h>
#include <pthread.h>

static bool load(const cue_library_t *library) {
    void *handle = dlopen(library->file, RTLD_NOW), **pointers = library->pointers;
    for (size_t i = 0; handle != NULL && library->names[i] != NULL; i++)
        if ((pointers[i] = dlsym(handle, library->names[i])) == NULL) return false;
    return handle != NULL;
}

int cue_library_load(cue_library_t *library, cue_error_t *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool is_loaded = library->is_loaded = library->is_loaded || load(library);
    pthread_mutex_unlock(&lock);
    if (is_loaded) return 0;
    return cue_error_set(error, CUE_ESYSTEM, "%s needs %s: %s", library->purpose, library->file,
                         dlerror());
}

int cue_json_load(cue_error_t *error) {
    static const char *const NAMES[] = {CUE_JANSSON(CUE_LIBRARY_NAME) NULL};
    static cue_library_t jansson = {"libjansson.so.4", "JSON", NAMES, &cue_jansson};
    return cue_library_load(&jansson, error);
}
