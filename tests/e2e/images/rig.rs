//! A cluster beside Debian's docker-registry, on loopback.

use harness::{Cluster, Output, free_port, have_program, repository, wait_until};

const NODES: &str = "NodeName=n[1-3] CPUs=8 RealMemory=8000\nPartitionName=all Nodes=n[1-3] Default=YES
    DefMemPerCPU=500\nKillWait=2";
const PATHS: &str = "ENROOT_CACHE_PATH @ROOT@/work/cache\nENROOT_DATA_PATH @ROOT@/work/data/${SLURMD_NODENAME-here}\n";
/// bcrypt's hash of "sesame".
const LOGIN: &str = "ann:$2b$04$2hwRlh0zq2l5b8qzd441cuFW.YVkn1g7GQ11o8340/XgQhZz04LBO\n";
const CERTIFICATE: &str = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out certificate.pem";

pub struct Rig {
    pub cluster: Cluster,
}

impl Rig {
    /// The daemons are not started. Each node has a cache of its own, as if it were a host.
    pub fn prepare(scheme: &str) -> Option<Self> {
        if !["docker-registry", "busybox", "mksquashfs", "curl", "openssl"].into_iter().all(have_program) {
            return None;
        }
        let address = format!("127.0.0.1:{}", free_port());
        let is_plain = scheme == "http";
        let tls = if is_plain { "" } else { ", tls: {certificate: work/certificate.pem, key: work/key.pem}" };
        let registry = format!(
            "version: 0.1\nlog: {{level: info}}\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: \"{address}\"{tls}}}\n\
             auth: {{htpasswd: {{realm: lab, path: etc/logins}}}}\n"
        );
        let mut cluster = Cluster::builder()
            .conf(NODES)
            .accounting()
            .file("enroot.conf", &format!("{PATHS}ENROOT_ROOTFS_WRITABLE yes\nENROOT_ALLOW_HTTP {is_plain}\n"))
            .file("registry.yml", &registry)
            .file("logins", LOGIN)
            .env("REGISTRY", &address)
            .env("SCHEME", scheme)
            .env("no_proxy", "*")
            .prepare();
        if !is_plain {
            cluster.out(CERTIFICATE);
        }
        cluster.spawn("registry", &["docker-registry", "serve", "etc/registry.yml"]);
        wait_until("the registry", || cluster.read("log/registry.out").contains("listening on"));
        Some(Self { cluster })
    }

    /// Its `save` writes its pid in `saving`, and hangs until `held_by_docker` has made the image.
    pub fn stand_in_for_docker(&self) {
        let script = "#!/bin/bash
            cd @ROOT@/work
            [ $1 = image ] && exec printf 'sha256:%064d' 7
            touch $3; echo $$ >pid; mv pid saving
            until [ -e saved ]; do sleep 0.05; done
            tar -C saved -cf $3 .";
        self.cluster.write("bin/docker", script);
    }

    /// A script that has the functions of rig.sh, and its own folder for a home.
    fn script(script: &str) -> String {
        let functions = std::fs::read_to_string(repository("tests/e2e/images/rig.sh")).unwrap();
        format!("{functions}\nset -e; unset XDG_CONFIG_HOME SSL_CERT_FILE CURL_CA_BUNDLE; export HOME=$PWD\n{script}")
    }

    pub fn sh(&self, script: &str) -> Output {
        self.cluster.sh(&Self::script(script))
    }

    #[track_caller]
    pub fn out(&self, script: &str) -> String {
        self.sh(script).success()
    }
}
