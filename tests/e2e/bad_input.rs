//! Mistakes exit with 2, say where they are, and leave the cluster untouched.

use phasegate_rig::{GitHttpsServer, GitRepo, Kubeconfig, Output, Port, Process};

use crate::support::{SPEC, Site, config_map, phasegate};

type Files<'a> = &'a [(&'a str, &'a str)];

fn assert_refused(command: Process, expected: &[&str]) -> Output {
    let output = command.run().expect_code(2);
    assert!(expected.iter().all(|text| output.stderr.contains(text)), "expected {expected:?} in {output}");
    output
}

#[test]
fn a_broken_repository_names_its_file_and_line() {
    let site = Site::new();
    let cycle = "components:\n  app: {path: app, dependsOn: [b]}\n  b: {path: app, dependsOn: [app]}\n";
    let cases: [(Files, &[&str]); 8] = [
        (&[("app/b.yaml", "a: 1\nb: [2\n")], &["app/b.yaml:", "invalid YAML"]),
        (&[("clusters/test.yaml", "vars: {}\ncomponets: {}\n")], &["clusters/test.yaml:2", "components"]),
        (
            &[
                ("clusters/test.yaml", "layers: [a]"),
                ("layers/a.yaml", "layers: [b]"),
                ("layers/b.yaml", "layers: [a]"),
            ],
            &["layers/b.yaml:1", "cycle"],
        ),
        (&[("clusters/test.yaml", cycle)], &["clusters/test.yaml:", "cycle"]),
        (
            &[("clusters/test.yaml", "components:\n  app: {path: gone}")],
            &["clusters/test.yaml:2", "`gone` does not exist"],
        ),
        (
            &[("clusters/test.yaml", "components:\n  app: {path: ../up}")],
            &["clusters/test.yaml:2", "leaves the repository"],
        ),
        (
            &[("clusters/test.yaml", "components:\n  app: {path: link}")],
            &["clusters/test.yaml:2", "symbolic link"],
        ),
        (
            &[("app/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${{ vars.missing }}\n")],
            &["app/b.yaml:4", "missing"],
        ),
    ];
    for (files, expected) in cases {
        let repo = GitRepo::new();
        repo.write("clusters/test.yaml", SPEC).write("app/a.yaml", config_map("a", ""));
        files.iter().for_each(|(name, text)| _ = repo.write(name, text));
        std::os::unix::fs::symlink(site.repo.path(), repo.path().join("link")).unwrap();
        repo.commit_and_push("Break it");
        for source in [repo.path().to_str().unwrap(), &repo.url()] {
            for command in ["validate", "diff", "apply"] {
                assert_refused(site.command([command, "--repo", source]), expected);
            }
        }
    }
    assert_eq!(site.plane.audit().iter().filter(|one| one.is_by(phasegate_rig::User::Product)).count(), 0);
}

#[test]
fn a_bad_connection_names_its_endpoint() {
    let site = Site::new();
    site.put("a", &config_map("a", "")).repo.commit_and_push("Start");
    let (closed, start) = (Port::reserve(), site.plane.audit_mark());
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, ca) = (site.plane.url(), site.plane.ca_bundle());
    let servers = [
        (
            Kubeconfig::new("other", &url, &ca, "unused"),
            "`test`; add it, or set connection.context to `other`".into(),
        ),
        (Kubeconfig::new("test", &url, &ca, "a-wrong-token"), format!("{url} refused the credentials")),
        (
            Kubeconfig::new("test", &format!("https://{closed}"), &ca, "unused"),
            format!("cannot reach https://{closed}"),
        ),
        (
            Kubeconfig::new("test", &format!("https://{}", silent.local_addr().unwrap()), &ca, "unused"),
            silent.local_addr().unwrap().to_string(),
        ),
    ];
    for (kubeconfig, expected) in &servers {
        for command in ["diff", "apply", "status"] {
            let output = assert_refused(
                site.command([command, "--timeout", "3s"]).env("KUBECONFIG", kubeconfig.path()),
                &[expected],
            );
            assert!(
                !output.stdout.contains("no changes") && !output.stderr.contains("a-wrong-token"),
                "{output}"
            );
        }
    }

    let git = GitHttpsServer::start(&site.repo);
    let refused = site.command(["apply", "--repo", &git.url()]).env("PHASEGATE_GIT_CA_FILE", git.ca_file());
    assert_refused(refused.env("PHASEGATE_GIT_TOKEN", "a-wrong-token"), &[&git.url()]);
    assert_refused(
        site.command(["apply", "--repo", &format!("https://{closed}/fleet.git")]),
        &[&closed.to_string()],
    );
    assert_refused(site.command(["apply", "tset"]), &["tset", "test"]);
    assert_eq!(site.plane.product_writes_since(start).len(), 0);

    site.apply();
    let applied = site.plane.audit_mark();
    site.repo
        .remove("clusters/test.yaml")
        .write("clusters/production.yaml", format!("{SPEC}connection: {{context: test}}\n"));
    assert_refused(site.command(["apply"]), &["holds the inventory of the cluster `test`, not `production`"]);
    assert_eq!(site.plane.product_writes_since(applied).len(), 0);
}

#[test]
fn validate_reports_every_error_once() {
    let repo = GitRepo::new();
    repo.write("layers/base.yaml", "components:\n  app: {path: app}\n")
        .write("app/a.yaml", "kind: ConfigMap\n")
        .write("app/b.yaml", "a: [");
    repo.write("clusters/one.yaml", "layers: [base]")
        .write("clusters/two.yaml", "layers: [base]")
        .write("clusters/three.yaml", "layer: []");
    let output =
        assert_refused(phasegate(["validate", "-o", "json"]).current_dir(repo.path()), &["(in one, two)"]);
    let files: Vec<_> =
        output.json()["errors"].as_array().unwrap().iter().map(|error| error["file"].clone()).collect();
    assert_eq!(files, ["app/a.yaml", "app/b.yaml", "clusters/three.yaml"]);
}
