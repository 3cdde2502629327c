//! The crates that docs/architecture.md calls pure. Clippy checks their code, by daemon/pure.clippy.toml.

use std::fs;

use phasegate_manifest::Json;
use phasegate_rig::{Process, repository_root};

/// Libraries that, as they are used here, only compute. Read what one does before adding it.
const LIBRARIES: &str = "aes-gcm age base64 cel flate2 granit-parser hex jiff json-patch percent-encoding regex \
    semver serde serde-saphyr serde_json sha2 similar strsim thiserror url";

fn pure_crates() -> Vec<String> {
    let page = fs::read_to_string(repository_root().join("docs/architecture.md")).unwrap();
    let cells = page.lines().filter(|row| row.ends_with("| yes |")).filter_map(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split(',')).map(|name| name.trim_matches([' ', '`']).to_owned()).collect()
}

#[test]
fn a_pure_crate_is_linted_as_one_and_depends_only_on_what_is_pure() {
    let (root, pure) = (repository_root(), pure_crates());
    assert!(pure.contains(&"plan".to_owned()), "the table of crates gave {pure:?}");
    let cargo =
        Process::new(env!("CARGO")).args(["metadata", "--format-version=1", "--no-deps", "--offline"]);
    let metadata = cargo.current_dir(root).run().expect_success().json();
    let is_pure = |dependency: &str| match dependency.strip_prefix("phasegate-") {
        Some(ours) => pure.iter().any(|name| name == ours),
        None => LIBRARIES.split_whitespace().any(|name| name == dependency),
    };
    let lints = fs::read(root.join("daemon/pure.clippy.toml")).unwrap();
    for name in &pure {
        let own = fs::read(root.join(format!("daemon/{name}/clippy.toml")));
        assert!(own.is_ok_and(|own| own == lints), "link daemon/{name}/clippy.toml to ../pure.clippy.toml");
        let mut packages = metadata["packages"].items().iter();
        let package = packages.find(|package| package["name"] == format!("phasegate-{name}")).unwrap();
        for dependency in package["dependencies"].items().iter().filter(|one| one["kind"] != "dev") {
            assert!(is_pure(dependency["name"].text()), "{name} is pure, but uses {}", dependency["name"]);
        }
    }
}
