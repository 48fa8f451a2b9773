/* What settings say of the cluster: its master, resources and racks. */
#include "world.h"

WORLD_SUITE(cluster);

static const cue_settings_t *const got = &world.settings;

Test(cluster, a_local_master_gives_slots_and_attempts) {
    ACCEPTS("spark.master=local");
    cr_assert(got->master.cores == 1 && got->max_failures == 1);
    ACCEPTS("spark.master=local[*, 3]");
    cr_assert(got->master.cores == 8 && got->max_failures == 3);
    ACCEPTS("spark.master=local[2]", "spark.task.maxFailures=5");
    cr_assert_eq(got->max_failures, 1);
    HAS(world.warnings, "local[2,5] would give");
}

Test(cluster, other_masters_keep_the_attempts_that_are_set) {
    ACCEPTS("spark.master=local-cluster[3, 2, 1024]");
    cr_assert_eq(got->master.kind, CUE_MASTER_LOCAL_CLUSTER);
    cr_assert(got->master.executors == 3 && got->master.cores == 2 && got->max_failures == 4);
    ACCEPTS("spark.master=tcp://[::1]:7077");
    cr_assert_str_eq(got->master.host, "::1");
    cr_assert_eq(got->master.port, 7077);
}

Test(cluster, a_bad_master_is_refused_with_the_forms_that_exist) {
    const char *bad[] = {"",          "local[0]",    "local[2",           "local[2]x",
                         "locale",    "sim[2]",      "tcp://host",        "tcp://host:65536",
                         "tcp://:70", "spark://h:1", "local-cluster[2,1]"};
    for (size_t i = 0; i < CUE_LENGTH(bad); i++)
        REFUSES("must be local, local[N]", cue_format(&world.heap, "spark.master=%s", bad[i]));
}

Test(cluster, resources_are_names_with_addresses) {
    ACCEPTS("stagecue.executor.resources=gpu = 0, 1; fpga=a;");
    cr_assert_eq(got->resources.count, 2);
    cr_assert_str_eq(got->resources.items[0].addresses.items[1], "1");
    cr_assert_str_eq(got->resources.items[1].name, "fpga");
    const char *bad[] = {"gpu", "gpu=", "gpu=0,0", "gpu=0;gpu=1", "cpus=0", "gpu=0 1"};
    for (size_t i = 0; i < CUE_LENGTH(bad); i++)
        REFUSES("as in gpu=0,1", cue_format(&world.heap, "stagecue.executor.resources=%s", bad[i]));
}

#define WITH_RACKS "stagecue.topology.file=racks"

Test(cluster, a_topology_file_gives_each_host_once) {
    world_put_file("racks", "\xEF\xBB\xBFn1 /r1\r\n\r\n# spare\r\n n2\t/r2 # new\r\nn1 /r1");
    ACCEPTS(WITH_RACKS);
    cr_assert_eq(got->racks.count, 2);
    cr_assert_str_eq(got->racks.items[0].key, "n1");
    cr_assert_str_eq(got->racks.items[1].value, "/r2");
}

Test(cluster, a_bad_topology_file_is_refused_with_its_line) {
    REFUSES("cannot read the topology file 'racks': No such file", WITH_RACKS);
    world_put_file("racks", "n1 /r1\nn2\n");
    REFUSES("racks:2: a line must be a host and its rack", WITH_RACKS);
    world_put_file("racks", "n1 n2 /r1\n");
    REFUSES("racks:1: a line must be", WITH_RACKS);
    world_put_file("racks", "n1 /r1\nn1 /r2\n");
    REFUSES("racks:2: host n1 is already in rack /r1", WITH_RACKS);
}

