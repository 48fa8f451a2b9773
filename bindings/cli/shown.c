#include "shown.h"

#include <stdio.h>
#include <string.h>

/* The bytes of the printable character at the front, or 0. */
static size_t printable_size(const unsigned char *at, size_t left) {
    static const uint32_t LEAST[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (*at < 0x80) return *at >= ' ' && *at != 0x7F;
    size_t size = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    if (size == 0 || size > left) return 0;
    uint32_t point = *at & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (at[i] & 0x3F);
    }
    bool is_surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= LEAST[size] && point <= 0x10FFFF && !is_surrogate ? size : 0;
}

void cue_show(char *out, size_t capacity, cue_bytes_t bytes, bool keeps_lines) {
    const unsigned char *at = bytes.data, *end = at + bytes.size;
    const char *last = out + capacity - sizeof "\\xff...";
    while (at < end && out <= last) {
        bool is_layout = *at == '\n' || *at == '\t';
        size_t size = is_layout && keeps_lines ? 1 : printable_size(at, (size_t)(end - at));
        if (size > 0)
            out = mempcpy(out, at, size);
        else if (is_layout)
            out = stpcpy(out, *at == '\n' ? "\\n" : "\\t");
        else
            out += sprintf(out, "\\x%02x", *at);
        at += size > 0 ? size : 1;
    }
    stpcpy(out, at < end ? "..." : "");
}

cue_shown_t cue_shown(const char *text) {
    cue_shown_t shown;
    cue_show(shown.text, sizeof shown.text, cue_bytes(text, strlen(text)), false);
    return shown;
}

cue_shown_t cue_shown_time(double seconds) {
    cue_shown_t shown;
    long long whole = (long long)seconds;
    if (whole < 60)
        snprintf(shown.text, sizeof shown.text, "%.1fs", seconds);
    else if (whole < 3600)
        snprintf(shown.text, sizeof shown.text, "%lldm%02llds", whole / 60, whole % 60);
    else
        snprintf(shown.text, sizeof shown.text, "%lldh%02lldm", whole / 3600, whole / 60 % 60);
    return shown;
}
