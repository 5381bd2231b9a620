"""A throwaway certificate authority, and servers that speak only TLS."""

import subprocess

from servers import HOST, Postgres, Redis, give_away

NEW_CERTIFICATE = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split()


def make_certificate(stem, *options):
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    subprocess.run([*NEW_CERTIFICATE, "-subj", f"/CN={stem.name}", "-out", certificate, "-keyout", key, *options],
                   check=True, capture_output=True)
    return give_away(certificate), give_away(key)


class Authority:
    def __init__(self, stem):
        self.certificate, self.key = make_certificate(stem)

    def issue(self, server, name):
        """`name` is as OpenSSL writes it: DNS:localhost, or IP:127.0.0.1."""
        return make_certificate(server.folder / "server", "-CA", self.certificate, "-CAkey", self.key,
                                "-addext", f"subjectAltName={name}", "-addext", "basicConstraints=CA:false")


class TlsRedis(Redis):
    def __init__(self, authority, name, checks_clients=False):
        super().__init__()
        certificate, key = authority.issue(self, name)
        self.url = f"rediss://{HOST}:{self.port}"
        with open(self.folder / "redis.conf", "a") as settings:
            settings.write(f"port 0\ntls-port {self.port}\ntls-cert-file {certificate}\ntls-key-file {key}\n"
                           f"bind {HOST} -::1\n")
            settings.write(f"tls-ca-cert-file {authority.certificate}\n" if checks_clients else "tls-auth-clients no\n")


class TlsPostgres(Postgres):
    def __init__(self, authority, name):
        super().__init__()
        certificate, key = authority.issue(self, name)
        rules = self.folder / "hba.conf"
        rules.write_text(f"hostssl all all {HOST}/32 trust\n")
        self.settings += ["ssl=on", f"ssl_cert_file={certificate}", f"ssl_key_file={key}", f"hba_file={rules}"]
