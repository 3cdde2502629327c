//! `storage.trees`: a local directory becomes files, links and perhaps directories.

use std::collections::HashMap;

use serde_json::json;

use super::contents::set_source;
use crate::check::Checker;
use crate::files_dir::{LocalFiles, Member};
use crate::format::Version;
use crate::node::Node;
use crate::report::Report;

const LISTS: [&str; 3] = ["files", "directories", "links"];

pub(crate) fn embed(storage: &mut Node, version: Version, files: &mut LocalFiles, report: &mut Report) {
    let trees = storage.take("trees");
    let mut nodes = Nodes::default();
    for list in LISTS {
        for node in storage.take(list).into_items() {
            nodes.push(list, node);
        }
    }
    for tree in trees.items() {
        if report.step(|report| Checker { version, report }.require(tree, "local")).is_none() {
            continue;
        }
        let base = if tree["path"].has_text() { tree["path"].text().trim_end_matches('/') } else { "" };
        for (relative, member) in files.tree(&tree["local"], report) {
            let path = match relative.as_str() {
                "" if !base.is_empty() => base.to_owned(),
                relative => format!("{base}/{relative}"),
            };
            if add(&mut nodes, tree, &path, member, version).is_none() {
                let fault = format!("holds `{}`, which is already defined", path.escape_debug());
                report.error(
                    &tree.place,
                    fault,
                    "an entry may set its attributes, but not `contents` or `target`",
                );
            }
        }
    }
    for (list, node) in nodes.all {
        storage.extend(list, [node]);
    }
}

/// `None` if the path is taken.
fn add(nodes: &mut Nodes, tree: &Node, path: &str, member: Member, version: Version) -> Option<()> {
    match member {
        Member::Directory if ["dir_mode", "user", "group"].iter().any(|key| tree[key].is_set()) => {
            nodes
                .entry("directories", path, tree)?
                .set_default("mode", tree["dir_mode"].integer().unwrap_or(0o755));
        }
        Member::Directory => {}
        Member::File { contents, executable } => {
            let file =
                nodes.entry("files", path, tree).filter(|file| !file["contents"]["source"].has_text())?;
            let mut resource = Some(file.take("contents"))
                .filter(Node::is_set)
                .unwrap_or_else(|| Node::generated(json!({}), &tree.place));
            set_source(&mut resource, &contents, &tree.place, version);
            file.insert("contents", resource);
            file.set_default(
                "mode",
                tree["file_mode"].integer().unwrap_or(if executable { 0o755 } else { 0o644 }),
            );
        }
        Member::Symlink { target } => {
            let link = nodes.entry("links", path, tree).filter(|link| !link["target"].has_text())?;
            link.insert("target", Node::leaf(target, &tree.place));
        }
    }
    Some(())
}

/// Files, directories and links, each with the name of its list.
#[derive(Default)]
struct Nodes {
    all: Vec<(&'static str, Node)>,
    by_path: HashMap<String, usize>,
}

impl Nodes {
    fn push(&mut self, list: &'static str, node: Node) {
        self.by_path.insert(node["path"].text().to_owned(), self.all.len());
        self.all.push((list, node));
    }

    /// The config's own entry for a path, or a new one with the tree's owner. `None` if another list has it.
    fn entry(&mut self, list: &'static str, path: &str, tree: &Node) -> Option<&mut Node> {
        if !self.by_path.contains_key(path) {
            let mut node = Node::generated(json!({}), &tree.place);
            node.insert("path", Node::leaf(path, &tree.at("path")));
            node.insert("user", tree["user"].clone());
            node.insert("group", tree["group"].clone());
            self.push(list, node);
        }
        let (holder, node) = &mut self.all[self.by_path[path]];
        (*holder == list).then_some(node)
    }
}
