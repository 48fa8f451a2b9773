#include "world.h"

#include "config/pools.h"

WORLD_SUITE(pools);

#define FAIR "spark.scheduler.mode=fair"
#define WITH_FILE FAIR, "spark.scheduler.allocation.file=p.xml"

/* The pools in force, as "NAME MODE WEIGHT MINSHARE;" for each. */
static const char *shown(void) {
    const char *text = "";
    for (size_t i = 0; i < world.settings.pools.count; i++) {
        const cue_pool_spec_t *pool = &world.settings.pools.items[i];
        text = cue_format(&world.heap, "%s%s %s %d %d;", text, pool->name,
                          pool->mode == CUE_FAIR ? "FAIR" : "FIFO", pool->weight, pool->min_share);
    }
    return text;
}

static const char *pools_of(const char *xml) {
    world_put_file("p.xml", xml);
    ACCEPTS(WITH_FILE);
    return shown();
}

static cue_pool_spec_t pool_with(const char *children) {
    pools_of(cue_format(&world.heap, "<a>\n<pool name='p'>%s</pool></a>", children));
    return world.settings.pools.items[0];
}

Test(pools, a_clean_file_gives_its_pools_and_a_fifo_default_without_warnings) {
    cr_assert_str_eq(pools_of("<?xml version='1.0'?>\n<allocations><pool name='etl'>"
                              "<schedulingMode>FAIR</schedulingMode><weight>2</weight>"
                              "<minShare>3</minShare></pool><pool name='b'/></allocations>"),
                     "etl FAIR 2 3;b FIFO 1 0;default FIFO 1 0;");
    cr_assert_str_eq(world.warnings, "");
    cr_assert_str_eq(pools_of("<pool name='default'><weight>4</weight></pool>"),
                     "default FIFO 4 0;");
    cr_assert_str_eq(pools_of("<pool name='Default'/>"), "Default FIFO 1 0;default FIFO 1 0;");
}

Test(pools, the_default_pool_is_fair_only_without_a_file) {
    ACCEPTS(FAIR);
    cr_assert_str_eq(shown(), "default FAIR 1 0;");
    cr_assert_str_eq(pools_of("<allocations/>"), "default FIFO 1 0;");
}

Test(pools, fifo_mode_opens_no_file_and_says_so) {
    ACCEPTS("spark.scheduler.allocation.file=missing.xml");
    cr_assert_str_eq(shown(), "");
    HAS(world.warnings, "no effect unless spark.scheduler.mode is FAIR");
}

Test(pools, sparks_conf_folder_is_tried_when_no_file_is_set) {
    world.variables[0] = "SPARK_CONF_DIR=/spark/conf";
    ACCEPTS(FAIR);
    cr_assert_str_eq(shown(), "default FAIR 1 0;");
    world_put_file("/spark/conf/fairscheduler.xml", "<pool name='a'/>");
    ACCEPTS(FAIR);
    cr_assert_str_eq(shown(), "a FIFO 1 0;default FIFO 1 0;");
    world.variables[0] = "SPARK_HOME=/spark";
    ACCEPTS(FAIR);
    cr_assert_str_eq(shown(), "a FIFO 1 0;default FIFO 1 0;");
    REFUSES("cannot read the pools file 'p.xml': No such file", WITH_FILE);
    REFUSES("cannot read the pools file ''", FAIR, "spark.scheduler.allocation.file=");
}

Test(pools, a_file_uri_names_a_local_file) {
    world_put_file("/p.xml", "<a/>");
    ACCEPTS(FAIR, "spark.scheduler.allocation.file=file:/p.xml");
    ACCEPTS(FAIR, "spark.scheduler.allocation.file=file:///p.xml");
    ACCEPTS(FAIR, "spark.scheduler.allocation.file=file://localhost/p.xml");
    world_put_file("/my pools.xml", "<a/>");
    ACCEPTS(FAIR, "spark.scheduler.allocation.file=file:///my%20pools.xml");
    REFUSES("must be on this host", FAIR, "spark.scheduler.allocation.file=file://other/p.xml");
    REFUSES("must be on this host", FAIR, "spark.scheduler.allocation.file=hdfs:///p.xml");
}

Test(pools, pools_count_at_any_depth_and_under_any_prefix) {
    cr_assert_str_eq(pools_of("<r xmlns='u' xmlns:s='v'><g><s:pool name='a'><s:weight>2</s:weight>"
                              "<t:pool name='b'><minShare>5</minShare></t:pool></s:pool></g></r>"),
                     "a FIFO 2 0;b FIFO 1 5;default FIFO 1 0;");
    HAS(world.warnings, "pools do not nest");
}

