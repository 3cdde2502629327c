use std::sync::Arc;

use phasegate_manifest::{Component, Location, Object};

use super::*;
use crate::tests::{AGENT, objects_of, subject};

/// Each `<a|b>` is a choice that ordering reads, except in `data` and `image`.
const CHOICES: &str = "
---
{apiVersion: v1, kind: Namespace, metadata: {name: net, labels: {hooked: '<yes|no>'}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: <agent|other>, namespace: net}, data: {a: '<1|2>'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: net, annotations: {phasegate.dev/phase: <network|system|wrong>}}}
---
{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: net}, spec: {selector: {app: <a|b>}, clusterIP: 10.0.0.1, ports: [{port: <53|443>}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: net, labels: {tier: <x|y|x>}}
spec: {template: {metadata: {labels: {app: a}}, spec: {hostNetwork: <false|true>, serviceAccountName: <agent|web>, containers: [{image: <a|b>}]}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h, namespace: net}, spec: {scaleTargetRef: {name: <web|none>}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b, namespace: net}, subjects: [{kind: ServiceAccount, name: <agent|web>}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hook}
webhooks:
  - clientConfig: {service: {namespace: net, name: <hook|none>}}
    namespaceSelector: {matchLabels: {hooked: 'yes'}}
    objectSelector: {matchLabels: {tier: x}}
    rules: [{apiGroups: ['*'], resources: ['*'], operations: ['*']}]
";

fn render(picks: &[usize]) -> Desired {
    let mut picks = picks.iter();
    let mut pick = |count: usize| picks.next().unwrap() % count;
    let parts = CHOICES.split(['<', '>']).enumerate().map(|(at, part)| match at % 2 {
        0 => part,
        _ => part.split('|').nth(pick(part.split('|').count())).unwrap(),
    });
    let mut objects = objects_of(&format!("{AGENT}{}", parts.collect::<String>()));
    let depends_on = [("all".to_owned(), Location::file("spec"))].into_iter().take(pick(2)).collect();
    objects[5].component = Arc::new(Component { name: "web".into(), depends_on, restart_on_change: None });
    objects[5].recreatable = pick(2) == 1;
    objects[5].ignored.extend((pick(2) == 1).then(|| "/spec/replicas".into()));
    objects[2].after = [objects[3].id.clone()].into_iter().take(pick(2)).collect();
    objects.truncate(objects.len() - pick(2));
    Desired { objects, ..Desired::default() }
}

fn outline(plan: Result<Plan, Problems>) -> Result<String, Problems> {
    let plan = plan?;
    Ok(format!("{:?} {:?} {:?} {:?}", plan.steps, plan.graph.waits, plan.in_order(), plan.warnings))
}

#[test]
fn a_plan_is_the_same_whatever_was_planned_before() {
    let (mut planner, mut picks, mut seed) = (Planner::default(), [0; 18], 1u64);
    let mut distinct = std::collections::HashSet::new();
    for round in 0..400 {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        picks[(seed >> 33) as usize % picks.len()] += 1;
        if round % 7 == 0 {
            planner = Planner::after(planner.precedents());
        }
        let alone = outline(Planner::default().plan(subject(), render(&picks)));
        assert_eq!(outline(planner.plan(subject(), render(&picks))), alone, "round {round}");
        distinct.insert(alone.ok());
    }
    assert!(distinct.len() > 100, "{}", distinct.len());
}

#[test]
fn an_edit_that_ordering_does_not_read_shares_all_but_its_own_step() {
    let (planner, first) = (Planner::default(), render(&[0; 18]));
    let mut second = first.clone();
    second.objects[2].edit(|body| body["data"]["a"] = "edited".into());
    let first = planner.plan(subject(), first).unwrap();
    let second = Planner::after(planner.precedents()).plan(subject(), second).unwrap();
    let differing = first.steps.iter().zip(second.steps.iter()).filter(|(a, b)| !Arc::ptr_eq(a, b));
    assert_eq!(differing.map(|(step, _)| step.id().as_str()).collect::<Vec<_>>(), ["ConfigMap/net/agent"]);
    assert!(Arc::ptr_eq(&first.graph, &second.graph));
    assert_ne!(first.digest(), second.digest());
}

#[test]
fn planning_keeps_no_tree_but_those_of_registrations() {
    let plan = Planner::default().plan(subject(), render(&[0; 18])).unwrap();
    let objects = plan.steps.iter().map(|step| &step.object);
    let kept: Vec<_> =
        objects.filter(|object| object.body.holds_tree()).map(|Object { id, .. }| id.kind()).collect();
    assert_eq!(kept, ["MutatingWebhookConfiguration"]);
}
