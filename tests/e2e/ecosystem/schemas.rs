//! The JSON Schemas, as an independent validator reads them, against the parser.

use std::collections::BTreeSet;
use std::path::Path;

use phasegate_manifest::{Files, Json, MemoryTree, escape_pointer};
use phasegate_rig::{Process, Scratch, repository_root};
use phasegate_spec::{Inputs, Repository, Waves};
use serde_json::{Value, json};

use super::{documents, read, starter};
use crate::support::{config_map, phasegate};

const KINDS: [&str; 3] = ["cluster", "layer", "fleet"];
const TYPO: &str = "mispelt";
const FLEET: &str =
    "{apiVersion: phasegate.dev/v1, kind: Fleet, waves: [{name: a, soak: 1m, maxConcurrent: 1,
    selector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [b]}]}}]}";

fn schema(kind: &str) -> Value {
    phasegate(["schema", kind]).run().expect_success().json()
}

/// Whether the validator accepts each. They go in one file, since it is slow to start.
fn validate(schema: &Value, values: &[Value]) -> Vec<bool> {
    let directory = Scratch::new();
    let each = json!({"$schema": schema["$schema"], "items": schema});
    let output = Process::new("check-jsonschema")
        .args(["--output-format", "json", "--schemafile"])
        .arg(directory.write("schema.json", each.to_string()))
        .arg(directory.write("values.json", json!(values).to_string()))
        .run();
    let report = output.json();
    let index = |error: &Value| error["path"].text().split(['[', ']']).nth(1).unwrap().parse().unwrap();
    let refused: BTreeSet<usize> = report["errors"].items().iter().map(index).collect();
    assert_eq!(refused.is_empty(), output.code == Some(0), "{output}");
    (0..values.len()).map(|index| !refused.contains(&index)).collect()
}

fn parses(kind: &str, value: &Value) -> bool {
    let own = match kind {
        "cluster" => "clusters/one.yaml",
        "layer" => "layers/base.yaml",
        _ => "fleet.yaml",
    };
    let files = Files::new(MemoryTree::from_iter([
        ("clusters/one.yaml", "layers: [base]".to_owned()),
        ("layers/base.yaml", "{}".to_owned()),
        ("a.yaml", config_map("a", "")),
        ("patch.yaml", config_map("a", "b: c")),
        ("node.yaml", "{variant: fcos, version: 1.5.0}".to_owned()),
        (own, value.to_string()),
    ]));
    let Ok(repository) = Repository::load(files.clone()) else { return false };
    let Ok(cluster) = repository.cluster(&repository.cluster_names()[0]) else { return false };
    // Only rendering reads patches. A chart would take helm.
    let renders =
        value["components"]["chart"].is_object() || repository.render(&cluster, &Inputs::default()).is_ok();
    renders && Waves::read(&files).is_ok()
}

/// The pointer to every value within one.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let entries = value.entries().map(|(key, value)| (escape_pointer(key).to_string(), value));
    let items = value.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    let below = entries.chain(items).flat_map(|(key, value)| pointers(value, &format!("{at}/{key}")));
    below.chain([at.to_owned()]).collect()
}

/// The fields of a schema that none of these values sets. Each must have a description.
fn unset(schema: &Value, values: &[&Value], at: &str) -> Vec<String> {
    let mut missing = Vec::new();
    for (name, field) in schema["properties"].entries() {
        assert!(field["description"].text().ends_with('.'), "{at}/{name} has no description");
        let set: Vec<_> = values.iter().filter_map(|value| value.get(name)).collect();
        missing.extend(set.is_empty().then(|| format!("{at}/{name}")));
        missing.extend(unset(field, &set, &format!("{at}/{name}")));
    }
    let members =
        values.iter().flat_map(|value| value.entries().map(|(_, member)| member).chain(value.items()));
    let members: Vec<_> = members.collect();
    for inner in ["items", "additionalProperties"].iter().filter_map(|keyword| schema.get(keyword)) {
        missing.extend(unset(inner, &members, &format!("{at}/*")));
    }
    missing.extend(schema["anyOf"].items().iter().flat_map(|form| unset(form, values, at)));
    missing
}