Test(pools, a_name_is_decoded_but_not_trimmed) {
    cr_assert_str_eq(pools_of("<pool name=' a&amp;&#66;\tc '/>"),
                     " a&B c  FIFO 1 0;default FIFO 1 0;");
    HAS(world.warnings, "part of the pool's name");
}

Test(pools, the_last_pool_of_a_name_gets_the_jobs) {
    cr_assert_str_eq(pools_of("<a>\n<pool name='x'><weight>2</weight></pool>\n"
                              "<pool name='x'><weight>3</weight></pool></a>"),
                     "x FIFO 3 0;default FIFO 1 0;");
    cr_assert_str_eq(world.warnings,
                     "p.xml:3: pool 'x' is a duplicate; the one on line 2 gets no jobs\n");
}

Test(pools, a_weight_is_read_as_java_reads_it) {
    static const struct {
        const char *text;
        int weight, warnings;
    } CASES[] = {{" 5\n", 5, 0},
                 {"+4", 4, 0},
                 {"010", 10, 0},
                 {"2147483647", INT32_MAX, 0},
                 {"\xEF\xBC\x95", 5, 0},
                 {"1<!-- c -->2<?x y?>3", 123, 0},
                 {"<![CDATA[6]]>&#55;<v>8</v>", 678, 0},
                 {"0", 0, 1},
                 {"-3", -3, 1},
                 {"-2147483648", INT32_MIN, 1},
                 {"2147483648", 1, 1},
                 {"2.0", 1, 1},
                 {"0x10", 1, 1},
                 {"1 2", 1, 1},
                 {"", 1, 1},
                 {"-", 1, 1},
                 {"-+2", 1, 1},
                 {"\xC2\xA0"
                  "5",
                  1, 1},
                 {"1</weight><weight>2", 12, 1},
                 {"3</weight><weight> 2", 1, 2}};
    for (size_t i = 0; i < CUE_LENGTH(CASES); i++) {
        const char *text = CASES[i].text;
        cue_pool_spec_t pool = pool_with(cue_format(&world.heap, "<weight>%s</weight>", text));
        cr_expect_eq(pool.weight, CASES[i].weight, "'%s' gave %d", text, pool.weight);
        cr_expect_eq(world.warning_count, CASES[i].warnings, "'%s': %s", text, world.warnings);
    }
}

Test(pools, a_bad_field_takes_its_default_and_leaves_the_others) {
    cr_assert_eq(pool_with("<schedulingMode>\n\tFair\n</schedulingMode>").mode, CUE_FAIR);
    cue_pool_spec_t pool = pool_with("<schedulingMode>NONE</schedulingMode><weight>7</weight>\n"
                                     "<minShare>-2</minShare>");
    cr_assert(pool.mode == CUE_FIFO && pool.weight == 7 && pool.min_share == -2);
    HAS(world.warnings, "p.xml:2: schedulingMode 'NONE' is neither FIFO nor FAIR");
    HAS(world.warnings, "p.xml:3: minShare -2 is kept");
}

Test(pools, what_spark_passes_over_draws_a_warning_with_file_and_line) {
    static const char *const CASES[][3] = {
        {"<pool name='p'><minshare>2</minshare></pool>", "p", "did you mean <minShare>?"},
        {"<pool name='p'><maxMaps>2</maxMaps></pool>", "p", "<maxMaps> is ignored"},
        {"<pool name='p' weight='5'/>", "p", "the attribute weight is ignored"},
        {"<pool name='p'><x><weight>9</weight></x></pool>", "p", "not directly inside"},
        {"<pool Name='p'/>", "", "has no name"},
        {"<pool><name>p</name></pool>", "", "has no name"},
        {"<Pool name='p'/>", NULL, "did you mean <pool>?"},
        {"<queue name='p'><weight>2</weight></queue>", NULL, "YARN's format"}};
    for (size_t i = 0; i < CUE_LENGTH(CASES); i++) {
        const char *name = CASES[i][1];
        const char *first = name != NULL ? cue_format(&world.heap, "%s FIFO 1 0;", name) : "";
        cr_assert_str_eq(pools_of(cue_format(&world.heap, "<a>\r\n\r\n%s</a>", CASES[i][0])),
                         cue_format(&world.heap, "%sdefault FIFO 1 0;", first));
        HAS(world.warnings, "p.xml:3: ");
        HAS(world.warnings, CASES[i][2]);
    }
}

