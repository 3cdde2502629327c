//! Proxies and private CAs, for each of the five things that connect.
//!
//! One HTTPS server stands for all their peers. It answers 401, which shows that a request got through TLS.

use std::ffi::OsStr;

use phasegate_rig::{ForwardProxy, GitHttpsServer, GitRepo, Process, Scratch};

use super::{seeing, starter};
use crate::support::phasegate;

#[derive(Clone, Copy, Debug)]
enum Client {
    Git,
    Forge,
    Vendor,
    Notifications,
    Kubernetes,
}

const CLIENTS: [Client; 5] =
    [Client::Git, Client::Forge, Client::Vendor, Client::Notifications, Client::Kubernetes];

impl Client {
    /// What the product says after it has had this client connect to `origin`.
    fn connect(self, program: Process, origin: &str) -> String {
        let directory = starter();
        let program = program.current_dir(directory.path()).env("PHASEGATE_TIMEOUT", "60s");
        let repo = format!("{origin}/ops/fleet.git");
        let command = match self {
            Self::Git => program.args(["validate", "--repo", &repo]).env("PHASEGATE_GIT_TOKEN", "wrong"),
            Self::Forge => program
                .args(["comment", "--pr=1", "--forge=gitea", "--repo", &repo])
                .env("PHASEGATE_FORGE_TOKEN", "wrong"),
            Self::Vendor => {
                directory
                    .write("components/hello/kustomization.yaml", format!("resources: ['{origin}/a.yaml']"));
                program.arg("vendor")
            }
            Self::Kubernetes => {
                let kubeconfig = format!(
                    "clusters: [{{name: a, cluster: {{server: '{origin}'}}}}]\nusers: [{{name: a, user: {{token: wrong}}}}]\n\
                    contexts: [{{name: dev, context: {{cluster: a, user: a}}}}]"
                );
                program.arg("diff").env("KUBECONFIG", directory.write("kubeconfig", kubeconfig))
            }
            Self::Notifications => {
                directory.write("clusters/dev.yaml", "broken: true");
                let daemon = program.args(["run", "--listen=127.0.0.1:0", "--notify-after=1ms"]);
                return daemon
                    .env("PHASEGATE_NOTIFY_URL", origin)
                    .spawn()
                    .wait_for_log("cannot send a notification");
            }
        };
        command.run().expect_code(2).stderr
    }
}

fn origin(server: &GitHttpsServer) -> String {
    server.url().replace("/fleet.git", "")
}

#[test]
fn every_client_obeys_the_proxy_and_ca_variables() {
    let (repo, cas) = (GitRepo::new(), Scratch::new());
    let server = GitHttpsServer::start(&repo);
    let ca = cas.write("ca.pem", super::read(server.ca_file()));
    Process::new("openssl").arg("rehash").arg(cas.path()).run().expect_success();
    let check = |client: Client| {
        let proxy = ForwardProxy::start();
        let (url, bare) = (proxy.url(), proxy.url().replace("http://", ""));
        let connect = |variables: &[(&str, &OsStr)]| {
            let program =
                variables.iter().fold(phasegate([]), |program, (name, value)| program.env(name, value));
            let said = client.connect(program, &origin(&server));
            assert!(!said.contains("proxy-password"), "{said}");
            (said, !proxy.take_tunnels().is_empty())
        };
        let (said, _) = connect(&[("HTTPS_PROXY", url.as_ref())]);
        assert!(said.contains("certificate"), "{client:?}: {said}");

        let file = ("SSL_CERT_FILE", ca.as_os_str());
        let cases: [(&[(&str, &OsStr)], bool); 4] = [
            (&[file, ("HTTPS_PROXY", url.as_ref()), ("NO_PROXY", "example.test,".as_ref())], true),
            (&[file, ("https_proxy", bare.as_ref()), ("HTTPS_PROXY", "".as_ref())], true),
            (
                &[file, ("HTTPS_PROXY", url.as_ref()), ("no_proxy", "*.example.test, 127.0.0.1,".as_ref())],
                false,
            ),
            (&[("SSL_CERT_DIR", cas.path().as_os_str()), ("https_proxy", "".as_ref())], false),
        ];
        for (variables, is_proxied) in cases {
            let (said, was_proxied) = connect(variables);
            let was_answered = ["401", "credential", "refused the token"]
                .iter()
                .any(|word| said.replace(&origin(&server), "").contains(word));
            assert!(was_answered && !said.contains("certificate"), "{client:?}, {variables:?}: {said}");
            assert_eq!(was_proxied, is_proxied, "{client:?}, {variables:?}: {said}");
        }
    };
    // They mostly wait to retry.
    std::thread::scope(|scope| CLIENTS.iter().for_each(|client| drop(scope.spawn(|| check(*client)))));
}

#[test]
fn a_domain_in_no_proxy_covers_its_subdomains() {
    let (repo, directory, proxy) = (GitRepo::new(), Scratch::new(), ForwardProxy::start());
    let server = GitHttpsServer::start(&repo);
    let hosts = directory.write("hosts", "127.0.0.1 one.example.test\n");
    // One client of each library.
    for client in [Client::Git, Client::Vendor, Client::Kubernetes] {
        for (exempt, is_proxied) in [("example.test", false), ("ample.test", true)] {
            let Some(program) = seeing(&hosts, "/etc/hosts", env!("CARGO_BIN_EXE_phasegate")) else { return };
            let program = program.env("HTTPS_PROXY", proxy.url()).env("NO_PROXY", exempt);
            let said = client.connect(program, &origin(&server).replace("127.0.0.1", "one.example.test"));
            assert!(said.contains("certificate"), "{client:?} did not reach the server: {said}");
            assert_eq!(!proxy.take_tunnels().is_empty(), is_proxied, "{client:?}, {exempt}");
        }
    }
}
