//! Every rule on the objects of one inventory.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use phasegate_manifest::{Desired, Json, Location, Object, ObjectId, Origin, Redactor, digest};
use phasegate_plan::{Exposure, LiveRules, LiveWrite, OfflineRules, Rulings, Scope, Severity, Violation};
use serde_json::{Value, json};

use crate::evaluate::{Cause, Failure};
use crate::request::{Operation, Request, SPEC_GROUP};
use crate::surroundings::Surroundings;
use crate::trial::Trial;
use crate::{Policies, Rule};

pub(crate) struct Judge {
    rules: Vec<Applied>,
    /// The merged spec.
    pub(crate) cluster: Value,
    pub(crate) scope: Scope,
    surroundings: Surroundings,
    decrypted: Redactor,
}

/// A rule, for one cluster.
pub(crate) struct Applied {
    pub(crate) rule: Arc<Rule>,
    from_base: bool,
    /// A digest of what it reads of the cluster's spec.
    pub(crate) facts: Arc<str>,
}

impl Judge {
    pub(crate) fn new(policies: &Policies, cluster: &Value, scope: Scope, desired: &Desired) -> Self {
        let apply = |(rule, from_base): &(Arc<Rule>, bool)| {
            let paths = rule.policy.reads.iter().filter(|path| path[0] == "cluster");
            let facts = digest(&paths.map(|path| reach(cluster, &path[1..])).collect()).into();
            Applied { rule: rule.clone(), from_base: *from_base, facts }
        };
        let param_kinds: Vec<_> = policies
            .rules
            .iter()
            .filter_map(|(rule, _)| Some(rule.policy.param_kind.as_ref()?.as_str()))
            .collect();
        Self {
            rules: policies.rules.iter().map(apply).collect(),
            cluster: cluster.clone(),
            scope,
            surroundings: Surroundings::new(&desired.objects, &param_kinds),
            decrypted: desired.decrypted.clone(),
        }
    }

    pub(crate) fn into_rulings(self, objects: &[Object]) -> Rulings {
        let (rulings, judge) = (self.judge(objects), Arc::new(self));
        let is_live = judge.rules.iter().any(Applied::depends_on_live_state);
        Rulings { live: is_live.then(|| judge.clone() as _), all: Some(judge), ..rulings }
    }

    /// No earlier spec is known, so this one is always a create, and matches a rule for updates too.
    pub(crate) fn spec(&self, locate: &dyn Fn(&str) -> Location) -> Vec<Violation> {
        let (name, mut body) = (self.cluster["name"].text(), self.cluster.clone());
        body["metadata"] = json!({"name": name, "labels": body["labels"]});
        (body["apiVersion"], body["kind"]) = (format!("{SPEC_GROUP}/v1").into(), "Cluster".into());
        let id = ObjectId::new(&format!("Cluster.{SPEC_GROUP}"), None, name);
        let (object, resources) =
            (Object::new(id, body, Origin::whole_file(""), Arc::default()), ["clusters".to_owned()]);
        let mut request = Request::new(&object.id, object.body.api_version(), &resources, &self.surroundings);
        request.source = Some(&object);
        let mut violations = Vec::new();
        for applied in
            self.rules.iter().filter(|applied| applied.rule.policy.constraints.names_cluster_specs())
        {
            if applied.matches(&request, Operation::Create) || applied.matches(&request, Operation::Update) {
                for failure in
                    (Trial { judge: self, applied, request: &request }).afresh(Exposure::Open, false)
                {
                    violations.push(self.violation(
                        applied,
                        &failure,
                        &object.id,
                        Some(locate(&failure.subject)),
                    ));
                }
            }
        }
        Violation::tidy(&mut violations);
        violations
    }

    fn violation(
        &self,
        applied: &Applied,
        failure: &Failure,
        id: &ObjectId,
        location: Option<Location>,
    ) -> Violation {
        let Rule { policy, binding, .. } = &*applied.rule;
        let severity = match failure.cause {
            Cause::Unknown => Severity::Unchecked,
            Cause::Error | Cause::Misconfigured if policy.ignores_errors => Severity::Unchecked,
            Cause::Misconfigured => Severity::Deny,
            Cause::Violated | Cause::Error => binding.severity,
        };
        let message = self.decrypted.redact(&failure.message);
        let words: Vec<_> = message
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|it| !it.is_empty())
            .collect();
        let (policy, rule) = (policy.name.clone(), failure.rule.location());
        Violation {
            severity,
            id: id.clone(),
            policy,
            message: words.join(" "),
            location,
            rule,
            from_base: applied.from_base,
        }
    }
}