Test(pools, warnings_stop_at_a_screenful) {
    const char *children = "";
    for (int i = 0; i < 200; i++) children = cue_format(&world.heap, "%s<x/>", children);
    pool_with(children);
    cr_assert_eq(world.warning_count, 51);
    HAS(world.warnings, "further mistakes are not listed");
}

Test(pools, every_encoding_that_spark_takes_gives_the_same_pools) {
    const char *expected = "\xC3\xA9 FIFO 1 0;default FIFO 1 0;";
    cr_assert_str_eq(pools_of("\xEF\xBB\xBF<pool name='\xC3\xA9'/>"), expected);
    cr_assert_str_eq(pools_of("\n <pool name='\xC3\xA9'/><!-- end -->"), expected);
    cr_assert_str_eq(pools_of("<?xml version='1.1'?><pool name='\xC3\xA9'/>"), expected);
    const char *latin = "<?xml version='1.0' encoding='ISO-8859-1'?><pool name='\xE9'/>";
    cr_assert_str_eq(pools_of(latin), expected);

    const char *narrow = strstr(latin, "<pool");
    char wide[64] = "\xFF\xFE";
    for (size_t i = 0; narrow[i] != '\0'; i++) wide[2 + 2 * i] = narrow[i];
    world.contents = cue_bytes(wide, 2 + 2 * strlen(narrow));
    ACCEPTS(WITH_FILE);
    cr_assert_str_eq(shown(), expected);
}

Test(pools, malformed_xml_is_refused_with_line_and_cause) {
    static const char *const CASES[][2] = {
        {"\n<!DOCTYPE a><a/>", "p.xml:2: a DOCTYPE is not allowed"},
        {"<!DOCTYPE a [<!ENTITY e SYSTEM 'p.xml'>]><a>&e;</a>", "p.xml:1: a DOCTYPE"},
        {"\n<?xml version='1.0'?><a/>", "p.xml:2: XML declaration allowed only at the start"},
        {"", "p.xml:1: "},
        {"<a>\n<pool>\n</a>\n\n", "p.xml:3: Opening and ending tag mismatch"},
        {"<a/>\n<a/>", "p.xml:2: Extra content"},
        {"<a/>text", "p.xml:1: Extra content"},
        {"<pool name=a/>", "p.xml:1: AttValue"},
        {"<pool name='a' name='b'/>", "p.xml:1: Attribute name redefined"},
        {"<a>&nbsp;</a>", "p.xml:1: Entity 'nbsp' not defined"},
        {"<a><!-- a -- b --></a>", "p.xml:1: Double hyphen"},
        {"<a>\n<!-- \xE9 --></a>", "p.xml:2: "}};
    for (size_t i = 0; i < CUE_LENGTH(CASES); i++) {
        world_put_file("p.xml", CASES[i][0]);
        REFUSES(CASES[i][1], WITH_FILE);
        cr_assert_eq(world.error.code, CUE_EINPUT);
    }
}

Test(pools, a_file_that_is_too_large_or_too_deep_is_refused) {
    char *text = cue_alloc(&world.heap, CUE_POOLS_MAX_BYTES + 2);
    for (size_t i = 0; i < 3000; i++) text[i] = "<a>"[i % 3];
    world_put_file("p.xml", text);
    REFUSES("p.xml:1: Excessive depth", WITH_FILE);
    memset(text, ' ', CUE_POOLS_MAX_BYTES + 1);
    world_put_file("p.xml", text);
    REFUSES("larger than the limit of 4 MiB", WITH_FILE);
}

static const char *with_attributes(int count) {
    const char *text = "<a>\n<pool name='p'";
    for (int i = 1; i < count; i++) text = cue_format(&world.heap, "%s a%d = '1'", text, i);
    return cue_format(&world.heap, "%s/><pool name='q'/></a>", text);
}

Test(pools, an_element_may_have_a_hundred_attributes_and_no_more) {
    cr_assert_str_eq(pools_of(with_attributes(100)), "p FIFO 1 0;q FIFO 1 0;default FIFO 1 0;");
    world_put_file("p.xml", with_attributes(101));
    REFUSES("p.xml:2: an element has more than 100 attributes", WITH_FILE);
}
