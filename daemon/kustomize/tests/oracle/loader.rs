//! What a renderer adds through the loader: expressions, and copies of remotes.

use phasegate_kustomize::{Loader, Remote, build, remotes};
use phasegate_manifest::{Files, MemoryTree, Origin, Problem, Problems, RepoPath};
use serde_json::{Value, json};

/// Replaces the string `@` with text that would break YAML, and `@@` with `@`. Has a copy of one repository.
struct Renderer(Files);

const AWKWARD: &str = "a: [b";

impl Loader for Renderer {
    fn files(&self) -> &Files {
        &self.0
    }

    fn reaches_whole_repository(&self) -> bool {
        true
    }

    fn evaluate(&self, value: &mut Value, _origin: &Origin) -> Result<(), Problems> {
        match value {
            Value::Array(items) => return items.iter_mut().try_for_each(|item| self.evaluate(item, _origin)),
            Value::Object(map) => return map.values_mut().try_for_each(|item| self.evaluate(item, _origin)),
            Value::String(text) if text.contains("@@") => *text = text.replace("@@", "@"),
            Value::String(text) => *text = text.replace('@', AWKWARD),
            _ => {}
        }
        Ok(())
    }

    fn vendored(&self, remote: &Remote) -> Result<RepoPath, Problem> {
        match remote {
            Remote::Repository { url, .. } if url.ends_with("/copied") => Ok(RepoPath::new("vendor/copy")?),
            _ => self.0.vendored(remote),
        }
    }
}

fn renderer<const N: usize>(files: [(&str, &str); N]) -> Renderer {
    Renderer(Files::new(MemoryTree::from_iter(files)))
}

fn app() -> RepoPath {
    RepoPath::new("app").unwrap()
}

#[test]
fn every_value_is_evaluated_once_and_never_as_text() {
    let kustomization = "resources: [r.yaml]\ncommonLabels: {k: '@'}\npatches:\n- path: p.yaml\n- patch: |\n    \
        kind: A\n    metadata: {name: a}\n    inline: x@\n    escaped: x@@\n";
    let renderer = renderer([
        ("app/kustomization.yaml", kustomization),
        ("app/r.yaml", "{kind: A, metadata: {name: a}, own: '@'}"),
        ("app/p.yaml", "{kind: A, metadata: {name: a}, file: '@@'}"),
    ]);
    let expected = json!({"kind": "A", "metadata": {"name": "a", "labels": {"k": AWKWARD}},
        "own": AWKWARD, "file": "@", "inline": format!("x{AWKWARD}"), "escaped": "x@"});
    assert_eq!(build(&renderer, &app()).unwrap().documents[0].value, expected);
}

#[test]
fn an_object_knows_its_line() {
    let kustomization = "resources: [r.yaml]\nsecretGenerator:\n- {name: s, envs: [s.env]}\n\
        replacements: [{source: {name: s, fieldPath: data.K}, targets: [{select: {name: copy}, fieldPaths: [k]}]}]";
    let resources = "{kind: A, metadata: {name: copy}, k: x}\n---\n{kind: B, metadata: {name: apart}}\n---\n\
        {kind: ServiceAccount, metadata: {name: user}, imagePullSecrets: [{name: s}]}";
    let built = build(
        &renderer([
            ("app/kustomization.yaml", kustomization),
            ("app/r.yaml", resources),
            ("app/s.env", "K=v"),
        ]),
        &app(),
    )
    .unwrap();
    let lines: Vec<_> =
        built.documents.iter().map(|document| document.origin.location().to_string()).collect();
    assert_eq!(lines, ["app/r.yaml:5", "app/kustomization.yaml:3", "app/r.yaml:1", "app/r.yaml:3"]);
}

#[test]
fn a_remote_base_is_read_from_its_copy_and_cannot_leave_it() {
    let with_base = |base| {
        let files = [
            ("app/kustomization.yaml", "resources: [github.com/o/copied/base?ref=v1]"),
            ("vendor/copy/base/kustomization.yaml", base),
            ("other/kustomization.yaml", "resources: []"),
        ];
        build(&renderer(files), &app())
            .map(|built| built.documents.len())
            .map_err(|problems| problems.to_string())
    };
    assert_eq!(with_base("configMapGenerator: [{name: c}]"), Ok(1));
    assert!(with_base("resources: [../../../other]").unwrap_err().contains("leaves the remote repository"));
    let outside = with_base("configMapGenerator: [{name: c, files: [../../../other/kustomization.yaml]}]");
    assert!(outside.unwrap_err().contains("is not in or below `vendor/copy`"));
    let refusal = with_base("\nresources: [github.com/o/absent]").unwrap_err();
    assert!(
        refusal.starts_with("vendor/copy/base/kustomization.yaml:2: ")
            && refusal.contains("run `phasegate vendor`"),
        "{refusal}"
    );
}

#[test]
fn remotes_are_found_through_bases_copies_and_plugins() {
    let renderer = renderer([
        ("app/kustomization.yaml", "resources: [../base, github.com/o/copied/base]\ntransformers: [t.yaml]"),
        (
            "app/t.yaml",
            "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: 'https://example.com/patch'}",
        ),
        (
            "base/kustomization.yaml",
            "components: [../app]\nconfigMapGenerator: [{name: c, files: ['k=https://example.com/f']}]",
        ),
        ("vendor/copy/base/kustomization.yaml", "resources: [github.com/o/absent]"),
    ]);
    let found = remotes(&renderer, &app())
        .unwrap()
        .into_iter()
        .map(|(remote, location)| format!("{location} {remote}"));
    let expected = [
        "base/kustomization.yaml:2 https://example.com/f",
        "app/t.yaml:1 https://example.com/patch",
        "vendor/copy/base/kustomization.yaml:1 https://github.com/o/absent",
        "app/kustomization.yaml:1 https://github.com/o/copied//base",
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_link_to_a_file_outside_the_kustomization_is_refused() {
    let tree = MemoryTree::from_iter([
        ("app/kustomization.yaml", "secretGenerator: [{name: s, files: [link]}]"),
        ("key", "k"),
    ]);
    let refusal = build(&Files::new(tree.with_symlink("app/link", "../key")), &app()).unwrap_err();
    assert!(
        refusal.to_string().starts_with("app/kustomization.yaml:1: the file `key` is not in or below `app`")
    );
}
