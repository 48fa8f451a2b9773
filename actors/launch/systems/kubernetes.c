/* Kubernetes: a pod for each executor, and a Secret of the same name that holds its script. */
#include "launch/script.h"

#define APPLICATION_LABEL "stagecue-application"
#define LAUNCH_LABEL "stagecue-launch"
#define MOUNT "/var/run/stagecue"

static const cue_script_parts_t PARTS = {.during = "trap 'kill -TERM $cue_executor' TERM"};

static const char SECRET[] =
    "{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": %s, \"immutable\": true,"
    " \"stringData\": {\"start\": %s}}";

/* Also a strategic merge patch for a template, whose lists it joins by name. It breaks off before
 * the container's name, which may be the template's to give. */
static const char POD[] =
    "{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": %s, \"spec\": {%s%s"
    " \"restartPolicy\": \"Never\","
    " \"volumes\": [{\"name\": \"stagecue\", \"secret\": {\"secretName\": \"%s\"}}],"
    " \"containers\": [{%s%s"
    "  \"command\": [\"sh\", \"" MOUNT "/start\"],"
    "  \"terminationMessagePolicy\": \"FallbackToLogsOnError\","
    "  \"volumeMounts\": [{\"name\": \"stagecue\", \"mountPath\": \"" MOUNT "\"}],"
    "  \"resources\": {\"requests\": {%s \"memory\": \"%dMi\"},"
    "                  \"limits\": {%s%s \"memory\": \"%dMi\"}},"
    "  \"name\": ";

/* The Secret is its input. Its arguments are the pod, the container's name in JSON or "", a
 * template or "", and kubectl's flags. */
static const char CREATE[] =
    "pod=$1 container=$2 template=$3; shift 3\n"
    "patch() { kubectl patch --local -f - \"$@\" <\"$template\"; }\n"
    "first='{{range $i, $c := .spec.containers}}"
    "{{if not $i}}{{printf \"%q\" .name}}{{end}}{{end}}'\n"
    "[ -z \"$template\" ] || [ -n \"$container\" ] ||\n"
    "  container=$(patch \"$@\" -p {} -o go-template=\"$first\") || exit\n"
    "pod=$pod${container:-'\"executor\"'}'}]}}'\n"
    "[ -z \"$template\" ] || pod=$(patch \"$@\" -p \"$pod\" -o json) || exit\n"
    "{ cat; printf %s \"$pod\"; } | kubectl \"$@\" create --validate=false -f -";

#define REASON "{{with .reason}} {{.}}{{end}}"
#define MESSAGE "{{with .message}} {{printf \"%q\" .}}{{end}}"
static const char STATES[] =
    "--output=go-template={{range .items}}{{index .metadata.labels \"" LAUNCH_LABEL "\"}}"
    "{{$own := \"\"}}{{range .spec.containers}}"
    "{{if eq (print .command) \"[sh " MOUNT "/start]\"}}{{$own = .name}}{{end}}{{end}}"
    "{{with .status}} {{.phase}}" REASON MESSAGE
    "{{range .containerStatuses}}{{if eq .name $own}}{{range .state}}" REASON
    "{{with .exitCode}} (status {{.}}){{end}}" MESSAGE "{{end}}{{end}}{{end}}"
    "{{range .conditions}}{{if eq .type \"PodScheduled\"}}" REASON MESSAGE "{{end}}{{end}}"
    "{{end}}\n{{end}}";

static const char *json(cue_heap_t *heap, const char *text) {
    char *quoted = cue_alloc(heap, sizeof "\\u0000" * strlen(text) + sizeof "\"\""), *at = quoted;
    *at++ = '"';
    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++)
        at += sprintf(at, *byte < ' ' || *byte == '"' || *byte == '\\' ? "\\u%04x" : "%c", *byte);
    *at = '"';
    return quoted;
}

/* With its comma, or nothing if there is no value. */
static const char *member(cue_heap_t *heap, const char *name, const char *value) {
    return value != NULL ? cue_format(heap, "%s: %s,", json(heap, name), json(heap, value)) : "";
}

static const char *name_of(const cue_application_t *app, const cue_launch_t *launch) {
    return cue_format(app->heap, "%s-%u", app->name, launch->number);
}

static const char *metadata(const cue_application_t *app, const cue_launch_t *launch) {
    return cue_format(app->heap,
                      "{\"name\": \"%s\", \"namespace\": null, \"labels\": {\"" APPLICATION_LABEL
                      "\": \"%s\", \"" LAUNCH_LABEL "\": \"%u\"}}",
                      name_of(app, launch), app->name, launch->number);
}