Test(cluster, a_managed_master_takes_its_sizes_from_sparks_keys) {
    ACCEPTS("spark.master=ssh://one, me@[::1]:2222,one");
    cr_assert(got->master.executors == 3 && got->master.cores == 0);
    const cue_login_t *second = &got->master.logins.items[1];
    cr_assert(!strcmp(second->user, "me") && !strcmp(second->host, "::1") && second->port == 2222);
    ACCEPTS("spark.master=slurm://gpu", "spark.executor.memory=4g", "spark.executor.instances=9");
    cr_assert_str_eq(got->master.place, "gpu");
    cr_assert(got->master.executors == 9 && got->master.cores == 1);
    cr_assert(got->master.memory_mib == 4096 && got->min_registered_ratio == 0);
    ACCEPTS("spark.master=yarn");
    cr_assert(got->master.executors == 2 && got->min_registered_ratio == 0.8);
    REFUSES("needs spark.kubernetes.container.image", "spark.master=k8s://");
    REFUSES("instances must be at most", "spark.master=yarn", "spark.executor.instances=100001");
}

Test(cluster, a_kubernetes_server_may_leave_out_its_scheme_as_in_spark) {
    const char *places[][2] = {{"api.example:6443", "https://api.example:6443"},
                               {"[::1]:443", "https://[::1]:443"},
                               {"http://localhost:8001", "http://localhost:8001"},
                               {"production", "production"},
                               {"arn:aws:eks:r:1:cluster/c", "arn:aws:eks:r:1:cluster/c"},
                               {"default/api:6443/me", "default/api:6443/me"}};
    for (size_t i = 0; i < CUE_LENGTH(places); i++) {
        ACCEPTS(cue_format(&world.heap, "spark.master=k8s://%s", places[i][0]),
                "spark.kubernetes.container.image=x");
        cr_assert_eq(got->master.kind, CUE_MASTER_KUBERNETES);
        cr_assert_str_eq(got->master.place, places[i][1]);
    }
}

Test(cluster, a_pod_template_must_be_there_at_the_start) {
    const char *template = "spark.kubernetes.executor.podTemplateFile=pod.yaml";
    REFUSES("pod template 'pod.yaml': No such file", "spark.master=k8s://", template);
    world_put_file("pod.yaml", "kind: Pod");
    ACCEPTS("spark.master=k8s://", template);
}

Test(cluster, flags_that_cannot_work_are_refused) {
    REFUSES("stagecue.ssh.flags has a quote that is not closed", "spark.master=ssh://one",
            "stagecue.ssh.flags=-o 'User=me");
    REFUSES("not closed", "spark.master=slurm://", "stagecue.slurm.flags=--comment=\"a\\\"");
    REFUSES("set SLURM_CLUSTERS", "spark.master=slurm://", "stagecue.slurm.flags=-A lab -M far");
    REFUSES("set SLURM_CLUSTERS", "spark.master=slurm://", "stagecue.slurm.flags=--clusters=far");
    ACCEPTS("spark.master=slurm://", "stagecue.slurm.flags=--cluster-constraint=x --mem=0");
}

Test(cluster, no_host_can_pass_for_an_option_or_for_shell_code) {
    const char *bad[] = {"-oProxyCommand", "-l@h", "a;b", "$(a)", "a b", "*", "a,", "a:0", "@a"};
    for (size_t i = 0; i < CUE_LENGTH(bad); i++)
        REFUSES("must be local", cue_format(&world.heap, "spark.master=ssh://%s", bad[i]));
}

#define WITH_HOSTS "spark.master=ssh://", "stagecue.ssh.hostsFile=hosts"

Test(cluster, a_hosts_file_stands_for_a_master_url) {
    world_put_file("hosts", "\xEF\xBB\xBFn1\r\n\r\n# spare\r\n me@n2:22\t# new\r\nn1");
    ACCEPTS(WITH_HOSTS);
    cr_assert_eq(got->master.executors, 3);
    cr_assert_str_eq(cue_settings_given(got, "spark.master"), "ssh://n1,me@n2:22,n1");
    world_put_file("hosts", "n1\nn2 slots=4\n");
    REFUSES("hosts:2: a line must be one [USER@]HOST[:PORT], not 'n2 slots=4'", WITH_HOSTS);
    world_put_file("hosts", "# none\n");
    REFUSES("hosts names no host", WITH_HOSTS);
    REFUSES("name the hosts either", "spark.master=ssh://");
}
