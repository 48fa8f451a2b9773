/* stagecue's ApplicationMaster. The library holds this text, and runs it as a source file against
 * the cluster's own jars, so there is nothing to build or install.
 *
 * It keeps a container for each file STEM.wanted of a folder, and writes NUMBER STATE DETAIL... in
 * STEM.state. Such a file has a line of NUMBER CORES MIB GPUS, and then the script to run.
 *
 *   beside NAME QUEUE FOLDER            is an unmanaged master, for as long as the folder exists
 *   submit NAME QUEUE CORES MIB SCRIPT  has YARN start the next, and waits for its end
 *   inside                              is the master, for as long as its child, driver.sh, runs */
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

public class ApplicationMaster {
    static final long BUSY_PAUSE_MS = 200, IDLE_PAUSE_MS = 1000;
    static final int LAST_WORDS_BYTES = 1500;
    static final Set<YarnApplicationState> OVER = EnumSet.of(
        YarnApplicationState.FINISHED, YarnApplicationState.FAILED, YarnApplicationState.KILLED);
    static final YarnConfiguration CONF = new YarnConfiguration();

    static class Launch {
        File file;
        String number, script;
        ContainerRequest request; // until it is met
        ContainerId container;
    }

    final Map<File, Launch> launches = new HashMap<>();
    final AMRMClient<ContainerRequest> manager = AMRMClient.createAMRMClient();
    final NMClient nodes = NMClient.createNMClient();
    final ExecutorService starters = Executors.newFixedThreadPool(8);
    long requests;

    public static void main(String[] args) {
        try {
            if (args[0].equals("beside")) beside(args[1], args[2], new File(args[3]));
            if (args[0].equals("submit")) submit(args[1], args[2], size(args[3], args[4]), args[5]);
            if (args[0].equals("inside")) inside();
            System.exit(0);
        } catch (Exception failure) {
            System.err.println("stagecue: YARN: " + words(failure));
            System.exit(1);
        }
    }

    static String words(Exception failure) {
        String text = failure.getMessage() != null ? failure.getMessage() : failure.toString();
        return text.split("\n\tat ")[0];
    }

    static Resource size(String cores, String mib) {
        return Resource.newInstance(Long.parseLong(mib), Integer.parseInt(cores));
    }

    static String base64(byte[] bytes) { return Base64.getEncoder().encodeToString(bytes); }

    /* The script goes among the credentials, since a container's command and environment are logged. */
    static ContainerLaunchContext running(String script, Map<String, String> environment)
        throws IOException {
        Credentials credentials = new Credentials();
        String line = "\nstagecue:" + base64(script.getBytes(ISO_8859_1)) + "\n";
        credentials.addSecretKey(new Text("stagecue.script"), line.getBytes(ISO_8859_1));
        DataOutputBuffer bytes = new DataOutputBuffer();
        credentials.writeTokenStorageToStream(bytes);
        String command = "grep -a ^stagecue: $HADOOP_TOKEN_FILE_LOCATION | cut -d: -f2 | base64 -d"
            + " | sh 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr";
        return ContainerLaunchContext.newInstance(Map.of(), environment, List.of(command), Map.of(),
            ByteBuffer.wrap(bytes.getData(), 0, bytes.getLength()), Map.of());
    }

    // ---- The three ways to run ----

    static YarnClient connect() {
        YarnClient client = YarnClient.createYarnClient();
        client.init(CONF);
        client.start();
        return client;
    }

    static ApplicationSubmissionContext describe(YarnClient client, String name, String queue)
        throws Exception {
        var application = client.createApplication().getApplicationSubmissionContext();
        application.setApplicationName(name);
        application.setApplicationType("stagecue");
        application.setQueue(queue);
        application.setMaxAppAttempts(1);
        return application;
    }

