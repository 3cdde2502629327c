use phasegate_manifest::{Files, MemoryTree};
use phasegate_spec::{Inputs, Repository};
use serde_json::json;

use crate::support::*;

const DIRECTORY: &str = "components: {x: {path: ./d/}}";

#[test]
fn a_directory_is_read_as_people_leave_it() {
    let windows = format!("\u{feff}# é\n---\n---\n{}---\n", config_map("a", "{v: ü}")).replace('\n', "\r\n");
    let list = r#"{"apiVersion": "v1", "kind": "List", "items": [
	{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b-${{ cluster.name }}"}}]}"#;
    let desired = render(&[
        (CLUSTER, DIRECTORY),
        ("d/a.YAML", &windows),
        ("d/b.Json", list),
        ("d/deep/er/c.yml", &config_map("c", "{}")),
        ("d/empty.yaml", "# nothing\n"),
        ("d/README.md", "[junk"),
        ("d/a.yaml~", "[junk"),
        ("d/a.yaml.orig", "[junk"),
        ("d/#a.yaml#", "[junk"),
        ("d/._a.yaml", "[junk"),
        ("d/.hidden/a.yaml", "[junk"),
    ]);
    assert_eq!(ids(&desired), ["ConfigMap/default/a", "ConfigMap/default/b-a", "ConfigMap/default/c"]);
    assert_eq!(desired.objects[0].body["data"]["v"], "ü");
}

#[test]
fn what_the_server_set_is_stripped() {
    let exported = "apiVersion: v1\nkind: Service\nspec: {}\nstatus: {loadBalancer: {}}
metadata:
  {name: a, namespace: b, uid: u, resourceVersion: '1', generation: 2, creationTimestamp: null, managedFields: [], selfLink: s,
   annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}', deployment.kubernetes.io/revision: '2'}}";
    assert_eq!(
        **render(&[(CLUSTER, DIRECTORY), ("d/a.yaml", exported)]).objects[0].body,
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "namespace": "b"}, "spec": {}})
    );
}

#[test]
fn every_file_that_is_not_a_manifest_is_named() {
    let error = error(&[
        (CLUSTER, "components: {x: {path: d}, y: {path: e}}"),
        ("d/a.yaml", "a: 1\n<<<<<<< HEAD\n"),
        ("d/b.yaml", "version https://git-lfs.github.com/spec/v1\n"),
        ("d/values.yaml", "replicas: 1"),
        ("d/Kustomization.YAML", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization"),
        ("e/chart/Chart.yaml", "name: a"),
    ]);
    for expected in [
        "d/a.yaml:2: merge-conflict",
        "d/b.yaml:1: this is a Git LFS",
        "d/values.yaml:1: the object has no apiVersion",
        "name the file exactly kustomization.yaml",
        "`helm: {chart: e/chart}`",
    ] {
        assert_has(&error, expected);
    }
}

#[test]
fn a_directory_without_manifests_warns() {
    let render = render_with(&[(CLUSTER, DIRECTORY), ("d/a.txt", "")], &Inputs::default()).unwrap();
    assert_has(&render.warnings[0].to_string(), "d: no object is defined here");
}

#[test]
fn links_are_followed_once_and_never_out_of_the_repository() {
    let with_link = |name: &str, target: &str| {
        let tree = MemoryTree::from_iter([(CLUSTER, DIRECTORY), ("d/a.yaml", &config_map("a", "{}"))]);
        let repository = Repository::load(Files::new(tree.with_symlink(name, target))).unwrap();
        render_named(&repository, "a", &Inputs::default())
            .map(|it| ids(&it.cluster))
            .map_err(|it| it.to_string())
    };
    assert_eq!(with_link("d/again", ".").unwrap(), ["ConfigMap/default/a"]);
    assert_has(&with_link("d/b.yaml", "../../outside.yaml").unwrap_err(), "`d/b.yaml` leaves the repository");
    assert_has(&with_link("d/b.yaml", "gone.yaml").unwrap_err(), "`d/b.yaml` does not exist");
}
