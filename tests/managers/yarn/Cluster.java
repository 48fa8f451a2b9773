/* A MiniYARNCluster of two nodes. It writes FOLDER/conf/yarn-site.xml once it is ready. */
import java.nio.file.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

public class Cluster {
    public static void main(String[] args) throws Exception {
        System.setProperty("test.build.data", args[0]);
        YarnConfiguration conf = new YarnConfiguration();
        for (int i = 1; i < args.length; i++) conf.set(args[i].split("=")[0], args[i].split("=")[1]);
        MiniYARNCluster cluster = new MiniYARNCluster("cluster", 2, 1, 1);
        cluster.init(conf);
        cluster.start();
        cluster.waitForNodeManagersToConnect(60_000);
        Path draft = Path.of(args[0], "draft.xml");
        try (var output = Files.newOutputStream(draft)) {
            cluster.getConfig().writeXml(output);
        }
        Files.move(draft, Path.of(args[0], "conf", "yarn-site.xml"));
        Thread.sleep(Long.MAX_VALUE);
    }
}
