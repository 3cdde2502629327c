use std::collections::BTreeSet;

use phasegate_manifest::{ChartRenderer, ChartRequest, Files, Json, MemoryTree};
use phasegate_rig::ControlPlane;
use phasegate_source::Helm;

use crate::path;

/// What a chart finds in `.Capabilities.APIVersions`.
fn offered(kubernetes_version: &str) -> BTreeSet<String> {
    let files = MemoryTree::from_iter([
        ("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n"),
        ("c/templates/a.yaml", r#"apis: {{ join " " .Capabilities.APIVersions }}"#),
    ]);
    let request = ChartRequest {
        chart: path("c"),
        release: "c".into(),
        namespace: "default".into(),
        kubernetes_version: Some(kubernetes_version.into()),
        ..Default::default()
    };
    let rendered = Helm::new(crate::helm::options()).render(&Files::new(files), &request).unwrap();
    rendered.first.split_once("apis:").unwrap().1.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn a_chart_is_told_of_the_kinds_that_a_real_server_of_its_version_serves() {
    let plane = ControlPlane::builder().start();
    let get = |path: &str| plane.kubectl(["get", "--raw", path]).json();
    let offered = offered(get("/version")["gitVersion"].text());

    let groups = get("/apis");
    let versions = groups["groups"].items().iter().flat_map(|group| group["versions"].items());
    let paths = versions.map(|version| format!("/apis/{}", version["groupVersion"].text()));
    let mut served = BTreeSet::new();
    for list in paths.chain(["/api/v1".into()]).map(|path| get(&path)) {
        let api = list["groupVersion"].text();
        assert!(offered.contains(api), "{api}");
        let whole =
            list["resources"].items().iter().filter(|resource| !resource["name"].text().contains('/'));
        served.extend(whole.map(|resource| format!("{api}/{}", resource["kind"].text())));
    }
    let kinds = offered.into_iter().filter(|api| api.contains(char::is_uppercase));
    assert_eq!(kinds.collect::<BTreeSet<_>>(), served);
}

#[test]
fn a_chart_is_not_told_of_a_kind_that_is_newer_than_its_cluster() {
    let policy = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy";
    assert_eq!(["1.29", "v1.30.2+k3s1"].map(|version| offered(version).contains(policy)), [false, true]);
}
