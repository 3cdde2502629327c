//! A fleet's repository: the workload as a layer, and one ConfigMap that each cluster's variables fill in.

use super::members::Members;
use crate::workload::Workload;

pub const APPS: usize = 20;
const OWN: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: own, namespace: team-0}
data: {VERSION: '${{ vars.version }}', region: '${{ vars.region }}', cluster: '${{ cluster.name }}'}
";
const BASE: &str = "components:
  apps: {path: chart/templates}
  own: {path: own.yaml}
";
const MACHINES: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: '${{ cluster.name }}', namespace: clusters}
data: {region: '${{ vars.region }}'}
";
const PROVISIONED: &str = "  machines: {path: machines.yaml, target: management}
connection:
  secret: {namespace: clusters, name: '${{ cluster.name }}'}
";

pub fn create(members: &Members, is_provisioned: bool) -> Workload {
    let workload = Workload::new(APPS);
    let repo = workload.repo.remove("clusters").write("own.yaml", OWN).write("machines.yaml", MACHINES);
    repo.write("layers/base.yaml", [BASE, if is_provisioned { PROVISIONED } else { "" }].concat());
    for (number, name) in members.names.iter().enumerate() {
        let spec = format!("layers: [base]\nvars: {{region: r{}, version: v0}}\n", number % 7);
        repo.write(&format!("clusters/{name}.yaml"), spec);
    }
    repo.commit_and_push("Add the clusters");
    workload
}

/// Changes the ConfigMap `own` of one cluster, in a commit that is not pushed.
pub fn change_one(workload: &Workload, cluster: &str, version: &str) {
    let spec = format!("layers: [base]\nvars: {{region: r0, version: {version}}}\n");
    workload.repo.write(&format!("clusters/{cluster}.yaml"), spec).commit("Change one cluster");
}
