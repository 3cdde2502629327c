use std::sync::Arc;

use phasegate_manifest::yaml::{self, Dialect};
use phasegate_manifest::{Component, Desired, Object, Problems, identify};

use super::*;

pub(crate) const AGENT: &str = "
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: net}
spec:
  template:
    spec:
      hostNetwork: true
      serviceAccountName: agent
      containers: [{name: a, envFrom: [{configMapRef: {name: agent}}]}]
      volumes: [{name: conf, hostPath: {path: /etc/cni/net.d/}}]
";

pub(crate) fn objects_of(text: &str) -> Vec<Object> {
    let documents = yaml::parse("all.yaml", text, Dialect::Kubectl).unwrap().documents;
    let component = Arc::new(Component { name: "all".into(), ..Component::default() });
    let objects = documents.into_iter().map(|one| {
        Object::new(identify(&one.value, &one.origin).unwrap(), one.value, one.origin, component.clone())
    });
    objects.collect()
}

pub(crate) fn subject() -> Subject {
    Subject { revision: "r".into(), scope: Scope::Cluster, decommission: false, facts: Default::default() }
}

pub(crate) fn plan_of(text: &str) -> Result<Plan, Problems> {
    Plan::new(subject(), Desired { objects: objects_of(text), ..Desired::default() })
}

fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> String {
    let metadata = name
        .split_once('/')
        .map_or(format!("name: {name}"), |(namespace, name)| format!("namespace: {namespace}, name: {name}"));
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

fn deployment(name: &str, app: &str, pod: &str) -> String {
    object(
        "apps/v1",
        "Deployment",
        name,
        &format!(
            "spec: {{template: {{metadata: {{labels: {{app: {app}}}}}, spec: {{containers: [], {pod}}}}}}}"
        ),
    )
}

fn service(name: &str, app: &str, port: u16) -> String {
    object("v1", "Service", name, &format!("spec: {{selector: {{app: {app}}}, ports: [{{port: {port}}}]}}"))
}

fn catch_all_webhook() -> String {
    let rules = "rules: [{apiGroups: ['*'], resources: ['*'], operations: ['*']}]";
    let hooks = format!(
        "webhooks: [{{name: all, {rules}, clientConfig: {{service: {{namespace: guard, name: hook}}}}}}]"
    );
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "all", &hooks)
}

fn cluster() -> Plan {
    let crd = "spec: {group: example.com, names: {kind: Widget, plural: widgets}}";
    let objects = [
        deployment("shop/web", "web", ""),
        object("example.com/v1", "Widget", "shop/one", ""),
        catch_all_webhook(),
        deployment("guard/hook", "hook", ""),
        service("guard/hook", "hook", 443),
        deployment("kube-system/names", "names", ""),
        service("kube-system/names", "names", 53),
        deployment("net/operator", "operator", "hostNetwork: true"),
        deployment("metrics/exporter", "exporter", "hostNetwork: true"),
        format!("---{AGENT}"),
        object("v1", "ConfigMap", "net/agent", ""),
        object("v1", "Namespace", "shop", ""),
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", crd),
    ];
    plan_of(&objects.concat()).unwrap()
}

fn step(plan: &Plan, id: &str) -> usize {
    plan.find(&id.parse().unwrap()).unwrap()
}

/// The steps that get written if those in `stuck` never become healthy.
fn written(plan: &Plan, stuck: &[&str]) -> Vec<String> {
    let mut schedule = Schedule::new(plan, vec![Standing::Due; plan.steps.len()]);
    let mut written = Vec::new();
    while let Some(at) = schedule.take() {
        let id = plan.steps[at].id().to_string();
        schedule
            .advance(at, if stuck.contains(&id.as_str()) { Standing::Written } else { Standing::Healthy });
        written.push(id);
    }
    written
}

#[test]
fn phases_follow_from_what_objects_do() {
    let plan = cluster();
    let phases: Vec<_> = plan.steps.iter().map(|step| step.phase.name()).collect();
    let expected =
        "workloads workloads system system system system system network workloads network network crds crds";
    assert_eq!(phases.join(" "), expected);
    assert_eq!(
        plan.steps[step(&plan, "DaemonSet.apps/net/agent")].restarts_with,
        [step(&plan, "ConfigMap/net/agent")]
    );
}

#[test]
fn a_webhook_that_matches_everything_does_not_deadlock_its_own_backend() {
    let plan = cluster();
    assert_eq!(written(&plan, &[]).len(), plan.steps.len());
    assert!(plan.warnings[0].to_string().contains("cannot write its Lease"));
    let without_backend = written(&plan, &["Deployment.apps/guard/hook"]);
    assert!(without_backend.iter().any(|id| id.starts_with("ValidatingWebhookConfiguration")));
    assert!(!without_backend.contains(&"Widget.example.com/shop/one".to_owned()));
}

#[test]
fn each_gate_holds_back_only_what_depends_on_it() {
    let plan = cluster();
    let crd = "CustomResourceDefinition.apiextensions.k8s.io/widgets.example.com";
    assert_eq!(written(&plan, &[crd]), [crd]);
    let without_cni = written(&plan, &["DaemonSet.apps/net/agent"]);
    assert!(without_cni.contains(&"Service/guard/hook".to_owned()));
    assert!(
        !without_cni.iter().any(
            |id| id.starts_with("Deployment.apps/guard") || id.starts_with("Deployment.apps/kube-system")
        )
    );
    assert!(
        !written(&plan, &["Deployment.apps/kube-system/names"])
            .contains(&"Deployment.apps/shop/web".to_owned())
    );
}

