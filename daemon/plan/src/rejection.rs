//! Why the API server refused an object, and whether trying again can help.

use phasegate_manifest::{Json, Location, Object, escape_pointer};
use serde_json::Value;

use crate::names::ADMISSION_GROUP;
use crate::{Plan, Step};

const SCHEMA_MISMATCH: &str = "failed to create typed patch object";

/// The kinds of refusal that call for different responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The object is wrong as it stands.
    Invalid,
    /// RBAC, a quota, a policy or a webhook says no.
    Denied,
    /// The server does not have the kind, or not in this version.
    UnknownKind,
    /// Its namespace, or another object that it needs, is not there yet.
    Premature,
    /// A webhook that must be asked does not answer.
    WebhookDown,
    /// Anything that may pass by itself.
    Unavailable,
}

/// The API server's refusal of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// Decides whether the request is tried again.
    pub cause: Cause,
    /// The server's words, which may quote a secret until they are redacted.
    pub message: String,
    /// The field at fault, as the server spells it.
    field: Option<String>,
}

impl Rejection {
    /// One that blames no field.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), field: None }
    }

    /// From a response's code and its `Status` body.
    pub fn from_status(code: u16, status: &Value) -> Self {
        let message = status["message"].text();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        // A manifest that does not fit the schema gets a 500, though no retry will help.
        let schema_error = message.contains(SCHEMA_MISMATCH).then(|| message.split_once("): ")).flatten();
        let cause = match code {
            _ if says(&["failed calling webhook", "conversion webhook for"]) => Cause::WebhookDown,
            _ if says(&["denied the request", "denied request"]) => Cause::Denied,
            _ if schema_error.is_some() => Cause::Invalid,
            404 if status["details"]["kind"] == "namespaces" => Cause::Premature,
            404 if status["details"]["name"].is_null() => Cause::UnknownKind,
            403 if says(&["being terminated", "not found", "was found", "status unknown for quota"]) => {
                Cause::Premature
            }
            403 => Cause::Denied,
            400 | 405 | 413 | 415 | 422 => Cause::Invalid,
            _ => Cause::Unavailable,
        };
        let in_schema_error =
            schema_error.and_then(|(_, detail)| Some(detail[detail.find('.')?..].split_once(": ")?.0));
        let field = status["details"]["causes"][0]["field"].as_str().or(in_schema_error).map(str::to_owned);
        Self { cause, message: message.to_owned(), field }
    }

    /// Whether the same request would be refused again.
    pub fn is_permanent(&self) -> bool {
        matches!(self.cause, Cause::Invalid | Cause::Denied)
    }

    /// Whether the manifest does not fit the kind's schema, whatever the live object holds.
    pub fn is_schema_mismatch(&self) -> bool {
        self.message.contains(SCHEMA_MISMATCH)
    }

    /// Whether it says that a field cannot change. Each kind words that differently, and some not at all.
    pub fn is_about_immutability(&self) -> bool {
        let phrases = ["may not change", "may not be changed", "cannot change", "updates to "];
        // Cluster API's templates, among others, are made immutable by a webhook.
        self.is_permanent() && self.message.contains("immutable")
            || self.cause == Cause::Invalid && phrases.iter().any(|phrase| self.message.contains(phrase))
    }

    /// Whether a new object might be accepted where this update was not.
    pub fn may_spare_a_replacement(&self) -> bool {
        self.cause == Cause::Invalid || self.is_about_immutability()
    }

    /// Whether another Service has the cluster IP or the node port that it asks for.
    pub fn is_about_a_taken_address(&self) -> bool {
        self.message.contains("already allocated")
    }

    /// The line of the field at fault, or else of the object.
    pub fn location(&self, object: &Object) -> Location {
        object.origin.at(&pointer(&object.body, self.field.as_deref().unwrap_or_default())).location()
    }

    /// Whether this names an admission rule, given as a live or a desired object.
    pub fn blames(&self, rule: &Value) -> bool {
        let names_hook =
            |hook: &Value| self.message.contains(&format!("webhook \"{}\"", hook["name"].text()));
        rule["apiVersion"].text().starts_with(ADMISSION_GROUP)
            && (rule["webhooks"].items().iter().any(names_hook)
                || self.message.contains(&format!("'{}'", rule["metadata"]["name"].text())))
    }

    /// Whether writing `other` may make the server accept `step`.
    pub fn may_be_cured_by(&self, plan: &Plan, step: usize, other: usize) -> bool {
        let (rejected, cure): (&Step, &Step) = (&plan.steps[step], &plan.steps[other]);
        let id = cure.id();
        let is_namespace = id.group_kind() == "Namespace" && Some(id.name()) == rejected.id().namespace();
        let is_neighbour = id.namespace() == rejected.id().namespace();
        let in_backend_namespace = |namespace: Option<&str>| {
            let serves = |service: usize| plan.steps[service].id().namespace() == namespace;
            let is_blamed =
                |at: usize| self.blames(&plan.steps[at].object.body) || rejected.definition == Some(at);
            namespace.is_some_and(|namespace| self.message.contains(&format!(".{namespace}.svc")))
                || plan
                    .graph
                    .registrations
                    .iter()
                    .any(|one| is_blamed(one.at) && one.service.is_some_and(serves))
        };
        let is_policy_parameter = || {
            let names_kind = |policy: &Step| {
                policy.object.body["spec"]["paramKind"]["kind"] == id.kind()
                    && self.blames(&policy.object.body)
            };
            plan.steps.iter().filter(|step| step.is_admission_rule()).any(|step| names_kind(step))
        };
        step != other
            && (rejected.definition == Some(other)
                || match self.cause {
                    Cause::Invalid => false,
                    Cause::UnknownKind => id.group_kind() == crate::names::API_SERVICE,
                    Cause::Premature => true,
                    Cause::Unavailable => plan.graph.registrations.iter().any(|one| {
                        let is_served = plan.steps[one.at].id().group_kind() == crate::names::API_SERVICE
                            && one.covers.contains(&step);
                        is_served
                            && (one.at == other
                                || one
                                    .service
                                    .is_some_and(|at| plan.steps[at].id().namespace() == id.namespace()))
                    }),
                    Cause::WebhookDown => {
                        cure.is_admission_rule()
                            || is_namespace
                            || cure.phase == crate::Phase::Network
                            || in_backend_namespace(id.namespace())
                    }
                    Cause::Denied => {
                        let renamed = || cure.is_admission_rule() && self.message.contains("denied");
                        let limits =
                            is_neighbour && matches!(id.group_kind(), "ResourceQuota" | "LimitRange");
                        let grants = id.group() == crate::names::RBAC_GROUP && self.message.contains("RBAC");
                        renamed()
                            || is_namespace
                            || limits
                            || grants
                            || in_backend_namespace(id.namespace())
                            || is_policy_parameter()
                    }
                })
    }
}

