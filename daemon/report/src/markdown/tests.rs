use std::collections::BTreeMap;

use phasegate_manifest::ObjectId;
use phasegate_plan::{Action, Change, Exposure, Phase};
use serde_json::{Value, json};

use super::{Arrival, Progress, markdown, merged};
use crate::{Cause, ClusterReview, Danger, DangerKind, Review};

/// What is left of GitHub's limit beside the news of the merge.
const LIMIT: usize = 57_000;

fn change(kind: &str, name: &str, before: Value, after: Value) -> Change {
    let action = match (&before, &after) {
        (Value::Null, _) => Action::Create,
        (_, Value::Null) => Action::Delete,
        _ => Action::Update,
    };
    let change = Change::new(ObjectId::new(kind, Some("shop"), name), action, Phase::Workloads, "app");
    let [before, after] = [&before, &after].map(|side| Some(side).filter(|side| !side.is_null()));
    Change { verified: true, ..change }.showing(before, after, Exposure::Open)
}

fn review(clusters: impl IntoIterator<Item = (String, Vec<Change>)>) -> Review {
    let cluster = |(name, changes)| ClusterReview { name, changes, ..ClusterReview::default() };
    Review {
        revision: "abc".into(),
        clusters: clusters.into_iter().map(cluster).collect(),
        ..Review::default()
    }
}

fn dangers(change: Change) -> Vec<(DangerKind, String)> {
    review([("a".into(), vec![change])]).all_dangers().map(|danger| (danger.kind, danger.detail)).collect()
}

#[test]
fn clusters_with_the_same_diff_are_shown_once() {
    let colour = |new: &str| vec![change("ConfigMap", "a", json!({"colour": "red"}), json!({"colour": new}))];
    let clusters = [("eu", "blue"), ("staging", "green"), ("us", "blue")];
    let page = markdown(&review(clusters.map(|(name, new)| (name.into(), colour(new)))), LIMIT);
    assert_eq!(page.verdict, "Changes 1 object on 3 clusters");
    assert!(page.text.contains("| `eu`, `us` | 0 | 1 | 0 |\n| `staging` | 0 | 1 | 0 |"), "{}", page.text);
    assert_eq!(page.text.matches("+colour: blue").count(), 1);
}

#[test]
fn diffs_are_cut_before_lists_and_edits_are_kept_longest() {
    let created =
        |at: usize| change("ConfigMap", &format!("map-{at}"), Value::Null, json!({"a": "x".repeat(400)}));
    let edited = change("Service", "web", json!({"port": 1}), json!({"port": 2}));
    let text = |count| {
        markdown(&review([("a".into(), (0..count).map(created).chain([edited.clone()]).collect())]), LIMIT)
            .text
    };

    assert!(!text(50).contains("Cut to fit"));
    let some = text(500);
    assert!(some.contains("diffs shortened or left out. To see") && some.contains("map-499`"), "{some}");
    let many = text(5000);
    assert!(
        many.contains("long lists collapsed") && many.contains("not listed*: 4,500 `ConfigMap`"),
        "{many}"
    );
    assert!([some, many].iter().all(|text| text.len() <= LIMIT && text.contains("+port: 2")));
}

#[test]
fn the_worst_review_fits_and_keeps_every_kind_of_danger() {
    let kinds = DangerKind::ALL;
    let long = |at: usize| format!("{at}{}", "`".repeat(700));
    let changes = |cluster: usize| {
        let one =
            |at| change(&long(at), &long(cluster), json!({"a": long(at)}), json!({"a": "😀".repeat(300)}));
        let phases = [Phase::Provision, Phase::Crds, Phase::Network, Phase::System, Phase::Workloads];
        (0..30).map(|at| Change { phase: phases[at / 6], ..one(at) }).collect()
    };
    let mut review = review((0..40).map(|at| (long(at), changes(at / 6))));
    for cluster in &mut review.clusters {
        let ids = || cluster.changes.iter().take(7).map(|change| &change.id);
        cluster.dangers =
            kinds.iter().flat_map(|kind| ids().map(|id| Danger::to(id, *kind, long(0)))).collect();
        cluster.apart = cluster.changes.iter().map(|change| (change.clone(), Cause::Drift)).collect();
    }
    let text = markdown(&review, LIMIT).text;
    assert!(text.len() <= LIMIT, "{}", text.len());
    assert!(text.starts_with("### ❌ This conflicts") && text.contains("Cut to fit"));
    kinds.iter().for_each(|kind| assert!(text.contains(&format!("**{}**", kind.title())), "{kind:?}"));
}

