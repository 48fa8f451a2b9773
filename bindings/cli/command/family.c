#include "command/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_SEARCHES = 100, FIELDS_FROM_STATE_TO_BIRTH = 19 };

/* False if it has ended. */
static bool look_up(pid_t pid, cue_process_t *process) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[CUE_MAX(size, 0)] = '\0';
    char *name_end = strrchr(text, ')');
    if (name_end == NULL || name_end[1] == '\0' || name_end[2] == 'Z') return false;
    unsigned long long fields[FIELDS_FROM_STATE_TO_BIRTH];
    char *at = name_end + 3;
    for (size_t i = 0; i < CUE_LENGTH(fields); i++) fields[i] = strtoull(at, &at, 10);
    *process = (cue_process_t){pid, (pid_t)fields[0], (pid_t)fields[1],
                               fields[FIELDS_FROM_STATE_TO_BIRTH - 1]};
    return true;
}

static bool has_member(const cue_family_t *self, pid_t pid) {
    CUE_EACH(member, &self->members)
        if (member->pid == pid) return true;
    return false;
}

static void forget_ended(cue_family_t *self) {
    for (size_t i = self->members.count; i-- > 0;) {
        cue_process_t now;
        const cue_process_t *member = &self->members.items[i];
        if (!look_up(member->pid, &now) || now.born != member->born)
            CUE_SWAP_REMOVE(&self->members, i);
    }
}

/* Returns whether it found anyone new, whose children a later search may find. */
static bool search(cue_family_t *self) {
    const size_t known = self->members.count;
    DIR *all = opendir("/proc");
    if (all == NULL) return false;
    for (const struct dirent *entry; (entry = readdir(all)) != NULL;) {
        cue_process_t process;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || has_member(self, pid) || !look_up(pid, &process)) continue;
        if ((pid == self->leader || process.group == self->leader ||
             has_member(self, process.parent)) &&
            CUE_TRY_RESERVE(&self->heap, &self->members, 1))
            self->members.items[self->members.count++] = process;
    }
    closedir(all);
    return self->members.count > known;
}

static void signal_all(const cue_family_t *self, int number) {
    CUE_EACH(member, &self->members)
        if (member->group != self->leader) kill(member->pid, number);
    kill(-self->leader, number);
}

/* Stops each that is found, so that none can start another or leave an orphan unseen. It looks
 * before it stops any: the system hangs up on a stopped group whose parent is just dying. */
static void gather(cue_family_t *self) {
    forget_ended(self);
    search(self);
    int searches = 0;
    do signal_all(self, SIGSTOP);
    while (++searches < MOST_SEARCHES && search(self));
}

void cue_family_warn(cue_family_t *self) {
    gather(self);
    /* Once their parents have gone, the warden could not find those outside the group. */
    CUE_EACH(member, &self->members) {
        if (member->group == self->leader || !CUE_TRY_RESERVE(&self->heap, &self->wards, 1))
            continue;
        cue_ward_t *ward = cue_warden_admit();
        if (ward == NULL) break;
        *ward = member->pid;
        self->wards.items[self->wards.count++] = ward;
    }
    signal_all(self, SIGTERM);
    signal_all(self, SIGCONT);
}

bool cue_family_lives(cue_family_t *self) {
    forget_ended(self);
    return self->members.count > 0;
}

void cue_family_kill(cue_family_t *self) {
    gather(self);
    CUE_EACH(member, &self->members) kill(member->pid, SIGKILL);
    kill(-self->leader, SIGKILL);
    CUE_EACH(ward, &self->wards) cue_warden_discharge(*ward);
    cue_heap_clear(&self->heap);
}
