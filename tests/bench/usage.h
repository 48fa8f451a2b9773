/* What a process holds, as /proc tells it. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A line of /proc/PID/status that is given in kB, such as "VmRSS:"; 0 if the process is gone. */
static inline double status_mb(pid_t pid, const char *name) {
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "re");
    double kib = 0;
    while (file != NULL && fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, name, strlen(name)) == 0) sscanf(line + strlen(name), "%lf", &kib);
    if (file != NULL) fclose(file);
    return kib * 1024 / 1e6;
}

static inline int count_descriptors(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    int count = pid == getpid() ? -3 : -2; /* ., .. and the folder's own */
    while (folder != NULL && readdir(folder) != NULL) count++;
    if (folder != NULL) closedir(folder);
    return count;
}
