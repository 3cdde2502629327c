//! The fields of a cluster or a layer. A new field starts here.

use crate::facts::api_server;
use crate::shape::Shape::{self, Any, Bool, Choice, Fields, List, Map, Narrowed, Text};

/// Fields that would mean the same for every cluster of a layer, which is never what is wanted.
pub(crate) const CLUSTER_ONLY: [&str; 3] = ["name", "prune", "decommission"];

pub(crate) const SPEC: Shape = Fields(&[
    ("apiVersion", Text, "May be left out."),
    ("kind", Text, "May be left out."),
    ("name", Text, "The cluster's name; by default its file's."),
    ("layers", List(&Text), "Files in layers/, without .yaml. They merge in order, with this file last."),
    ("labels", Map(&Text), "Strings that describe the cluster, for waves and policies to select."),
    ("connection", CONNECTION, "How the cluster is reached. Set one of its fields."),
    ("kubernetes", KUBERNETES, "Facts about the control plane, for expressions and charts."),
    (
        "dns",
        Fields(&[("domain", Text, "Such as eu.example.com. It cannot change later.")]),
        "Facts about DNS.",
    ),
    ("networking", NETWORKING, "The cluster's address ranges. No two may overlap."),
    ("allowChange", ALLOW_CHANGE, "Lets a fact make a change that is otherwise denied."),
    ("imageMirror", Text, "A registry, perhaps with a path, that every image is moved to."),
    ("vars", Map(&Any), "Any values, for expressions such as ${{ vars.replicas }}."),
    ("components", Map(&COMPONENT), "What runs in the cluster, by name. null drops a layer's."),
    ("ignore", List(&IGNORE), "Fields that are set at creation and then left to others. Layers append."),
    ("health", List(&HEALTH), "Rules in place of the usual ones. Layers append; the last match wins."),
    ("prune", PRUNE, "Deletions that need consent."),
    ("decommission", Bool, "Deletes the cluster's objects in the management cluster."),
]);

const KUBERNETES: Shape = Fields(&[
    ("version", Text, "Such as 1.34 or 1.34.3. A commit may raise it by at most one minor."),
    ("apiServer", api_server::SHAPE, "Options that expressions get as kube-apiserver's flags and files."),
]);

const RANGES: Shape = Narrowed(&Any, &[Text, List(&Text)]);

const NETWORKING: Shape = Fields(&[
    ("services", RANGES, "One range, or one of each family. It cannot change later."),
    ("pods", RANGES, "One range such as 10.244.0.0/16, or several."),
    ("nodes", RANGES, "One range such as 10.0.0.0/24, or several."),
]);

const FROM: &str = "The value last applied.";
const TO: &str = "The value now stated.";
const CHANGE: Shape = Fields(&[("from", Text, FROM), ("to", Text, TO)]);

const ALLOW_CHANGE: Shape = Fields(&[
    ("kubernetes.version", CHANGE, "A downgrade, or a skipped minor."),
    ("dns.domain", CHANGE, "Another domain."),
    ("networking.services", Fields(&[("from", RANGES, FROM), ("to", RANGES, TO)]), "Another service range."),
]);

const CONNECTION: Shape = Fields(&[
    ("context", Text, "A context of the kubeconfig; by default the one named like the cluster."),
    ("inCluster", Bool, "Use the service account of phasegate's own pod."),
    ("secret", SECRET, "A kubeconfig in a Secret of the management cluster."),
    ("clusterApi", CLUSTER_API, "A Cluster API Cluster in the management cluster."),
]);

const KEY: &str = "The Secret's key; by default `value`.";

const SECRET: Shape = Fields(&[
    ("namespace", Text, "The Secret's namespace."),
    ("name", Text, "The Secret's name."),
    ("key", Text, KEY),
]);