/// As much as `body` has of a path such as `spec.containers[0].env[name="A"].value`, as a JSON pointer.
fn pointer(mut body: &Value, mut path: &str) -> String {
    let mut pointer = String::new();
    loop {
        path = path.trim_start_matches('.');
        let bracket = path.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let next = match (body, bracket) {
            (Value::Array(items), Some((selector, rest))) => {
                let has = |item: &Value, pair: &str| {
                    pair.split_once('=').is_some_and(|(key, json)| {
                        item.get(key).is_none_or(|value| json.parse().is_ok_and(|key: Value| key == *value))
                    })
                };
                let keyed = || items.iter().position(|item| selector.split(',').all(|pair| has(item, pair)));
                selector
                    .parse()
                    .ok()
                    .or_else(keyed)
                    .and_then(|at| Some((at.to_string(), items.get(at)?, rest)))
            }
            (Value::Object(map), Some((key, rest))) => {
                map.get(key).map(|child| (escape_pointer(key), child, rest))
            }
            (Value::Object(map), None) => map.iter().rev().find_map(|(key, child)| {
                let rest = path
                    .strip_prefix(key.as_str())
                    .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?;
                Some((escape_pointer(key), child, rest))
            }),
            _ => None,
        };
        let Some((segment, child, rest)) = next else { return pointer };
        pointer = format!("{pointer}/{segment}");
        (body, path) = (child, rest);
    }
}
