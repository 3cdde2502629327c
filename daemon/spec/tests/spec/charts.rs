use std::fs;
use std::process::Command;
use std::sync::Arc;

use phasegate_manifest::{ChartRenderer, ChartRequest, Desired, Files, Problem, RenderedChart, RepoPath};
use phasegate_spec::Inputs;
use serde_json::json;
use tempfile::TempDir;

use crate::encrypted::{Sops, secrecy};
use crate::support::*;

/// The real helm, for a chart of one template.
struct Helm;

impl ChartRenderer for Helm {
    fn render(&self, files: &Files, request: &ChartRequest) -> Result<Arc<RenderedChart>, Problem> {
        let directory = TempDir::new().unwrap();
        let template: RepoPath = request.chart.join("templates/all.yaml")?;
        fs::create_dir(directory.path().join("templates")).unwrap();
        for (name, content) in [
            ("Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0"),
            ("values.yaml", "{kept: default, dropped: default}"),
            ("given.json", &request.values.to_string()),
            ("templates/all.yaml", &files.read_text(&template)?),
        ] {
            fs::write(directory.path().join(name), content).unwrap();
        }
        let mut helm = Command::new("helm");
        helm.current_dir(&directory).env("KUBECONFIG", "/dev/null");
        helm.args(["template", &request.release, ".", "-n", &request.namespace, "-f", "given.json"]);
        helm.args(request.kubernetes_version.iter().flat_map(|version| ["--kube-version", version]));
        helm.args(request.api_versions.iter().flat_map(|version| ["--api-versions", version]));
        Ok(Arc::new(RenderedChart { first: output_of(&mut helm), second: output_of(&mut helm) }))
    }
}

const TEMPLATE: &str = "chart/templates/all.yaml";
const ONE_CHART: &str = "components: {x: {helm: {chart: chart}}}";

fn with_helm(inputs: Inputs) -> Inputs {
    Inputs { charts: Some(Arc::new(Helm)), ..inputs }
}

fn rendered(tree: Tree) -> Desired {
    render_with(tree, &with_helm(Inputs::default())).unwrap().cluster
}

#[test]
fn a_chart_gets_its_values_the_clusters_version_and_the_crds_of_other_components() {
    let crd = |kind: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {kind}}}
spec: {{group: x.io, names: {{kind: {kind}}}, versions: [{{name: v1, served: true}}]}}"
        )
    };
    let data = r#"
  values: {{ toJson .Values }}
  version: {{ .Capabilities.KubeVersion.Minor }}
  apis: [{{ range list "x.io/v1" "x.io/v1/Plain" "x.io/v1/Charted" "y.io/v1" "z.io/v1" }}{{ $.Capabilities.APIVersions.Has . }}, {{ end }}]"#;
    let layer = "components:
  app: {namespace: shop, helm: {chart: chart, valuesFiles: [v.yaml], values: {a: layer, b: layer}, apiVersions: [y.io/v1]}}
  charted: {helm: {chart: other}}
  plain: {path: crd.yaml}";
    let desired = rendered(&[
        (
            CLUSTER,
            "layers: [l]\nkubernetes: {version: 1.30}\ncomponents: {app: {helm: {values: {b: 0, dropped: null}}}}",
        ),
        ("layers/l.yaml", layer),
        ("v.yaml", "{a: file, c: '${{ cluster.name }}'}"),
        (TEMPLATE, &config_map("{{ .Release.Name }}", data)),
        ("other/templates/all.yaml", &crd("Charted")),
        ("crd.yaml", &crd("Plain")),
    ]);
    let app = named(&desired, "app");
    assert_eq!((app.id.as_str(), app.origin.file()), ("ConfigMap/shop/app", TEMPLATE));
    let values = json!({"a": "layer", "b": 0, "c": "a", "kept": "default"});
    assert_eq!(
        app.body["data"],
        json!({"values": values, "version": 30, "apis": [true, true, true, true, false]})
    );
}

#[test]
fn hooks_become_objects_in_order_or_are_dropped() {
    let hook = |kind: &str, name: &str, events: &str, weight: i32| {
        let api = if kind == "Job" { "batch/v1" } else { "v1" };
        let annotations = format!("{{helm.sh/hook: '{events}', helm.sh/hook-weight: '{weight}'}}");
        format!("---\napiVersion: {api}\nkind: {kind}\nmetadata:\n  {name}\n  annotations: {annotations}\n")
    };
    let template = [
        config_map("app", "{}"),
        hook("Job", "name: migrate-{{ randAlphaNum 16 | lower }}", "pre-install, pre-upgrade", 0),
        hook("ServiceAccount", "name: robot", "pre-install", 0),
        hook("ConfigMap", "name: early", "pre-install", -5),
        hook("Job", "generateName: check-", "post-install", -9),
        hook("Job", "name: upgrade", "pre-upgrade", 0),
        hook("Pod", "name: test-{{ randAlphaNum 16 | lower }}", "test", 0),
        hook("Job", "name: clean", "pre-delete", 0),
    ];
    let desired = rendered(&[(CLUSTER, ONE_CHART), (TEMPLATE, &template.concat())]);
    let mut order: Vec<_> = (desired.objects.iter())
        .map(|it| {
            format!(
                "{} {:?} {}",
                it.id.name(),
                it.after.iter().map(|id| id.name()).collect::<Vec<_>>(),
                it.recreatable
            )
        })
        .collect();
    order.sort();
    assert_eq!(
        order,
        [
            r#"app ["migrate"] false"#,
            r#"check ["app", "upgrade"] true"#,
            r#"early [] true"#,
            r#"migrate ["robot"] true"#,
            r#"robot ["early"] true"#,
            r#"upgrade ["migrate"] true"#,
        ]
    );
}