fn depending(name: &str, on: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: a\n  annotations:\n    phasegate.dev/depends-on: {on}\n"
    )
}

#[test]
fn a_declared_cycle_is_printed_with_a_line() {
    let error =
        plan_of(&(depending("one", "ConfigMap/a/two") + &depending("two", "ConfigMap/a/one"))).unwrap_err();
    let cycle = "ConfigMap/a/one -> ConfigMap/a/two -> ConfigMap/a/one";
    assert_eq!(
        error.to_string(),
        format!("all.yaml:8: dependency cycle: {cycle}; remove one of these dependencies")
    );
}

#[test]
fn an_inferred_wait_gives_way_to_a_declared_one() {
    let user = deployment("a/web", "web", "volumes: [{configMap: {name: late}}]");
    let plan = plan_of(&(depending("late", "Deployment.apps/a/web") + &user)).unwrap();
    assert_eq!(written(&plan, &[]), ["Deployment.apps/a/web", "ConfigMap/a/late"]);
}

#[test]
fn mistakes_in_annotations_and_names_are_all_reported() {
    let text = depending("one", "ConfigMap/a/tow")
        .replace("    phasegate", "    phasegate.dev/phase: early\n    phasegate")
        + &object("batch/v1", "CronJob", &format!("a/{}", "x".repeat(53)), "")
        + &object("v1", "ConfigMap", "a/two", "")
        + &object("v1", "Service", "a/b.c", "")
        + &object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:Free", "");
    let error = plan_of(&text).unwrap_err();
    assert_eq!(error.0.len(), 4, "{error}");
    for expected in [
        "all.yaml:8: ConfigMap/a/one: phasegate.dev/phase cannot be `early`",
        "longer than 52",
        "did you mean ConfigMap/a/two?",
    ] {
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_rejection_points_at_the_line_of_the_field() {
    let plan = plan_of(AGENT).unwrap();
    let line =
        |code, status| Rejection::from_status(code, &status).location(&plan.steps[0].object).to_string();
    let invalid =
        serde_json::json!({"details": {"causes": [{"field": "spec.template.spec.volumes[0].name"}]}});
    assert_eq!(line(422, invalid), "all.yaml:11");
    let message = r#"failed to create typed patch object (net/agent; apps/v1, Kind=DaemonSet): .spec.template.spec.containers[name="a"].foo: field not declared in schema"#;
    assert_eq!(line(500, serde_json::json!({"message": message})), "all.yaml:10");
}

#[test]
fn a_changed_secret_shows_its_key_and_never_its_value() {
    let secret = |password: &str| serde_json::json!({"kind": "Secret", "data": {"password": password, "user": "c2FtZQ=="}});
    let change = Change::new("Secret/a/b".parse().unwrap(), Action::Update, Phase::Workloads, "all");
    let diff = change.showing(Some(&secret("b2xk")), Some(&secret("bmV3")), Exposure::Secret).diff();
    assert!(
        diff.contains("-  password:") && diff.contains("+  password:") && diff.contains("\n   user:"),
        "{diff}"
    );
    assert!(!["b2xk", "bmV3", "c2FtZQ"].iter().any(|value| diff.contains(value)), "{diff}");
}

#[test]
fn a_secret_under_a_misspelt_field_is_masked_too() {
    let plan =
        plan_of(&object("v1", "Secret", "a/b", "type: Opaque\nstringdata: {password: hunter2}")).unwrap();
    let diff = Change::of_step(&plan, 0, Action::Create, None).showing_source(&plan, 0).diff();
    assert!(diff.contains("password:") && diff.contains("Opaque") && !diff.contains("hunter2"), "{diff}");
}

#[test]
fn a_generated_value_is_written_where_the_live_object_has_none() {
    let mut objects =
        objects_of(&object("v1", "Secret", "a/b", "data: {old: bmV3, added: bmV3, ignored: bmV3}"));
    objects[0].generated = vec!["/data/old".into(), "/data/added".into()];
    objects[0].ignored = vec!["/data/ignored".into()];
    let plan = Plan::new(subject(), Desired { objects, ..Desired::default() }).unwrap();
    let live = serde_json::json!({"data": {"old": "b2xk"}});
    let intent = Intent::new(&plan.steps[0], Some(&live), &Circumstances::default());
    assert_eq!(intent.body["data"], serde_json::json!({"old": "b2xk", "added": "bmV3"}));
}

#[test]
fn a_namespace_or_crd_is_held_while_git_has_objects_that_would_go_with_it() {
    let plan = plan_of(&object("example.com/v1", "Widget", "shop/one", "")).unwrap();
    let is_deleted = |id: &str, kind: &str| {
        let live = serde_json::json!({
            "metadata": {
                "annotations": {"phasegate.dev/prune": "allow"},
                "managedFields": [{"manager": "phasegate", "operation": "Apply"}],
            },
            "spec": {"group": "example.com", "names": {"kind": kind}},
        });
        let (id, record) = (&id.parse().unwrap(), &Record::new(Phase::Crds, "all"));
        prune::Departure { id, record, live: &live, is_desired_uid: false, shared_with: None }.fate(&plan)
            == prune::Fate::Delete
    };
    let crd = format!("{}/some.example.com", names::CRD);
    assert_eq!([is_deleted("Namespace/shop", ""), is_deleted("Namespace/old", "")], [false, true]);
    assert_eq!([is_deleted(&crd, "Widget"), is_deleted(&crd, "Gadget")], [false, true]);
}