static const char *pull_secrets(const cue_application_t *app) {
    if (app->settings->pod_pull_secrets == NULL) return "";
    const char *list = "";
    char *rest = cue_copy_text(app->heap, app->settings->pod_pull_secrets);
    for (const char *name; (name = strsep(&rest, ", ")) != NULL;)
        if (*name != '\0')
            list = cue_format(app->heap, "%s%s{\"name\": %s}", list, *list != '\0' ? "," : "",
                              json(app->heap, name));
    return cue_format(app->heap, "\"imagePullSecrets\": [%s],", list);
}

static const char *pod(const cue_application_t *app, const cue_launch_t *launch) {
    cue_heap_t *heap = app->heap;
    const cue_settings_t *settings = app->settings;
    const char *cores = settings->pod_cores != NULL
                            ? settings->pod_cores
                            : cue_format(heap, "%d", settings->master.cores);
    const char *gpus = member(heap, cue_format(heap, "%s/gpu", settings->gpu_vendor),
                              cue_format(heap, "%d", settings->executor_gpus));
    return cue_format(heap, POD, metadata(app, launch), pull_secrets(app),
                      member(heap, "serviceAccountName", settings->pod_account),
                      name_of(app, launch), member(heap, "image", settings->pod_image),
                      member(heap, "imagePullPolicy", settings->pod_pull_policy),
                      member(heap, "cpu", cores), settings->master.memory_mib,
                      member(heap, "cpu", settings->pod_core_limit),
                      settings->executor_gpus > 0 ? gpus : "", settings->master.memory_mib);
}

static void say_where(const cue_application_t *app, cue_errand_t *errand) {
    const cue_settings_t *settings = app->settings;
    const char *place = settings->master.place;
    bool is_server = place != NULL && strstr(place, "://") != NULL;
    const char *context = place != NULL && !is_server ? place : settings->pod_context;
    CUE_SAY(app->heap, errand, cue_option(app->heap, "server", is_server ? place : NULL),
            cue_option(app->heap, "context", context),
            cue_option(app->heap, "namespace", settings->pod_namespace));
}

static cue_errand_t submit(const cue_application_t *app, const cue_launch_t *launch) {
    const char *template = app->settings->pod_template, *container = app->settings->pod_container;
    cue_errand_t errand = cue_errand_of_script(app->heap, CREATE);
    errand.input = cue_format(app->heap, SECRET, metadata(app, launch),
                              json(app->heap, cue_launch_script(app, launch, &PARTS)));
    CUE_SAY(app->heap, &errand, pod(app, launch),
            container != NULL ? json(app->heap, container) : "",
            template != NULL ? cue_application_path(app, template) : "");
    say_where(app, &errand);
    return errand;
}

static cue_errand_t kubectl(const cue_application_t *app) {
    cue_errand_t errand = {0};
    CUE_SAY(app->heap, &errand, "kubectl");
    say_where(app, &errand);
    return errand;
}

static const char *all_of(const cue_application_t *app) {
    return cue_format(app->heap, "--selector=" APPLICATION_LABEL "=%s", app->name);
}

static cue_errand_t delete_some(const cue_application_t *app, const char *which) {
    cue_errand_t errand = kubectl(app);
    CUE_SAY(app->heap, &errand, "delete", "pods,secrets", which, "--ignore-not-found",
            "--wait=false");
    return errand;
}

static cue_errand_t withdraw(const cue_application_t *app, const cue_launch_t *launch) {
    return delete_some(app, name_of(app, launch));
}

static cue_errand_t sweep(const cue_application_t *app) { return delete_some(app, all_of(app)); }

static cue_errand_t survey(const cue_application_t *app) {
    cue_errand_t errand = kubectl(app);
    CUE_SAY(app->heap, &errand, "get", "pods", all_of(app), STATES);
    return errand;
}

const cue_system_t cue_kubernetes_system = {
    .submit = submit,
    .withdraw = withdraw,
    .survey = survey,
    .endings = "Succeeded Failed Completed Error OOMKilled StartError CreateContainerError "
               "CreateContainerConfigError InvalidImageName ErrImageNeverPull ErrImagePull "
               "ImagePullBackOff",
    .sweep = sweep,
    .noun = "pod"};
