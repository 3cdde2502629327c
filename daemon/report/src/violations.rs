//! What the policies say, as text, as JSON and as dangers.

use phasegate_plan::{Severity, Violation};
use serde_json::{Value, json};

use crate::paint::{Colour, Paint};
use crate::{Danger, DangerKind};

pub(crate) fn lines(cluster: &str, violations: &[Violation], paint: Paint) -> Vec<String> {
    let line = |violation: &Violation| {
        let colour = if violation.severity == Severity::Deny { Colour::Red } else { Colour::Yellow };
        paint.with(colour, &format!("  {violation}"))
    };
    let heading = (!violations.is_empty()).then(|| paint.with(Colour::Bold, &format!("{cluster}: policies")));
    heading.into_iter().chain(violations.iter().map(line)).collect()
}

/// An entry of `policies` in the JSON of `validate`, `diff` and `apply`.
pub fn violation_json(violation: &Violation) -> Value {
    let Violation { severity, id, policy, message, location, rule, .. } = violation;
    json!({
        "action": severity,
        "policy": policy,
        "id": id,
        "file": location.as_ref().map(|location| &*location.file),
        "line": location.as_ref().and_then(|location| location.line),
        "message": message,
        "rule": rule.to_string(),
    })
}

impl From<&Violation> for Danger {
    fn from(violation: &Violation) -> Self {
        let kind = match violation.severity {
            Severity::Deny => DangerKind::Denied,
            Severity::Warn => DangerKind::PolicyWarning,
            Severity::Unchecked => DangerKind::PolicyUnchecked,
        };
        let place = violation.location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default();
        Self::to(&violation.id, kind, format!("{place}{}: {}", violation.describe_rule(), violation.message))
    }
}
