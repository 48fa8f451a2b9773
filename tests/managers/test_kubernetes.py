"""A real API server, scheduler and kubelet, with containerd. Pods share the test's network, and
see the machine's programs through the pod template."""

import base64
import contextlib
import hashlib
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import managers
from managers import CACHE, DRIVER, command_lines, run, slowly_until, succeeds

NODE_ADDRESS = "192.0.2.1"
NAMESPACE = "jobs"

CONTAINERD = """
version = 2
root = "{home}/containerd"
[plugins."io.containerd.internal.v1.opt"]
path = "{home}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/test:1"
restrict_oom_score_adj = true
cni.conf_dir = "{home}/cni"
"""
API_SERVER = """
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1
--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --authorization-mode=RBAC
--service-account-issuer=https://localhost --service-cluster-ip-range=198.51.100.0/24
--kubelet-preferred-address-types=Hostname
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": "127.0.0.1",
    "readOnlyPort": 0,
    "healthzPort": 0,
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "volumePluginDir": "/run/volume-plugins",
    "cgroupDriver": "cgroupfs",
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "resolvConf": "",
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "100Mi"},
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}
# What the kubelet would otherwise write to the machine's own.
SYSCTLS = {"vm/overcommit_memory": 1, "kernel/panic": 10, "kernel/panic_on_oops": 1}


def hierarchies():
    rows = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return [(Path(row[1]), row[2], row[3]) for row in rows if row[2] in ("cgroup", "cgroup2")]


@contextlib.contextmanager
def own_cgroups():
    """Joins a new child in every hierarchy, so that all that the kubelet makes is under it."""
    if all(kind == "cgroup2" for _, kind, _ in hierarchies()):
        sys.exit("NOT RUN: this test knows how to confine a kubelet only under cgroup v1")
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    with contextlib.ExitStack() as undoing:
        for mount, _, options in hierarchies():
            named = [path for _, names, path in rows if names.split(",")[0] in options.split(",")]
            path = named[0] if named else next(path for _, names, path in rows if not names)
            child = mount / path.lstrip("/") / f"stagecue-{os.getpid()}"
            child.mkdir()
            undoing.callback(leave_cgroup, child)
            for name in ("cpuset.cpus", "cpuset.mems"):
                if "cpuset" in options:
                    (child / name).write_text((child.parent / name).read_text())
            (child / "cgroup.procs").write_text("0")
        yield


def leave_cgroup(group):
    (group.parent / "cgroup.procs").write_text("0")
    for folder, _, _ in os.walk(group, topdown=False):
        os.rmdir(folder)


def confine_the_kubelet(home):
    mounts = hierarchies()
    run("umount", "--recursive", "/sys/fs/cgroup")
    for folder in ("/sys/fs/cgroup", "/var/lib", "/var/log"):
        run("mount", "-t", "tmpfs", "private", folder)
    for mount, kind, options in mounts:
        mount.mkdir()
        run("mount", "-t", kind, "-o", options, kind, mount)
    run("mount", "--bind", "-o", "ro", "/proc/sys", "/proc/sys")
    for name, value in SYSCTLS.items():
        mask = home / Path(name).name
        mask.write_text(f"{value}\n")
        run("mount", "--bind", mask, f"/proc/sys/{name}")
    run("mount", "--make-rshared", "/")
    run("ip", "address", "add", f"{NODE_ADDRESS}/32", "dev", "lo")


def tar(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, contents in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(contents), 0o755
            archive.addfile(entry, io.BytesIO(contents))
        for name in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, f"usr/{name}"
            archive.addfile(entry)
    return packed.getvalue()


def load_image():
    """By itself it only sleeps, which makes it the sandbox image too."""
    layer = tar({"busybox": Path(shutil.which("busybox")).read_bytes()}, ("bin", "lib", "lib64"))
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Cmd": ["/busybox", "sleep", "inf"], "Env": ["PATH=/usr/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["localhost/test:1"], "Layers": ["layer"]}]
    texts = {"config.json": config, "manifest.json": manifest}
    image = tar({"layer": layer} | {name: json.dumps(x).encode() for name, x in texts.items()})
    subprocess.run(["ctr", "-n", "k8s.io", "images", "import", "-"], input=image, check=True)


def kubectl(*words):
    return run("kubectl", "--namespace", NAMESPACE, *words, stderr=subprocess.DEVNULL)


class Kubernetes(managers.Everywhere, managers.ManagerTest):
    master = "k8s://driver"
    more_than_fit = (
        ("spark.executor.instances", 3),
        ("spark.kubernetes.executor.request.cores", "900m"),
    )

    @classmethod
    def start_api_server(cls):
        home, tokens = cls.home, {"admin": secrets.token_hex(), "driver": secrets.token_hex()}
        (home / "tokens").write_text(
            f"{tokens['admin']},admin,1,system:masters\n{tokens['driver']},driver,2\n"
        )
        run("openssl", "genrsa", "-out", home / "key", "2048")
        cls.daemon("etcd", "etcd", "--data-dir=/run/etcd")
        cls.daemon(
            "api",
            *API_SERVER.split(),
            f"--cert-dir={home}/pki",
            f"--token-auth-file={home}/tokens",
            f"--service-account-key-file={home}/key",
            f"--service-account-signing-key-file={home}/key",
        )
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": "pki/apiserver.crt"}
        config = {
            "current-context": "admin",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": user, "user": {"token": token}} for user, token in tokens.items()],
            "contexts": [{"name": u, "context": {"cluster": "test", "user": u}} for u in tokens],
        }
        (home / "kubeconfig").write_text(json.dumps(config))
        os.environ.update(KUBECONFIG=f"{home}/kubeconfig", KUBECACHEDIR=f"{home}/cache")
        slowly_until(lambda: succeeds("kubectl", "get", "--raw=/readyz"), "the API server")

    @classmethod
    def start_daemons(cls):
        home = cls.home
        os.environ["PATH"] = f"{CACHE}/kubernetes/bin:{os.environ['PATH']}"
        confine_the_kubelet(home)
        (home / "cni").mkdir()
        network = {"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}
        (home / "cni/none.conflist").write_text(json.dumps(network))
        (home / "containerd.toml").write_text(CONTAINERD.format(home=home))
        cls.daemon("containerd", "containerd", "--config", home / "containerd.toml")
        cls.start_api_server()
        load_image()
        access = f"--kubeconfig={home}/kubeconfig"
        quiet = (access, "--secure-port=0", "--leader-elect=false")
        cls.daemon("scheduler", "kube-scheduler", *quiet)
        cls.daemon(
            "controllers",
            *("kube-controller-manager", *quiet, "--flex-volume-plugin-dir=/run/volume-plugins"),
            f"--root-ca-file={home}/pki/apiserver.crt",
            f"--service-account-private-key-file={home}/key",
        )
        (home / "kubelet.json").write_text(json.dumps(KUBELET))
        cls.daemon(
            "kubelet",
            "kubelet",
            access,
            f"--config={home}/kubelet.json",
            f"--node-ip={NODE_ADDRESS}",
        )
        # The driver has only the rights that the manual asks for.
        kubectl("create", "namespace", NAMESPACE)
        kubectl("create", "role", "driver", "--verb=create,list,delete", "--resource=pods,secrets")
        kubectl("create", "rolebinding", "driver", "--role=driver", "--user=driver")
        slowly_until(lambda: " Ready " in kubectl("get", "nodes"), "the node")
        slowly_until(lambda: "default" in kubectl("get", "serviceaccounts"), "the controllers")

    def settings(self):
        shared = {"/usr", "/etc/alternatives", self.folder, Path(DRIVER).parents[1]}
        shared |= {sys.base_prefix, managers.HERE.parents[1]}
        mounts = [{"name": f"v{i}", "mountPath": str(path)} for i, path in enumerate(shared)]
        spec = {
            "hostNetwork": True,
            "volumes": [{"name": m["name"], "hostPath": {"path": m["mountPath"]}} for m in mounts],
            "containers": [{"name": "own-name", "volumeMounts": mounts}],
        }
        template = self.folder / "pod.json"
        template.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": spec}))
        return {
            "spark.kubernetes.namespace": NAMESPACE,
            "spark.kubernetes.container.image": "localhost/test:1",
            "spark.kubernetes.container.image.pullPolicy": "Never",
            "spark.kubernetes.executor.podTemplateFile": template,
            "spark.kubernetes.executor.request.cores": "100m",
            "spark.scheduler.minRegisteredResourcesRatio": 0.5,
        }

    def what_is_left(self):
        return kubectl("get", "pods,secrets", "--output=name").split()

    def kill_executor(self, _):
        kubectl("delete", self.what_is_left()[0], "--grace-period=1", "--wait=false")

    def test_a_missing_image_fails_the_job_with_the_words_of_the_kubelet(self):
        self.assert_cannot_start(
            "ErrImageNeverPull.*localhost/none:1",
            {"spark.kubernetes.container.image": "localhost/none:1"},
        )

    def test_a_forbidden_namespace_fails_the_job_with_the_words_of_the_server(self):
        self.assert_cannot_start("is forbidden", {"spark.kubernetes.namespace": "default"})

    def test_a_pod_that_fits_nowhere_is_given_up_in_time(self):
        self.assert_cannot_start(
            "did not start within 15 s.*Unschedulable.*Insufficient nvidia.com/gpu",
            {"spark.executor.resource.gpu.amount": 1, "stagecue.executor.startTimeout": "15s"},
        )

    def test_the_server_accepts_a_pod_without_a_template(self):
        """It must fit nowhere, since this node has no pod network to run it on."""
        settings = self.all_settings({"spark.executor.resource.gpu.amount": 1})
        del settings["spark.kubernetes.executor.podTemplateFile"]
        driver = self.driver(self.master, settings)
        names = "--output=jsonpath={.items[*].spec.containers[*].name}"
        slowly_until(lambda: kubectl("get", "pods", names) == "executor executor", "the pods")
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()

    def test_a_pod_has_its_limits_and_the_key_is_only_in_its_secret(self):
        sizes = {"spark.executor.memory": "700m", "spark.kubernetes.executor.limit.cores": 2}
        driver = self.start({"spark.executor.instances": 1, **sizes})
        driver.expect("joined")
        pod, secret = json.loads(kubectl("get", "pods,secrets", "--output=json"))["items"]
        (container,) = pod["spec"]["containers"]
        self.assertEqual(container["name"], "own-name")
        self.assertEqual(
            container["resources"],
            {
                "limits": {"cpu": "2", "memory": "700Mi"},
                "requests": {"cpu": "100m", "memory": "700Mi"},
            },
        )
        key = managers.key_in(base64.b64decode(secret["data"]["start"]).decode())
        logs = [log.read_text() for log in self.home.glob("*.log")]
        self.assertNotIn(key, "".join([json.dumps(pod), *logs, *command_lines()]))
        self.assertEqual(driver.stop(), 0)
        self.assert_nothing_is_left()


if __name__ == "__main__":
    managers.main(own_cgroups, ["--cgroup"])
