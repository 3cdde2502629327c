use std::fs;
use std::process::Command;

use phasegate_manifest::{Desired, Secrecy};
use phasegate_spec::{AgeKeys, Inputs};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

pub const ONLY_DATA: &[&str] = &["--encrypted-regex", "^(data|stringData)$"];

/// The real sops, with a new age key.
pub struct Sops {
    directory: TempDir,
    key_file: String,
}

impl Sops {
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap(), key_file: output_of(&mut Command::new("age-keygen")) }
    }

    pub fn encrypt(&self, name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> String {
        fs::write(self.directory.path().join(name), content).unwrap();
        let recipient = self.key_file.split_whitespace().find(|word| word.starts_with("age1")).unwrap();
        let mut sops = Command::new("sops");
        output_of(
            sops.current_dir(&self.directory).args(["--encrypt", "--age", recipient]).args(flags).arg(name),
        )
    }

    pub fn inputs(&self) -> Inputs {
        Inputs { keys: Some(AgeKeys::parse("keys.txt", &self.key_file).unwrap()), ..Inputs::default() }
    }
}

pub fn secrecy(desired: &Desired) -> Vec<&'static str> {
    let word = |secrecy: &Secrecy| match secrecy {
        Secrecy::Plain => "plain",
        Secrecy::Decrypted => "decrypted",
        Secrecy::Sealed { .. } => "sealed",
    };
    desired.objects.iter().map(|object| word(&object.secrecy)).collect()
}

const ONE_FILE: &str = "vars: {n: shop}\ncomponents: {x: {path: x.yaml}}";

const SECRETS: &str = "# a comment
apiVersion: v1
kind: Secret
metadata: {name: first, namespace: '${{ vars.n }}', labels: {z: 'yes', a: '1'}}
immutable: true
stringData:
  # another
  z: hunter2 ${{ vars.n }}
  a: |
    two
    lines é
  empty: ''
---
apiVersion: v1
kind: Namespace
metadata: {name: plain}
---
apiVersion: x.io/v1
kind: Typed
metadata: {name: typed}
spec: {ratio: 0.5, none: null, day: 2024-01-02, count: 7}
data:
  list:
  # in a list
  - 12345
  - {on: true, ratio: 1.5}
";

#[test]
fn a_file_of_several_documents_decrypts_and_its_plaintext_is_not_evaluated() {
    let sops = Sops::new();
    for flags in [ONLY_DATA, &[ONLY_DATA, &["--mac-only-encrypted"]].concat()] {
        let file = sops.encrypt("x.yaml", SECRETS, flags);
        let from_windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
        for file in [file, from_windows] {
            let desired =
                render_with(&[(CLUSTER, ONE_FILE), ("x.yaml", &file)], &sops.inputs()).unwrap().cluster;
            let first = named(&desired, "first");
            assert_eq!(first.id.as_str(), "Secret/shop/first");
            assert_eq!(
                first.body["stringData"],
                json!({"z": "hunter2 ${{ vars.n }}", "a": "two\nlines é\n", "empty": ""})
            );
            assert_eq!(
                named(&desired, "typed").body["data"],
                json!({"list": [12345, {"on": true, "ratio": 1.5}]})
            );
            assert!(desired.objects.iter().all(|object| object.body.get("sops").is_none()));
            assert_eq!(secrecy(&desired), ["decrypted", "plain", "decrypted"]);
            assert_eq!(desired.decrypted.redact("got hunter2 ${{ vars.n }} and 12345"), "got *** and ***");
        }
    }
}

#[test]
fn without_a_key_values_are_masked_and_only_a_changed_ciphertext_changes_the_digest() {
    let sops = Sops::new();
    let secret = |name: &str| {
        let text = format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData: {{a: hunter2, n: 5}}"
        );
        sops.encrypt("x.yaml", text, ONLY_DATA)
    };
    let (a, b, new_b) = (secret("a"), secret("b"), secret("b"));
    let [before, after] =
        [b, new_b].map(|b| render(&[(CLUSTER, ONE_FILE), ("x.yaml", &format!("{a}---\n{b}"))]));
    assert_eq!(secrecy(&before), ["sealed", "sealed"]);
    assert_eq!(before.objects[0].body["stringData"], json!({"a": "***", "n": "***"}));
    assert_eq!(before.objects[0].secrecy, after.objects[0].secrecy);
    assert_ne!(before.objects[1].secrecy, after.objects[1].secrecy);
}

