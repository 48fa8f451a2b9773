#include "net.h"

#include <stdio.h>
#include <sys/stat.h>

TestSuite(keys, .init = net_start, .fini = net_stop, .timeout = 120);

static cue_keys_t loaded;

static __attribute__((format(printf, 1, 2))) int load_text(const char *format, ...) {
    FILE *file = fopen(net_path("typed"), "w");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
    chmod(net_path("typed"), 0600);
    return cue_keys_load(&loaded, net_path("typed"), &net.error);
}

Test(keys, a_secret_gives_its_pair_and_anything_else_an_error) {
    assert_ok(cue_keys_from_secret(&loaded, net.keys.secret_key, &net.error));
    cr_assert_str_eq(loaded.public_key, net.keys.public_key);
    const char *const wrong[] = {"", "short", "########################################",
                                 "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\xc3\xa9",
                                 "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa~"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_fails(cue_keys_from_secret(&loaded, wrong[i], &net.error), CUE_EUSAGE, "Z85");
}

Test(keys, a_file_is_private_and_never_overwritten) {
    umask(0);
    assert_ok(cue_keys_save(&net.keys, net_path("key"), &net.error));
    struct stat status;
    cr_assert_eq(stat(net_path("key"), &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0600);
    assert_fails(cue_keys_save(&net.other_keys, net_path("key"), &net.error), CUE_EUSAGE, "exists");
    assert_ok(cue_keys_load(&loaded, net_path("key"), &net.error));
    cr_assert_arr_eq(&loaded, &net.keys, sizeof loaded);

    chmod(net_path("key"), 0640);
    assert_fails(cue_keys_load(&loaded, net_path("key"), &net.error), CUE_EUSAGE, "chmod 600");
    assert_fails(cue_keys_load(&loaded, net_path("none"), &net.error), CUE_EUSAGE, "No such file");
    assert_fails(cue_keys_load(&loaded, net.folder, &net.error), CUE_EUSAGE, "directory");
}

Test(keys, a_secret_may_begin_with_what_a_properties_file_treats_specially) {
    for (const char *first = "=:!"; *first != '\0'; first++) {
        char secret[] = "0000011111222223333344444555556666677777";
        secret[0] = *first;
        assert_ok(cue_keys_from_secret(&net.keys, secret, &net.error));
        assert_ok(cue_keys_save(&net.keys, net_path(first), &net.error));
        assert_ok(cue_keys_load(&loaded, net_path(first), &net.error));
        cr_assert_str_eq(loaded.secret_key, secret);
    }
}

Test(keys, a_file_saved_by_an_editor_gives_the_same_pair) {
    assert_ok(load_text("\xef\xbb\xbf"
                        "format = 1 \r\n\r\nsecret = %s\t\r\npublic = %s",
                        net.keys.secret_key, net.keys.public_key));
    cr_assert_arr_eq(&loaded, &net.keys, sizeof loaded);
}

Test(keys, damage_is_named_and_the_secret_is_not_shown) {
    const char *public = net.keys.public_key, *secret = net.keys.secret_key;
    assert_fails(load_text("\n"), CUE_EUSAGE, "'format' line is missing");
    assert_fails(load_text("format=2\n"), CUE_EUSAGE, "must say format=1");
    assert_fails(load_text("format=1\npublic=%s\n", public), CUE_EUSAGE,
                 "'secret' line is missing");
    assert_fails(load_text("format=1\npublic=%s\nsecret=%.39s", public, secret), CUE_EUSAGE,
                 "is not a key");
    assert_fails(load_text("format=1\npublic=%s\nsecret=%s\nsecret=%s", public, secret, public),
                 CUE_EUSAGE, "comes twice");
    assert_fails(load_text("format=1\npublic=%s\nsecret=%s", net.other_keys.public_key, secret),
                 CUE_EUSAGE, "does not go with");
    cr_assert_null(strstr(net.error.message, secret));
}
