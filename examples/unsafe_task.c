/* Finds a task that is not safe to run twice. Two functions pay the same invoices into a ledger,
 * and look equally right until faults make some of their tasks run again. */
#include <fcntl.h>
#include <stagecue.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INVOICES = 40, PARTITIONS = 8, ENTRY_BYTES = sizeof(cue_number_t) };

static int pay(cue_task_t *task, cue_bytes_t invoice, int flags, off_t offset) {
    const char *ledger = cue_task_argument(task).data;
    int file = open(ledger, O_WRONLY | flags);
    bool paid = file >= 0 && pwrite(file, invoice.data, ENTRY_BYTES, offset) == ENTRY_BYTES;
    if (file >= 0) close(file);
    return paid ? 0 : cue_fail(task, "cannot write to %s", ledger);
}

/* Adds an entry, however many there are already. */
static int append_payment(cue_task_t *task, cue_record_t invoice) {
    return pay(task, invoice.key, O_APPEND, 0);
}

/* Writes the invoice's own entry, so that a second attempt changes nothing. */
static int record_payment(cue_task_t *task, cue_record_t invoice) {
    return pay(task, invoice.key, 0, cue_to_int(invoice.key) * ENTRY_BYTES);
}

static int try_function(const cue_conf_t *conf, const char *function, const char *conditions) {
    char ledger[] = "/tmp/ledger-XXXXXX";
    int file = mkstemp(ledger);
    cue_engine_t *engine = cue_engine_start(conf);
    cue_dataset_t *invoices = cue_range(engine, 0, INVOICES, PARTITIONS);
    cue_job_t *job = cue_collect(cue_map(invoices, function, cue_bytes(ledger, sizeof ledger)));
    int code = job != NULL ? 0 : cue_error_code();
    if (code != 0) fprintf(stderr, "unsafe_task: %s\n", cue_error());
    cue_job_destroy(&job);
    cue_engine_stop(&engine);

    struct stat status;
    if (code == 0 && fstat(file, &status) == 0) {
        int payments = (int)(status.st_size / ENTRY_BYTES);
        printf("%s, %s: %d payments for %d invoices%s\n", function, conditions, payments, INVOICES,
               payments == INVOICES ? "" : "  <- not safe to run twice");
    }
    close(file);
    unlink(ledger);
    return code;
}

static int try_both(const cue_conf_t *conf, const char *conditions) {
    int code = try_function(conf, "append_payment", conditions);
    return code != 0 ? code : try_function(conf, "record_payment", conditions);
}

int main(int argc, char **argv) {
    cue_conf_t *conf = cue_conf_new();
    cue_register_map(conf, "append_payment", append_payment);
    cue_register_map(conf, "record_payment", record_payment);
    if (cue_is_worker()) return cue_worker_main(conf);
    cue_conf_listen(conf, CUE_DETAIL_WARNINGS, cue_print_notice, stderr);

    int code = cue_conf_parse_args(conf, &argc, argv);
    if (code != 0) fprintf(stderr, "unsafe_task: %s\n", cue_error());
    if (code == 0) code = try_both(conf, "as it is");
    if (code == 0) code = cue_conf_set(conf, "stagecue.faults.seed", "1");
    if (code == 0) code = try_both(conf, "with faults");
    cue_conf_destroy(&conf);
    return code == 0 ? 0 : code == CUE_EUSAGE || code == CUE_EINPUT ? 2 : 1;
}