const CLUSTER_API: Shape = Fields(&[
    ("namespace", Text, "The Cluster's namespace."),
    ("name", Text, "The Cluster's name; by default this cluster's."),
    ("secret", Text, "The Secret with its kubeconfig; by default NAME-kubeconfig."),
    ("key", Text, KEY),
]);

const TARGET: Shape = Narrowed(
    &Map(&Text),
    &[Fields(&[
        ("group", Text, "A regular expression for the whole API group."),
        ("version", Text, "A regular expression for the whole API version."),
        ("kind", Text, "A regular expression for the whole kind."),
        ("name", Text, "A regular expression for the whole name."),
        ("namespace", Text, "A regular expression for the whole namespace."),
        ("labelSelector", Text, "As for `kubectl -l`."),
        ("annotationSelector", Text, "As for `kubectl -l`, over annotations."),
    ])],
);

const IGNORE: Shape = Fields(&[
    ("target", TARGET, "Which objects."),
    ("paths", List(&Text), "JSON pointers, such as /spec/replicas."),
]);

const HEALTH: Shape = Fields(&[
    ("target", TARGET, "Which objects."),
    ("healthy", Text, "CEL over `self`, the live object: true once it is healthy."),
    ("failed", Text, "CEL over `self`: true if it has failed."),
]);

const PRUNE: Shape =
    Fields(&[("confirm", List(&Text), "Ids, perhaps with *, whose held deletion may go ahead.")]);

const COMPONENT: Shape = Fields(&[
    ("path", Text, "A manifest, a directory of them, or a kustomization, from the repository's root."),
    ("helm", HELM, "A chart, in place of `path`."),
    ("ignition", IGNITION, "A node's config as a bootstrap Secret, in place of `path`."),
    ("target", Choice(&["cluster", "management"]), "Where its objects go; by default to this cluster."),
    ("namespace", Text, "For namespaced objects that name none. It is not created for you."),
    ("when", Narrowed(&Any, &[Text]), "CEL. If it is false, the component is left out."),
    ("vars", Map(&Any), "Merged over the cluster's, for this component only."),
    ("substitute", Choice(&["true", "false", "envsubst"]), "false evaluates nothing; envsubst reads ${VAR}."),
    ("dependsOn", List(&Text), "Components that must be healthy first."),
    ("restartOnChange", Bool, "Restart workloads whose ConfigMaps or Secrets change."),
    ("patches", List(&PATCH), "Changes to its objects. Layers append."),
]);

const PATCH: Shape = Fields(&[
    ("target", TARGET, "Which objects. A strategic merge may name its object instead."),
    ("patch", Any, "JSON 6902 operations or a strategic merge, as YAML or as text."),
    ("path", Text, "A file with the patch, in place of `patch`."),
]);

const NODE_CONFIG: Shape = Narrowed(&Any, &[Text, Map(&Any)]);

const IGNITION: Shape = Fields(&[
    ("config", NODE_CONFIG, "A file, or the config itself."),
    ("additional", NODE_CONFIG, "A file or a config that extends or overrides `config`."),
    ("transpiler", Choice(&["butane", "clc"]), "By default butane; clc reads a Container Linux Config."),
    ("filesDir", Text, "Where the config's local files are read from."),
    ("name", Text, "The Secret's name; by default CLUSTER-COMPONENT."),
    ("hash", Bool, "Add a hash of the content to the name, so that a change replaces machines."),
]);

const HELM: Shape = Fields(&[
    ("chart", Text, "A directory or a .tgz; with `repo`, the chart's name there; or an oci:// URL."),
    ("repo", Text, "An HTTP or OCI repository. `phasegate vendor` copies the chart in."),
    ("version", Text, "One exact version of a remote chart."),
    ("release", Text, ".Release.Name; by default the component's name."),
    ("values", Map(&Any), "Merged after `valuesFiles`. null removes the chart's default."),
    ("valuesFiles", List(&Text), "Merged in order. They may be encrypted with SOPS."),
    ("apiVersions", List(&Text), "Added to .Capabilities.APIVersions."),
]);