impl OfflineRules for Judge {
    fn judge(&self, objects: &[Object]) -> Rulings {
        let (mut rulings, mut resources) = (Rulings::default(), HashMap::new());
        for object in objects.iter().filter(|object| !is_exempt(&object.id)) {
            let id = &object.id;
            let resources =
                resources.entry(id.group_kind()).or_insert_with(|| self.surroundings.resources(id));
            let mut request = Request::new(id, object.body.api_version(), resources, &self.surroundings);
            request.source = Some(object);
            for applied in self.rules.iter().filter(|applied| applied.matches(&request, Operation::Create)) {
                let failures = Trial { judge: self, applied, request: &request }.create();
                for failure in failures.iter().flat_map(|failures| failures.iter()) {
                    let is_certain =
                        !failure.reads_live_state && applied.matches(&request, Operation::Update);
                    let list = if is_certain { &mut rulings.certain } else { &mut rulings.on_creation };
                    list.push(self.violation(applied, failure, id, Some(object.origin.location())));
                }
            }
        }
        Violation::tidy(&mut rulings.certain);
        rulings.on_creation.sort_by(|a, b| a.id.cmp(&b.id));
        rulings
    }
}

impl LiveRules for Judge {
    fn review(&self, write: &LiveWrite<'_>) -> Vec<Violation> {
        let resources = self.surroundings.resources(write.id);
        let api_version =
            write.update.map_or(write.live["apiVersion"].text(), |(source, _)| source.body.api_version());
        let mut request = Request::new(write.id, api_version, &resources, &self.surroundings);
        ((request.source, request.result), request.old) = (write.update.unzip(), Some(write.live));
        if write.is_confidential {
            // Even whether a selector matches would tell of its labels.
            (request.result, request.old) = (None, Some(&Value::Null));
        }
        let mut violations = Vec::new();
        for applied in self
            .rules
            .iter()
            .filter(|applied| !is_exempt(write.id) && applied.matches(&request, request.operation()))
        {
            // What does not depend on the live object was decided offline.
            let was_judged = write.update.is_some_and(|(source, _)| {
                let mut offline = Request::new(write.id, api_version, &resources, &self.surroundings);
                offline.source = Some(source);
                [Operation::Create, Operation::Update]
                    .into_iter()
                    .all(|operation| applied.matches(&offline, operation))
            });
            let policy = &applied.rule.policy;
            let failures = match write.is_confidential {
                _ if was_judged && !policy.reads_live_state() => continue,
                true => vec![Failure::new(
                    &policy.origin,
                    Cause::Unknown,
                    "a pull request may not read this live object".into(),
                )],
                false => Trial { judge: self, applied, request: &request }.afresh(write.exposure, was_judged),
            };
            let location = || request.source.map(|source| source.origin.location());
            violations.extend(
                failures.iter().map(|failure| self.violation(applied, failure, write.id, location())),
            );
        }
        violations
    }
}

impl Applied {
    fn matches(&self, request: &Request, operation: Operation) -> bool {
        self.rule.policy.constraints.matches(request, operation)
            && self.rule.binding.resources.matches(request, operation)
    }

    fn depends_on_live_state(&self) -> bool {
        let Rule { policy, binding, .. } = &*self.rule;
        policy.reads_live_state()
            || policy.constraints.depends_on_live_state()
            || binding.resources.depends_on_live_state()
    }
}

/// The API server never applies a policy to a policy.
fn is_exempt(id: &ObjectId) -> bool {
    id.group() == phasegate_plan::names::ADMISSION_GROUP && id.kind().contains("AdmissionPolicy")
}

/// The value at a path, or else how far the path leads, which `has()` and errors can tell.
fn reach(mut value: &Value, path: &[String]) -> Value {
    for (depth, key) in path.iter().enumerate() {
        match value.get(key) {
            Some(child) => value = child,
            None => return json!([depth, value.is_object()]),
        }
    }
    json!([value])
}

// It holds decrypted values, so it is never printed.
impl fmt::Debug for Judge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Judge")
    }
}