    static void beside(String name, String queue, File folder) throws Exception {
        Thread watchman = new Thread(() -> leaveAfter(folder));
        watchman.setDaemon(true);
        watchman.start();
        YarnClient client = connect();
        var application = describe(client, name, queue);
        application.setUnmanagedAM(true);
        application.setAMContainerSpec(running("", Map.of()));
        if (!folder.exists()) return;
        ApplicationId id = client.submitApplication(application);
        awaitLaunch(client, id);
        var token = client.getAMRMToken(id);
        token.setService(ClientRMProxy.getAMRMTokenService(CONF));
        UserGroupInformation.getCurrentUser().addToken(token);
        ApplicationMaster master = new ApplicationMaster();
        master.serve(folder, folder::exists);
        master.manager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "", "");
    }

    /* Hadoop's client tries an absent ResourceManager for a quarter of an hour. */
    static void leaveAfter(File folder) {
        try {
            while (folder.exists()) Thread.sleep(IDLE_PAUSE_MS);
            Thread.sleep(TimeUnit.MINUTES.toMillis(1));
        } catch (InterruptedException ignored) {
            return;
        }
        System.exit(1);
    }

    static void awaitLaunch(YarnClient client, ApplicationId id) throws Exception {
        for (;; Thread.sleep(BUSY_PAUSE_MS)) {
            ApplicationReport report = client.getApplicationReport(id);
            if (OVER.contains(report.getYarnApplicationState()))
                throw new IOException(report.getDiagnostics());
            for (var attempt : client.getApplicationAttempts(id))
                if (attempt.getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED)
                    return;
        }
    }

    static void submit(String name, String queue, Resource size, String driver) throws Exception {
        byte[] source = Files.readAllBytes(Path.of(System.getProperty("stagecue.source")));
        String script = "echo " + base64(source) + " | base64 -d >ApplicationMaster.java\n"
            + "echo " + driver + " | base64 -d >driver.sh\n"
            + "exec \"${JAVA_HOME:+$JAVA_HOME/bin/}java\" -XX:TieredStopAtLevel=1 -Xmx256m"
            + " -cp \"$CLASSPATH\" ApplicationMaster.java inside </dev/null\n";
        String[] jars = CONF.getTrimmedStrings(YarnConfiguration.YARN_APPLICATION_CLASSPATH,
            YarnConfiguration.DEFAULT_YARN_CROSS_PLATFORM_APPLICATION_CLASSPATH);
        YarnClient client = connect();
        var application = describe(client, name, queue);
        size.setMemorySize(size.getMemorySize() + 384); // for this program
        application.setResource(size);
        application.setAMContainerSpec(running(script, Map.of("CLASSPATH", String.join(":", jars))));
        ApplicationId id = client.submitApplication(application);
        System.err.println("stagecue: submitted; its output is in `yarn logs -applicationId " + id + "`");
        ApplicationReport report;
        while (!OVER.contains((report = client.getApplicationReport(id)).getYarnApplicationState()))
            Thread.sleep(IDLE_PAUSE_MS);
        if (report.getFinalApplicationStatus() != FinalApplicationStatus.SUCCEEDED)
            throw new IOException(report.getFinalApplicationStatus() + ": " + report.getDiagnostics());
    }

    static void inside() throws Exception {
        var ownerOnly = PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));
        File folder = Files.createDirectory(Path.of("launches").toAbsolutePath(), ownerOnly).toFile();
        File errors = new File(System.getenv("LOG_DIRS").split(",")[0], "driver.stderr");
        var builder = new ProcessBuilder("sh", "driver.sh").inheritIO().redirectError(errors);
        builder.environment().put("STAGECUE_YARN_FOLDER", folder.getPath());
        builder.environment().put("TMPDIR", folder.getParent());
        Process driver = builder.start();
        ApplicationMaster master = new ApplicationMaster();
        master.serve(folder, driver::isAlive);
        boolean good = driver.exitValue() == 0;
        master.manager.unregisterApplicationMaster(
            good ? FinalApplicationStatus.SUCCEEDED : FinalApplicationStatus.FAILED,
            good ? "" : "the driver exited with status " + driver.exitValue() + ": " + tail(errors), "");
    }

    static String tail(File file) throws IOException {
        try (var input = new java.io.FileInputStream(file)) {
            input.skip(Math.max(file.length() - LAST_WORDS_BYTES, 0));
            return new String(input.readAllBytes()).strip();
        }
    }

    // ---- Containers ----

    void serve(File folder, BooleanSupplier goesOn) throws Exception {
        manager.init(CONF);
        manager.start();
        nodes.init(CONF);
        nodes.start();
        manager.registerApplicationMaster(InetAddress.getLocalHost().getHostName(), -1, "");
        while (goesOn.getAsBoolean()) {
            File[] files = folder.listFiles((parent, name) -> name.endsWith(".wanted"));
            Set<File> wanted = files != null ? Set.of(files) : Set.of();
            for (File file : wanted) if (!launches.containsKey(file)) request(file);
            for (File file : List.copyOf(launches.keySet())) if (!wanted.contains(file)) drop(file);
            var answer = manager.allocate(0); // which is also the heartbeat
            answer.getAllocatedContainers().forEach(this::place);
            answer.getCompletedContainersStatuses().forEach(this::noteEnd);
            boolean waits = launches.values().stream().anyMatch(launch -> launch.request != null);
            Thread.sleep(waits ? BUSY_PAUSE_MS : IDLE_PAUSE_MS);
        }
    }

    void request(File file) throws IOException {
        String[] parts;
        try {
            parts = Files.readString(file.toPath(), ISO_8859_1).split("\n", 2);
        } catch (NoSuchFileException withdrawn) {
            return;
        }
        String[] asked = parts[0].split(" ");
        Resource size = size(asked[1], asked[2]);
        if (!asked[3].equals("0")) size.setResourceValue("yarn.io/gpu", Long.parseLong(asked[3]));
        Launch launch = new Launch();
        launch.file = file;
        launch.number = asked[0];
        launch.script = parts[1];
        launch.request = new ContainerRequest(size, null, null, Priority.newInstance(1), ++requests);
        launches.put(file, launch);
        manager.addContainerRequest(launch.request);
        tell(launch, "PENDING until the queue has room for " + size);
    }

    void drop(File file) {
        Launch launch = launches.remove(file);
        if (launch.request != null) manager.removeContainerRequest(launch.request);
        if (launch.container != null) manager.releaseAssignedContainer(launch.container);
    }

    void place(Container container) {
        for (Launch launch : launches.values()) {
            if (launch.request == null
                || launch.request.getAllocationRequestId() != container.getAllocationRequestId())
                continue;
            manager.removeContainerRequest(launch.request);
            launch.request = null;
            launch.container = container.getId();
            tell(launch, "RUNNING as " + container.getId() + " on " + container.getNodeId());
            starters.execute(() -> start(launch, container));
            return;
        }
        manager.releaseAssignedContainer(container.getId());
    }

    void start(Launch launch, Container container) {
        try {
            nodes.startContainer(container, running(launch.script, Map.of()));
        } catch (Exception failure) {
            tell(launch, "ENDED before it began: " + words(failure));
        }
    }

    void noteEnd(ContainerStatus status) {
        for (Launch launch : launches.values())
            if (status.getContainerId().equals(launch.container))
                tell(launch, "ENDED with status " + status.getExitStatus() + " ("
                    + launch.container + "): " + status.getDiagnostics());
    }

    static synchronized void tell(Launch launch, String state) {
        String stem = launch.file.getPath().replaceAll("wanted$", "");
        try {
            Path draft = Files.writeString(Path.of(stem + "draft"),
                launch.number + " " + state.replaceAll("\\s+", " ").strip() + "\n");
            Files.move(draft, Path.of(stem + "state"), StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException swept) {
            // Nobody is asking any more.
        }
    }
}