#[test]
fn an_object_that_is_also_a_hook_is_written_once_at_its_earliest() {
    let map = |name: &str, event: &str, value: &str| {
        let annotations = if event.is_empty() { String::new() } else { format!("helm.sh/hook: {event}") };
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, annotations: {{{annotations}}}}}\ndata: {{a: {value}}}\n"
        )
    };
    let template = [
        map("early", "", "x"),
        map("early", "pre-upgrade", "x"),
        map("early", "pre-install", "x"),
        map("plain", "post-install", "x"),
        map("plain", "", "x"),
    ];
    let desired = rendered(&[(CLUSTER, ONE_CHART), (TEMPLATE, &template.concat())]);
    let (early, plain) = (named(&desired, "early"), named(&desired, "plain"));
    assert_eq!((desired.objects.len(), early.recreatable, plain.recreatable), (2, true, false));
    assert_eq!(plain.after, std::slice::from_ref(&early.id));

    let template = map("a", "pre-install", "x") + &map("a", "pre-upgrade", "z");
    let error = render_with(&[(CLUSTER, ONE_CHART), (TEMPLATE, &template)], &with_helm(Inputs::default()));
    assert_has(&error.unwrap_err().to_string(), "the two differ");
}

#[test]
fn what_a_chart_makes_up_is_marked_unless_a_patch_fixes_it() {
    let cluster =
        "components: {x: {helm: {chart: chart}, patches: [{target: {name: x}, patch: {data: {b: fixed}}}]}}";
    let template = config_map("x", "\n  a/b: a{{ randAlphaNum 20 }}\n  b: b{{ randAlphaNum 20 }}\n  c: same");
    assert_eq!(rendered(&[(CLUSTER, cluster), (TEMPLATE, &template)]).objects[0].generated, ["/data/a~1b"]);
    let template = config_map("x-{{ randAlphaNum 20 }}", "{}");
    let error = render_with(&[(CLUSTER, ONE_CHART), (TEMPLATE, &template)], &with_helm(Inputs::default()));
    assert_has(
        &error.unwrap_err().to_string(),
        "chart/templates/all.yaml: the chart names this object at random",
    );
}

#[test]
fn an_encrypted_values_file_marks_exactly_the_objects_that_it_reaches() {
    let sops = Sops::new();
    let values = sops.encrypt("v.yaml", "password: hunter2", &[]);
    let template = [
        config_map("a", "\n  url: db://app:{{ .Values.password }}@db"),
        config_map("b", "\n  auth: {{ printf \"app:%s\" .Values.password | b64enc }}"),
        config_map("c", "{v: plain}"),
    ];
    let cluster = "components: {x: {helm: {chart: chart, valuesFiles: [v.yaml]}}}";
    let tree = [(CLUSTER, cluster), ("v.yaml", &values), (TEMPLATE, &template.join("\n---\n"))];

    let open = render_with(&tree, &with_helm(sops.inputs())).unwrap().cluster;
    assert_eq!(secrecy(&open), ["decrypted", "decrypted", "plain"]);
    assert_eq!(open.objects[0].body["data"]["url"], "db://app:hunter2@db");
    assert_eq!(open.decrypted.redact(open.objects[1].body["data"]["auth"].as_str().unwrap()), "***");
    let sealed = rendered(&tree);
    assert_eq!(secrecy(&sealed), ["sealed", "sealed", "plain"]);
    assert_eq!(sealed.objects[0].body["data"]["url"], "db://app:***@db");
    assert_eq!(sealed.objects[1].body["data"]["auth"], "***");
}

#[test]
fn a_chart_that_only_branches_on_an_encrypted_value_is_sealed_whole() {
    let values = Sops::new().encrypt("v.yaml", "mode: strict", &[]);
    let template = config_map("a", "\n  strict: {{ eq .Values.mode \"strict\" }}");
    let cluster = "components: {x: {helm: {chart: chart, valuesFiles: [v.yaml]}}}";
    assert_eq!(
        secrecy(&rendered(&[(CLUSTER, cluster), ("v.yaml", &values), (TEMPLATE, &template)])),
        ["sealed"]
    );
}

#[test]
fn a_remote_chart_is_listed_for_vendoring_and_never_fetched() {
    let cluster =
        "components:\n  x:\n    helm: {chart: c, repo: 'https://charts.example.com', version: 1.2.3}";
    assert_has(
        &error(&[(CLUSTER, cluster)]),
        "a.yaml:3: the chart c 1.2.3 of https://charts.example.com is not vendored",
    );
    let [reference] = &load(&[(CLUSTER, cluster)]).remote_references().unwrap()[..] else {
        panic!("not one")
    };
    assert_eq!((reference.upstream.url(), reference.location.line), ("https://charts.example.com", Some(3)));
}
