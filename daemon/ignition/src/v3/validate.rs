//! What Ignition 3 requires of a config as a whole.

use std::collections::{HashMap, HashSet};

use super::schema::{CONFIG, RESOURCES};
use crate::check::Checker;
use crate::format::Version;
use crate::node::{Node, Place};
use crate::report::Report;
use crate::schema::{Fields, Kind};

const NODES: [&str; 3] = ["storage.files", "storage.directories", "storage.links"];

pub(crate) fn validate(config: &Node, version: Version, report: &mut Report) {
    duplicates(config, CONFIG, report);
    below_links(config, report);
    unit_paths(config, report);
    whole_disk_filesystems(config, report);

    let mut check = Checker { version, report };
    RESOURCES.iter().flat_map(|path| config.all(path)).for_each(|resource| check.resource(resource));
    for path in ["ignition.config.merge", "ignition.security.tls.certificate_authorities"] {
        config.all(path).into_iter().for_each(|resource| check.require(resource, "source"));
    }
    check.proxy(&config["ignition"]["proxy"]);
    config.all("storage.disks").into_iter().for_each(|disk| check.disk(disk));
    config.all("storage.raid").into_iter().for_each(|array| check.raid(array));
    config.all("storage.luks").into_iter().for_each(|volume| check.luks(volume));
    config.all("storage.filesystems").into_iter().for_each(|filesystem| check.filesystem(filesystem));
    NODES.iter().flat_map(|path| config.all(path)).for_each(|node| check.node(node));
    config.all("storage.links").into_iter().for_each(|link| check.require(link, "target"));
    check.systemd_units(config["systemd"]["units"].items());
    check.accounts(config);

    for file in config.all("storage.files") {
        if file["overwrite"].is_true() && !file["contents"]["source"].is_set() {
            report.error(
                &file.at("overwrite"),
                "is true, but the file has no contents",
                "give it `contents`",
            );
        }
    }
    hard_links(config, report);
}

fn duplicates(map: &Node, fields: Fields, report: &mut Report) {
    let mut seen: HashMap<(&str, String), &Place> = HashMap::new();
    for field in fields {
        for item in map.all(field.name) {
            let key = field.list.and_then(|key| key.of(item));
            if let Some(first) = key.and_then(|key| seen.insert((field.space, key), &item.place)) {
                report.error(
                    &item.place,
                    format!("is a duplicate of `{}`", first.path),
                    "keep one of the two",
                );
            }
            if let Kind::Map(fields) = field.kind {
                duplicates(item, fields, report);
            }
        }
    }
}

fn paths<'a>(config: &'a Node, list: &str) -> HashSet<&'a str> {
    config.all(list).into_iter().map(|node| node["path"].text()).filter(|path| !path.is_empty()).collect()
}

fn below_links(config: &Node, report: &mut Report) {
    let links = paths(config, "storage.links");
    for node in NODES.iter().flat_map(|path| config.all(path)) {
        let path = node["path"].text();
        if path.match_indices('/').any(|(end, _)| links.contains(&path[..end])) {
            let fault = "passes through a link that the config creates";
            report.error(&node.at("path"), fault, "use the path that the link leads to");
        }
    }
}

fn hard_links(config: &Node, report: &mut Report) {
    let directories = paths(config, "storage.directories");
    for link in config.all("storage.links").into_iter().filter(|link| link["hard"].is_true()) {
        if directories.contains(link["target"].text().trim_end_matches('/')) {
            report.error(&link.at("target"), "is a directory, which a hard link cannot be", "drop `hard`");
        }
        for owner in ["user", "group"].into_iter().filter(|owner| link[owner].is_set()) {
            report.warn(&link.at(owner), "has no effect on a hard link", "set it on the target");
        }
    }
}

fn unit_paths(config: &Node, report: &mut Report) {
    let mut written = HashSet::new();
    for unit in config.all("systemd.units") {
        let path = format!("/etc/systemd/system/{}", unit["name"].text());
        let dropins = unit["dropins"].items().iter().filter(|dropin| dropin["contents"].has_text());
        written.extend(dropins.map(|dropin| format!("{path}.d/{}", dropin["name"].text())));
        written.extend(unit["contents"].has_text().then_some(path));
    }
    for node in NODES.iter().flat_map(|path| config.all(path)) {
        if written.contains(node["path"].text()) {
            let fault = "conflicts with a unit or drop-in under `systemd.units`";
            report.error(&node.at("path"), fault, "keep one of the two");
        }
    }
}

fn whole_disk_filesystems(config: &Node, report: &mut Report) {
    let disks: HashMap<&str, &Node> =
        config.all("storage.disks").into_iter().map(|disk| (disk["device"].text(), disk)).collect();
    for filesystem in config.all("storage.filesystems") {
        let Some(disk) = disks.get(filesystem["device"].text()) else { continue };
        let device = filesystem.at("device");
        if !disk["partitions"].items().is_empty() {
            report.warn(&device, "is a disk whose partitions this filesystem overwrites", "name a partition");
        } else if disk["wipe_table"].is_true() && !filesystem["wipe_filesystem"].is_true() {
            let fault = "is a disk with `wipe_table`, which destroys the filesystem on it";
            report.warn(&device, fault, "set `wipe_filesystem` too, or drop `wipe_table`");
        }
    }
}
