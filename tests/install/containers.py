"""Usage: containers.py IMAGE_FOLDER IMAGE_USER. Run by tests/install/image, as root, in an empty network.

Runs what compose.yaml and the Kubernetes manifests say: each command from the image, as process 1 on a read-only file
system, with the user, variables and secrets that they give it. This host's Redis and PostgreSQL stand in for theirs.
"""

import contextlib
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import urllib.request

import yaml

from servers import HOST, ROOT, Postgres, Redis, eventually

IMAGE, IMAGE_USER = sys.argv[1:]
PATH = "/usr/sbin:/usr/bin"


class Host:
    """Runs containers, until `stack` is closed."""

    def __init__(self, stack):
        self.stack = stack
        self.folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / "hosts").write_text(f"{HOST} localhost redis postgres front\n")
        self.secrets = self.folder / "secrets"
        self.secrets.mkdir()

    def start(self, command, environment, mounts, user=IMAGE_USER, **options):
        """Returns the sandbox's process, and the id of the command's own."""
        uid, gid = user.split(":")
        with tempfile.TemporaryFile() as info:
            process = subprocess.Popen(
                ["bwrap", "--ro-bind", IMAGE, "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/run", "--dir",
                 "/run/secrets", *mounts, "--ro-bind", self.folder / "hosts", "/etc/hosts", "--chdir", "/",
                 "--unshare-pid", "--as-pid-1", "--info-fd", str(info.fileno()),
                 "setpriv", "--reuid", uid, "--regid", gid, "--clear-groups", "--bounding-set=-all", *command],
                env={"PATH": PATH, **environment}, pass_fds=[info.fileno()], text=True, **options)
            eventually(lambda: os.pread(info.fileno(), 4096, 0).endswith(b"}\n"), what="the container starts")
            return process, json.loads(os.pread(info.fileno(), 4096, 0))["child-pid"]

    def run(self, *container, input="", **options):
        process, _ = self.start(*container, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        output = process.communicate(input, timeout=120)[0]
        print(output, end="", flush=True)
        assert process.returncode == 0, container[0]
        return output

    def serve(self, *container):
        process, pid = self.start(*container)

        @self.stack.callback
        def stop():
            os.kill(pid, signal.SIGTERM)
            assert process.wait(15) == 0, container[0]

    def start_servers(self, *redis_settings):
        """On their usual ports, and wanting the passwords in self.secrets."""
        passwords = {name: (self.secrets / name).read_text().strip() for name in ("redis", "postgres")}
        self.stack.enter_context(Redis("port 6379", *redis_settings, password=passwords["redis"]))
        postgres = Postgres("port=5432")
        postgres.port = 5432
        (postgres.folder / "hba.conf").write_text("host all postgres all trust\nhost all all all scram-sha-256\n")
        postgres.settings.append(f"hba_file={postgres.folder}/hba.conf")
        self.stack.enter_context(postgres).sql(f"CREATE ROLE orderq LOGIN CREATEDB PASSWORD '{passwords['postgres']}'")
        postgres.sql("CREATE DATABASE orderq OWNER orderq")
        return postgres


def answer(url, body=None, **headers):
    with contextlib.suppress(OSError), urllib.request.urlopen(urllib.request.Request(url, body, headers)) as response:
        return response.read()


def check_image(host):
    assert IMAGE_USER.split(":")[0] != "0"
    host.run(["sh", "-ec", """
        test "$(id -un)" = orderq
        test ! -w /tmp
        test ! -e /usr/bin/cc -a ! -e /usr/bin/systemctl"""], {}, [])


def check_compose(host):
    services = yaml.safe_load((ROOT / "compose.yaml").read_text().replace("$$", "$"))["services"]

    def container(name, command=None):
        service = services[name]
        assert service["image"] == "orderq" and service["read_only"]
        _, path, *mode = service["volumes"][0].split(":")
        return (command or service["command"], service.get("environment", {}),
                ["--ro-bind" if mode == ["ro"] else "--bind", host.secrets, path], service.get("user", IMAGE_USER))

    host.run(*container("secrets"))
    token = (host.secrets / "token").read_text()
    host.run(*container("secrets"))
    assert (host.secrets / "token").read_text() == token
    postgres = host.start_servers("appendonly no", "requirepass other", f"include {host.secrets}/redis.conf")
    host.run(*container("migrate"))
    for name, service in services.items():
        if service["image"] == "orderq" and "healthcheck" in service:
            host.serve(*container(name))
            probe = container(name, ["sh", "-c", service["healthcheck"]["test"]])
            eventually(lambda: host.start(*probe)[0].wait() == 0, what=f"{name} is healthy")

    for _ in range(2):  # the same buyers get the same answers
        output = host.run(*container("sale"))
        assert '100 "status":"accepted"' in output and '900 "status":"sold_out"' in output
    host.run(*container("worker", ["orderq-admin", "rehearse", "--buyers", "2000"]))
    assert postgres.sql("SELECT count(*) FROM orderq.orders", database="orderq") == [(100,)]


def check_kubernetes(host):
    manifests = list(yaml.safe_load_all(subprocess.check_output(["kubectl", "kustomize", ROOT / "kubernetes"])))
    settings = next(each["data"] for each in manifests if each["kind"] == "ConfigMap")
    pods = {kind: {each["metadata"]["name"]: each["spec"]["template"]["spec"] for each in manifests
                   if each["kind"] == kind} for kind in ("Job", "Deployment")}

    def container(pod, command=None):
        (spec,), (volume,) = pod["containers"], pod["volumes"]
        assert pod["securityContext"]["runAsNonRoot"] and spec["securityContext"]["readOnlyRootFilesystem"]
        folder = spec["volumeMounts"][0]["mountPath"]
        mounts = ["--dir", folder]
        for item in volume["secret"]["items"]:
            (host.secrets / item["key"]).write_text(f"secret-{item['key']}")
            mounts += ["--ro-bind", host.secrets / item["key"], f"{folder}/{item['path']}"]
        own_settings = {each["name"]: each["value"] for each in spec.get("env", [])}
        return command or spec["command"], {**settings, **own_settings}, mounts

    worker = pods["Deployment"]["orderq-worker"]
    apply_goods = container(worker, ["orderq-admin", "goods", "apply", "/usr/share/orderq/goods.yaml"])
    host.start_servers()
    host.run(*container(pods["Job"]["orderq-migrate"]))
    for pod in pods["Deployment"].values():
        host.serve(*container(pod))
        spec = pod["containers"][0]
        ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
        for probe in spec["livenessProbe"]["httpGet"], spec["readinessProbe"]["httpGet"]:
            eventually(lambda: answer(f"http://{HOST}:{ports[probe['port']]}{probe['path']}"), what=probe)

    host.run(*apply_goods)
    eventually(lambda: answer(f"http://{HOST}:8080/v1/goods/phone", Authorization="Bearer secret-read-token"))
    reply = answer(f"http://{HOST}:8080/v1/intents?wait=20", b'{"user_id": "ann", "goods_id": "phone"}',
                   **{"Authorization": "Bearer secret-token", "Content-Type": "application/json"})
    assert json.loads(reply)["status"] == "accepted"
    host.run(*container(worker, ["orderq-admin", "audit"]))


subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
for check in check_image, check_compose, check_kubernetes:
    print(f"\n-- {check.__name__}", flush=True)
    with contextlib.ExitStack() as stack:
        check(Host(stack))
