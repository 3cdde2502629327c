//! The `storage` section: sizes with units, defaults, and three ways to give a file's contents.

use std::collections::HashSet;

use serde_json::json;

use super::deprecate_create;
use crate::check::Checker;
use crate::data_url;
use crate::files_dir::LocalFiles;
use crate::node::Node;
use crate::read::inline_bytes;

const PARTITION_TYPES: [(&str, &str); 4] = [
    ("linux_filesystem_data", "0fc63daf-8483-4772-8e79-3d69d8477de4"),
    ("swap_partition", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"),
    ("raid_partition", "a19d880f-05fc-4d3b-a006-743f0f84911e"),
    ("raid_containing_root", "be9067b9-ea49-4f15-b4f6-f36f8c9e1818"),
];

pub(crate) fn convert(storage: &mut Node, files: &mut LocalFiles, check: &mut Checker) {
    storage.all_mut("disks.partitions").into_iter().for_each(|partition| convert_partition(partition, check));
    storage.all("disks").into_iter().for_each(|disk| check.disk(disk));
    storage.all("raid").into_iter().for_each(|array| check.raid(array));
    storage.all("filesystems").into_iter().for_each(|filesystem| check_filesystem(filesystem, check));
    storage.all("links").into_iter().for_each(|link| check.require(link, "target"));
    storage.all_mut("files").into_iter().for_each(|file| convert_file(file, files, check));

    let mut defined: HashSet<String> =
        storage.all("filesystems.name").into_iter().map(|name| name.text().to_owned()).collect();
    defined.insert("root".to_owned());
    for (list, default_mode) in [("files", Some(0o644)), ("directories", Some(0o755)), ("links", None)] {
        for node in storage.all_mut(list) {
            check.node(node);
            node.set_default("filesystem", "root");
            if !defined.contains(node["filesystem"].text()) {
                let remedy = "add it to `storage.filesystems`, unless an appended config does";
                check.report.warn(&node.at("filesystem"), "is not defined in this config", remedy);
            }
            if let Some(mode) = default_mode.filter(|_| !node["mode"].is_set()) {
                if !node["append"].is_true() {
                    check.report.warn(
                        &node.place,
                        format!("has no mode, so it defaults to 0{mode:o}"),
                        "set `mode`",
                    );
                }
                node.set_default("mode", mode);
            }
        }
    }
}

fn convert_partition(partition: &mut Node, check: &mut Checker) {
    for (key, converted) in [("size", "size_mib"), ("start", "start_mib")] {
        let size = partition.take(key);
        match mebibytes(size.text()) {
            Some(mebibytes) => partition.insert(converted, Node::leaf(mebibytes, &size.place)),
            None if size.is_set() => check.report.error(
                &size.place,
                "is not a whole number of MiB",
                "write it as in 512MiB or 8GiB",
            ),
            None => {}
        }
    }
    if let Some((_, guid)) = PARTITION_TYPES.iter().find(|(name, _)| *name == partition["type_guid"].text()) {
        partition.insert("type_guid", Node::leaf(*guid, &partition.at("type_guid")));
    }
}

/// `GB` means `GiB` here.
fn mebibytes(size: &str) -> Option<i64> {
    let (number, unit) = size.split_at(size.find(char::is_alphabetic).unwrap_or(size.len()));
    let power = match unit {
        "" if number == "0" => 0,
        "B" => -2,
        "KiB" | "KB" => -1,
        "MiB" | "MB" => 0,
        "GiB" | "GB" => 1,
        "TiB" | "TB" => 2,
        "PiB" | "PB" => 3,
        _ => return None,
    };
    let mebibytes = number.parse::<f64>().ok()? * 1024f64.powi(power);
    (mebibytes.fract() == 0.0 && (0.0..1e15).contains(&mebibytes)).then_some(mebibytes as i64)
}

fn check_filesystem(filesystem: &Node, check: &mut Checker) {
    let mount = &filesystem["mount"];
    if mount.is_set() == filesystem["path"].is_set() {
        check.report.error(&filesystem.place, "needs exactly one of `mount` and `path`", "set one");
    }
    check.path(&filesystem["path"]);
    if mount.is_set() {
        check.filesystem(mount);
        deprecate_create(mount, &["wipe_filesystem", "options"], check.report);
    }
}

fn convert_file(file: &mut Node, files: &mut LocalFiles, check: &mut Checker) {
    if file["append"].is_true() && file["overwrite"].is_true() {
        check.report.error(&file.at("append"), "excludes `overwrite`", "keep one of the two");
    }
    let written = file.take("contents");
    let (inline, local, remote) = (&written["inline"], &written["local"], &written["remote"]);
    let embed = |contents: &[u8]| Node::leaf(data_url::escaped(contents), &file.place);
    let source = match (inline.is_set(), local.is_set(), remote["url"].is_set()) {
        (_, false, false) => embed(&inline_bytes(inline)),
        (false, true, false) => embed(&files.read(local, check.report).unwrap_or_default()),
        (false, false, true) => remote["url"].clone(),
        _ => {
            return check.report.error(
                &written.place,
                "has more than one of `inline`, `local` and `remote.url`",
                "keep one",
            );
        }
    };
    let mut contents = Node::generated(json!({}), &file.place);
    contents.insert("source", source);
    contents.insert("compression", remote["compression"].clone());
    contents.insert("verification", remote["verification"].clone());
    finish_resource(&mut contents, check);
    file.insert("contents", contents);
}

/// Joins the hash's function and sum, and checks the whole.
pub(crate) fn finish_resource(resource: &mut Node, check: &mut Checker) {
    let hash = resource.take("verification").take("hash");
    if hash.is_set() {
        let joined = format!("{}-{}", hash["function"].text(), hash["sum"].text());
        resource.insert("verification", Node::generated(json!({"hash": joined}), &hash.place));
    }
    resource.set_default("verification", json!({}));
    check.resource(resource);
}