#[test]
fn a_role_is_widened_only_by_what_it_did_not_allow_already() {
    let role = |rules: Value| json!({"rules": rules});
    let rule = |verbs: &[&str], resources: &[&str]| json!({"apiGroups": [""], "verbs": verbs, "resources": resources});
    let found = |old, new| dangers(change("Role.rbac.authorization.k8s.io", "a", role(old), role(new)));
    let widened = |text: &str| vec![(DangerKind::Permissions, text.to_owned())];
    let reads_pods = json!([rule(&["get", "list"], &["pods"])]);
    let mut named = reads_pods.clone();
    named[0]["resourceNames"] = json!(["one"]);

    assert_eq!(found(reads_pods.clone(), json!([rule(&["get"], &["pods"]), rule(&["list"], &["pods"])])), []);
    assert_eq!(found(json!([rule(&["*"], &["*"])]), reads_pods.clone()), []);
    assert_eq!(found(reads_pods.clone(), named.clone()), []);
    assert_eq!(found(named, reads_pods.clone()), widened("allows get, list on pods"));
    let secrets = json!([rule(&["get"], &["pods", "secrets"])]);
    assert_eq!(found(reads_pods.clone(), secrets), widened("allows get on secrets"));
    assert_eq!(found(reads_pods, json!([rule(&["*"], &["*"])])), widened("allows every verb on everything"));

    let binding = |users: &[&str]| {
        let subjects: Value = users.iter().map(|name| json!({"kind": "User", "name": name})).collect();
        json!({"roleRef": {"kind": "ClusterRole", "name": "admin"}, "subjects": subjects})
    };
    let found =
        |old, new| dangers(change("RoleBinding.rbac.authorization.k8s.io", "a", binding(old), binding(new)));
    assert_eq!(found(&["a"], &["a", "b"]), widened("gives ClusterRole admin to User b"));
    assert_eq!(found(&["a", "b"], &["a"]), []);
}

#[test]
fn a_crd_is_a_danger_when_it_drops_a_version_or_a_field() {
    let version = |name: &str, served: bool, port: Value| {
        let ports = json!({"properties": {"ports": {"items": {"properties": port}}}});
        json!({"name": name, "served": served, "schema": {"openAPIV3Schema": {"properties": {"spec": ports}}}})
    };
    let (both, one) = (json!({"name": {}, "number": {}}), json!({"name": {}}));
    let crd = |versions: &[Value]| json!({"spec": {"versions": versions}});
    let found = |old, new| dangers(change(phasegate_plan::names::CRD, "a", old, new));
    let old = crd(&["v1", "v2", "v3"].map(|name| version(name, true, both.clone())));
    let new = crd(&[version("v2", false, both), version("v3", true, one)]);
    let losses = "drops the version v1; stops serving v2; drops spec.ports.number from v3";
    assert_eq!(found(old.clone(), new.clone()), [(DangerKind::Definition, losses.to_owned())]);
    assert_eq!(found(new, old), []);
}

#[test]
fn pods_restart_when_their_template_changes_and_the_cni_is_named() {
    let workload = |replicas: u8, image: &str| json!({"spec": {"replicas": replicas, "template": {"spec": {"containers": [{"image": image}]}}}});
    let update = |after| change("DaemonSet.apps", "a", workload(1, "a:1"), after);
    assert_eq!(dangers(update(workload(2, "a:1"))), []);
    let agent = Change { phase: Phase::Network, ..update(workload(1, "a:2")) };
    assert_eq!(dangers(agent), [DangerKind::Network, DangerKind::Restart].map(|kind| (kind, String::new())));
}

#[test]
fn the_news_of_a_merge_fits_and_puts_failures_first() {
    let arrival = |at: usize| match at {
        499 => Arrival { progress: Progress::Failed, detail: "Failed: @all".into() },
        _ => Arrival { progress: Progress::Pending, detail: format!("Held: waits for {at}") },
    };
    let clusters: BTreeMap<_, _> = (0..500).map(|at| (format!("cluster-{at}"), arrival(at))).collect();
    let text = merged("abc", &clusters, 2000);
    assert!(text.len() <= 2000 && text.contains("more clusters: see the commit's statuses"), "{text}");
    assert!(text.contains("failed on 1 of 500 clusters") && text.contains("`cluster-499`: `Failed: @all`"));
}