#[test]
fn a_json_file_encrypted_whole_needs_the_key_to_be_identified() {
    let sops = Sops::new();
    let plain = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "n"}, "data": {"a": "aHVudGVyMg=="}});
    let file = sops.encrypt("x.json", plain.to_string(), &[]);
    let tree = [(CLUSTER, "components: {x: {path: x.json}}"), ("x.json", &file)];
    let desired = render_with(&tree, &sops.inputs()).unwrap().cluster;
    assert_eq!(**desired.objects[0].body, plain);
    assert_eq!(desired.decrypted.redact("Secret/n/s hunter2"), "Secret/n/s ***");
    let sealed = render_with(&tree, &Inputs::default()).unwrap();
    assert_eq!(
        (secrecy(&sealed.cluster), sealed.cluster.objects[0].id.kind()),
        (vec!["sealed"], "Encrypted")
    );
    assert_has(&sealed.warnings[0].to_string(), "--encrypted-regex");
}

#[test]
fn an_altered_file_or_a_wrong_key_is_refused() {
    let sops = Sops::new();
    let file = sops.encrypt("x.yaml", SECRETS, ONLY_DATA);
    let error = |file: &str, inputs: &Inputs| {
        render_with(&[(CLUSTER, ONE_FILE), ("x.yaml", file)], inputs).unwrap_err().to_string()
    };
    let without_a_value: String =
        file.split_inclusive('\n').filter(|line| !line.contains("  z: ENC")).collect();
    for (altered, expected) in [
        (file.replace("name: first", "name: other"), "the SOPS MAC does not match"),
        (without_a_value, "the SOPS MAC does not match"),
        (file.replace("  z: ENC", "  moved: ENC"), "`stringData.moved` does not decrypt"),
        (file[..file.find("sops:").unwrap()].to_owned(), "metadata is missing"),
    ] {
        assert_has(&error(&altered, &sops.inputs()), expected);
    }
    assert_has(
        &error(&file, &Sops::new().inputs()),
        "none of the age keys opens this file; give the key of age1",
    );
}

#[test]
fn an_error_never_quotes_a_decrypted_value() {
    let sops = Sops::new();
    let patch =
        sops.encrypt("p.yaml", "metadata: {name: x}\nkind: ConfigMap\ndata: {$patch: hunter2}", ONLY_DATA);
    let unnamed = sops.encrypt("x.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: hunter2/x}", &[]);
    let cluster = "components: {x: {path: x.yaml}, y: {path: y.yaml, patches: [{path: p.yaml}]}}";
    let tree =
        [(CLUSTER, cluster), ("x.yaml", &unnamed), ("y.yaml", &config_map("x", "{}")), ("p.yaml", &patch)];
    let error = render_with(&tree, &sops.inputs()).unwrap_err().to_string();
    assert!(error.contains("x.yaml:") && error.contains("p.yaml:") && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_key_file_is_read_as_saved_and_never_quoted() {
    let keys = format!("\u{feff}{}\n{}", Sops::new().key_file, Sops::new().key_file).replace('\n', "\r\n");
    assert!(AgeKeys::parse("k", &keys).is_ok());
    let error = AgeKeys::parse("k", "# a\nAGE-SECRET-KEY-1HUNTER2").unwrap_err().to_string();
    assert!(error.starts_with("k:2: this is not an age secret key") && !error.contains("HUNTER2"), "{error}");
    assert_has(&AgeKeys::parse("k", "# a\n").unwrap_err().to_string(), "holds no age key");
}

#[test]
fn the_empty_documents_that_sops_gives_metadata_are_passed_over() {
    let sops = Sops::new();
    let file = sops.encrypt("x.yaml", format!("---\n# only a comment\n---\n{SECRETS}---\n"), ONLY_DATA);
    for inputs in [sops.inputs(), Inputs::default()] {
        let render = render_with(&[(CLUSTER, ONE_FILE), ("x.yaml", &file)], &inputs).unwrap();
        assert_eq!(render.cluster.objects.len(), 3);
    }
}

#[test]
fn a_merge_key_is_named_and_not_taken_for_tampering() {
    let sops = Sops::new();
    let text = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  <<: {a: b}\n  c: d\n";
    let file = sops.encrypt("x.yaml", text, ONLY_DATA);
    let line = file.lines().position(|line| line.contains("<<")).unwrap() + 1;
    let error =
        render_with(&[(CLUSTER, ONE_FILE), ("x.yaml", &file)], &sops.inputs()).err().unwrap().to_string();
    assert!(error.contains(&format!("x.yaml:{line}: an encrypted file with a `<<` key")), "{error}");
}
