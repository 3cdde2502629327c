use std::sync::Arc;

use phasegate_manifest::{Files, MemoryTree};
use phasegate_spec::{Inputs, Repository};
use proptest::prelude::*;

use crate::merging::seeded;
use crate::support::*;

#[test]
fn clusters_that_agree_on_what_a_component_reads_share_its_objects() {
    let manifests = config_map("fixed", "{}") + "---\n" + &config_map("sized", "{v: '${{ vars.size }}'}");
    let repository = load(&[
        (CLUSTER, "layers: [l]\nvars: {size: s, other: 1}"),
        ("clusters/b.yaml", "layers: [l]\nvars: {size: s, other: 2}"),
        ("clusters/c.yaml", "layers: [l]\nvars: {size: l}"),
        ("layers/l.yaml", "components: {x: {path: x.yaml, namespace: shop}}"),
        ("x.yaml", &manifests),
    ]);
    let [a, b, c] =
        ["a", "b", "c"].map(|name| render_named(&repository, name, &Inputs::default()).unwrap().cluster);
    let is_shared = |other, name| Arc::ptr_eq(&named(&a, name).body, &named(other, name).body);
    assert!(is_shared(&b, "fixed") && is_shared(&b, "sized") && is_shared(&c, "fixed"));
    assert_eq!(named(&c, "sized").body["data"]["v"], "l");
}

#[test]
fn a_cluster_renders_the_same_whatever_was_rendered_before_it() {
    let pick = |options: &[&'static str]| prop::sample::select(options.to_vec());
    let cluster = (
        pick(&["{}", "{m: {}}", "{m: {k: 1}}", "{m: {k: 2}}", "{m: 1}", "{m: {}, N: 1}"]),
        pick(&["", "", "namespace: a", "substitute: false", "path: y.yaml, substitute: envsubst", "vars: {m: {k: 3}}"]),
        pick(&["[]", "[{target: {name: x}, patch: {data: {p: q}}}]"]),
        pick(&["null", "a.example.com"]),
    )
        .prop_map(|(vars, field, patches, mirror)| {
            format!("layers: [l]\nvars: {vars}\nimageMirror: {mirror}\ncomponents: {{x: {{patches: {patches}, {field}}}}}")
        });
    let other = config_map("other", "{v: '${{ has(vars.N) }}'}");
    let x = config_map("x", "{v: '${{ has(vars.m.k) ? vars.m.k : 0 }}'}\ncontainers: [{image: i}]");
    let (x, y) =
        ([x, other, config_map("fixed", "{}")].join("\n---\n"), config_map("x", "{v: '${N:=none}'}"));
    let property = |clusters: Vec<String>| {
        let paths: Vec<_> = (0..clusters.len()).map(|n| format!("clusters/{n}.yaml")).collect();
        let mut tree =
            vec![("layers/l.yaml", "components: {x: {path: x.yaml}}"), ("x.yaml", &x), ("y.yaml", &y)];
        tree.extend(paths.iter().zip(&clusters).map(|(path, text)| (path.as_str(), text.as_str())));
        let shared = load(&tree);
        for name in shared.cluster_names() {
            let [warm, cold] = [&shared, &load(&tree)]
                .map(|it| format!("{:?}", render_named(it, &name, &Inputs::default())));
            prop_assert_eq!(warm, cold);
        }
        Ok(())
    };
    seeded(20).run(&prop::collection::vec(cluster, 16), property).unwrap();
}

#[test]
fn a_revision_parses_only_the_files_that_changed_and_still_sees_new_values() {
    let revision = |earlier, cluster: &str, edited: &str| {
        let tree = MemoryTree::from_iter([
            (CLUSTER, cluster),
            ("d/same.yaml", &config_map("same", "{}")),
            ("d/edited.yaml", &config_map("edited", edited)),
            ("d/sized.yaml", &config_map("sized", "{v: '${{ vars.size }}'}")),
        ]);
        let repository = Repository::load_after(Files::new(tree), earlier).unwrap();
        (render_named(&repository, "a", &Inputs::default()).unwrap().cluster, repository.parsed_files())
    };
    let (first, parsed) =
        revision(Default::default(), "vars: {size: s}\ncomponents: {d: {path: d}}", "{v: a}");
    let (second, parsed) = revision(parsed, "vars: {size: l}\ncomponents: {d: {path: d}}", "{v: b}");
    assert!(Arc::ptr_eq(&named(&first, "same").body, &named(&second, "same").body));
    assert!(second.objects.iter().all(|object| !object.body.holds_tree()));
    assert_eq!(["edited", "sized"].map(|name| &named(&second, name).body["data"]["v"]), ["b", "l"]);

    let (moved, _) = revision(parsed, "vars: {size: l}\ncomponents: {d: {path: d, namespace: n}}", "{v: b}");
    assert_eq!(ids(&moved), ["ConfigMap/n/edited", "ConfigMap/n/same", "ConfigMap/n/sized"]);
    assert!(moved.objects.iter().all(|object| object.body["metadata"]["namespace"] == "n"));
}

#[test]
fn clusters_still_share_a_template_after_many_revisions_changed_its_value() {
    let mut parsed = Default::default();
    for tag in 0..40 {
        let cluster = |tag: &str, own: &str| {
            format!("vars: {{tag: {tag}, own: {own}}}\ncomponents: {{d: {{path: d}}}}")
        };
        let tree = MemoryTree::from_iter([
            (CLUSTER, cluster(&format!("v{tag}"), "a")),
            ("clusters/b.yaml", cluster("canary", "b")),
            ("clusters/c.yaml", cluster(&format!("w{tag}"), "c")),
            ("clusters/d.yaml", cluster(&format!("v{tag}"), "d")),
            ("d/own.yaml", config_map("own", "{v: '${{ vars.own }}'}")),
            ("d/tagged.yaml", config_map("tagged", "{v: '${{ vars.tag }}'}")),
        ]);
        let repository = Repository::load_after(Files::new(tree), parsed).unwrap();
        let [a, _, _, d] = ["a", "b", "c", "d"]
            .map(|name| render_named(&repository, name, &Inputs::default()).unwrap().cluster);
        assert!(Arc::ptr_eq(&named(&a, "tagged").body, &named(&d, "tagged").body), "revision {tag}");
        parsed = repository.parsed_files();
    }
}