/// Each value is replaced in turn by one of every type. The schema may let through what only the parser can judge,
/// but it never refuses what the parser takes, and the two agree on the names of fields.
#[test]
fn the_schemas_and_the_parser_agree_on_every_field() {
    for (kind, examples) in [("cluster", include_str!("every-field.yaml")), ("fleet", FLEET)] {
        let (schema, examples) = (schema(kind), documents(examples));
        assert_eq!(unset(&schema, &Vec::from_iter(&examples), ""), [""; 0], "add these to the examples");
        let mut variants = Vec::new();
        for example in &examples {
            assert!(parses(kind, example), "{example}");
            for pointer in pointers(example, "") {
                let old = example.pointer(&pointer).unwrap();
                let mut news = vec![json!(null), json!(true), json!(7), json!("a"), json!([]), json!({})];
                news.push(json!(format!("${{{{ {old} }}}}")));
                news.extend(old.as_object().cloned().map(|mut map| {
                    map.insert(TYPO.to_owned(), json!("a"));
                    Value::Object(map)
                }));
                // An empty file gets a warning from the parser, and a mark from the schema.
                for new in news.into_iter().filter(|new| !(pointer.is_empty() && new.is_null())) {
                    let mut variant = example.clone();
                    let is_typo = new.get(TYPO).is_some();
                    *variant.pointer_mut(&pointer).unwrap() = new;
                    let is_parsed = parses(kind, &variant);
                    variants.extend((is_parsed || is_typo).then(|| (variant, is_parsed, pointer.clone())));
                }
            }
        }
        let verdicts =
            validate(&schema, &Vec::from_iter(variants.iter().map(|(variant, ..)| variant.clone())));
        // What these hold is another format, which the schema leaves open.
        let is_open = |pointer: &str| pointer.contains("/ignition/config") || pointer.contains("/patch/");
        let disputes = variants.iter().zip(&verdicts).filter(|((_, is_parsed, pointer), is_valid)| {
            is_parsed != *is_valid && (*is_parsed || !is_open(pointer))
        });
        let disputes = disputes.map(|((variant, is_parsed, pointer), _)| {
            format!("{pointer} = {}; the parser says {is_parsed}\n", variant.pointer(pointer).unwrap())
        });
        let disputes: String = disputes.collect();
        assert!(disputes.is_empty(), "{disputes}");
        assert!(verdicts.contains(&true) && verdicts.contains(&false));
    }
}

#[test]
fn the_starter_and_the_example_fleet_fit_their_schemas_and_mistakes_do_not() {
    let starter = starter();
    let places =
        [("clusters/dev.yaml", "clusters"), ("layers/base.yaml", "layers"), ("fleet.yaml", "fleet.yaml")];
    let mistakes = [
        "layer: [base]\n---\ncomponents: {a: {target: managment}}\n---\ndecommission: 'yes'\n---\nlayers: [null]",
        "name: a\n---\nkind: Cluster\n---\nprune: {}\n---\ncomponents: {a: {paht: a}}",
        "waves: [{name: a}]\n---\nwaves: [{name: a, selector: {}, maxConcurrent: '${{ 1 }}'}]",
    ];
    for ((kind, (first, others)), mistakes) in KINDS.into_iter().zip(places).zip(mistakes) {
        let first = starter.join(first);
        let text = read(&first);
        let named = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        let written: Value = serde_json::from_str(&read(first.with_file_name(named))).unwrap();
        assert_eq!(written, schema(kind));

        let right =
            [documents(&text), documents_below(&repository_root().join("repo-layout").join(others))].concat();
        let wrong = documents(mistakes);
        wrong.iter().for_each(|mistake| assert!(!parses(kind, mistake), "{mistake}"));
        let expected = [vec![true; right.len()], vec![false; wrong.len()]].concat();
        assert_eq!(validate(&written, &[right, wrong].concat()), expected, "{kind}");
    }
}

fn documents_below(path: &Path) -> Vec<Value> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| documents_below(&entry.unwrap().path())).collect(),
        Err(_) => documents(&read(path)),
    }
}
