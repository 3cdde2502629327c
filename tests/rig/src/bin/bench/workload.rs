//! The objects that every contender applies: each app is an account, 20 settings, a Service and a Deployment.

use std::cell::Cell;
use std::path::PathBuf;

use phasegate_rig::GitRepo;

const NAMESPACES: usize = 10;
pub const CLUSTER: &str = "bench";
/// The one object that is changed.
pub const CHANGED: &str = "ConfigMap/team-0/app-0";

/// A repository whose `templates/` is both phasegate's component and a Helm chart's templates.
pub struct Workload {
    pub repo: GitRepo,
    changes: Cell<usize>,
}

impl Workload {
    pub fn new(apps: usize) -> Self {
        let repo = GitRepo::new();
        let namespace =
            |team| format!("---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: team-{team}\n");
        repo.write("chart/templates/0-namespaces.yaml", (0..NAMESPACES).map(namespace).collect::<String>());
        for app in 0..apps {
            repo.write(&format!("chart/templates/app-{app}.yaml"), manifests(app, 0));
        }
        repo.write("chart/Chart.yaml", "apiVersion: v2\nname: bench\nversion: 1.0.0\n");
        repo.write("clusters/bench.yaml", "components:\n  apps: {path: chart/templates}\n");
        repo.commit_and_push("Add the apps");
        Self { repo, changes: Cell::new(0) }
    }

    pub fn manifests(&self) -> PathBuf {
        self.repo.path().join("chart/templates")
    }

    /// Changes one key of [`CHANGED`], in a commit that is pushed.
    pub fn change(&self) {
        self.changes.set(self.changes.get() + 1);
        self.repo
            .write("chart/templates/app-0.yaml", manifests(0, self.changes.get()))
            .commit_and_push("Change one setting");
    }
}

fn manifests(app: usize, version: usize) -> String {
    let metadata = format!(
        "metadata:\n  name: app-{app}\n  namespace: team-{}\n  labels:\n    app: app-{app}",
        app % NAMESPACES
    );
    let settings: String =
        (1..20).map(|key| format!("  SETTING_{key}: value {key} of app {app}\n")).collect();
    format!(
        "apiVersion: v1
kind: ServiceAccount
{metadata}
---
apiVersion: v1
kind: ConfigMap
{metadata}
data:
  VERSION: v{version}
{settings}---
apiVersion: v1
kind: Service
{metadata}
spec:
  selector:
    app: app-{app}
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
{metadata}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: app-{app}
  template:
    metadata:
      labels:
        app: app-{app}
    spec:
      serviceAccountName: app-{app}
      containers:
        - name: app
          image: images.example.com/app:1.0.0
          ports:
            - containerPort: 8080
          envFrom:
            - configMapRef:
                name: app-{app}
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
"
    )
}
