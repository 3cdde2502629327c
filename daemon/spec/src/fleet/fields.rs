//! The fields of fleet.yaml.

use crate::shape::Shape::{self, Any, Choice, Fields, Integer, List, Map, Narrowed, Text};

pub(crate) const FLEET: Shape = Fields(&[
    ("apiVersion", Text, "May be left out."),
    ("kind", Text, "May be left out."),
    ("waves", List(&WAVE), "In order. A cluster is in the first wave that matches it, or else comes last."),
]);

const WAVE: Shape = Fields(&[
    ("name", Text, "Shown by `status` and in reports."),
    (
        "selector",
        Narrowed(&Any, &[SELECTOR, Text]),
        "On the clusters' labels: a map, or as for `kubectl -l`.",
    ),
    ("maxConcurrent", COUNT, "How many of its clusters may change at once; by default all."),
    ("soak", Text, "How long its clusters must stay healthy before the next wave, such as 10m."),
]);

const COUNT: Shape = Narrowed(&Any, &[Integer(1, i64::MAX)]);

pub(super) const SELECTOR: Shape = Fields(&[
    ("matchLabels", Map(&Text), "Labels that a cluster must have."),
    ("matchExpressions", List(&REQUIREMENT), "Requirements that must all hold."),
]);

const REQUIREMENT: Shape = Fields(&[
    ("key", Text, "The label."),
    ("operator", Choice(&["In", "NotIn", "Exists", "DoesNotExist"]), "How it is compared."),
    ("values", List(&Text), "For In and NotIn."),
]);
