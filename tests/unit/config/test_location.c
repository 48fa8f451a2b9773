#include "config/location.h"
#include <criterion/criterion.h>

static const char *path_of(const char *location) {
    static cue_path_t path;
    static cue_error_t error;
    return cue_local_path(&path, location, "it", &error) == 0 ? path.text : error.message;
}

Test(location, a_url_is_decoded_once_and_a_path_never) {
    static const char *const CASES[][2] = {
        {"file:/a%20b", "/a b"},      {"file:///Zo%c3%AB", "/Zoë"},
        {"FILE://localhost/a", "/a"}, {"file:a/b", "a/b"},
        {"file:///%2520", "/%20"},    {"file:///Zoë 50% #1?+%2", "/Zoë 50% #1?+%2"},
        {"/a%20b", "/a%20b"},         {"./file:a", "./file:a"},
        {"12:30/a", "12:30/a"},       {"mirror/http://a", "mirror/http://a"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        cr_assert_str_eq(path_of(CASES[i][0]), CASES[i][1]);
}

Test(location, what_is_no_file_of_this_host_is_refused) {
    static const char *const CASES[][2] = {{"hdfs:///a", "on this host"},
                                           {"file://other/a", "on this host"},
                                           {"file://localhost2/a", "on this host"},
                                           {"file://a.xml", "file:///PATH"},
                                           {"file:///a%00b", "no path can hold %00"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        cr_assert_not_null(strstr(path_of(CASES[i][0]), CASES[i][1]), "%s", CASES[i][0]);
    char url[PATH_MAX + 8] = "file:/";
    memset(url + strlen(url), 'a', PATH_MAX);
    cr_assert_not_null(strstr(path_of(url), "longer than"));
}
