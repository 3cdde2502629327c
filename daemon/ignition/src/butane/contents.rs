//! `inline`, `local`, `contents_local` and `ssh_authorized_keys_local`.

use serde_json::Value;

use crate::data_url;
use crate::files_dir::LocalFiles;
use crate::format::{Format, Version};
use crate::node::{Node, Place};
use crate::read::{inline_bytes, read};
use crate::report::Report;
use crate::v3::schema::{CONFIG, CONFIG_REFERENCES, RESOURCES};
use crate::v3::validate;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

pub(crate) fn embed(config: &mut Node, version: Version, files: &mut LocalFiles, report: &mut Report) {
    for path in RESOURCES {
        for resource in config.all_mut(path) {
            let Some((contents, place)) = take_contents(resource, files, report) else { continue };
            if CONFIG_REFERENCES.contains(&path) && !resource["compression"].has_text() {
                check_embedded_config(&contents, &place, version, report);
            }
            if resource["compression"].text() == "gzip" && !contents.starts_with(GZIP_MAGIC) {
                let fault = "says that the contents are gzipped already, and they are not";
                report.warn(&resource.at("compression"), fault, "remove it, or the node will fail to boot");
            }
            set_source(resource, &contents, &place, version);
        }
    }
    for path in ["systemd.units", "systemd.units.dropins"] {
        config.all_mut(path).into_iter().for_each(|unit| embed_unit(unit, files, report));
    }
    config.all_mut("passwd.users").into_iter().for_each(|user| embed_keys(user, files, report));
}

pub(crate) fn set_source(resource: &mut Node, contents: &[u8], place: &Place, version: Version) {
    if version == Version(3, 0) {
        return resource.insert("source", Node::leaf(data_url::escaped(contents), place));
    }
    // A stated compression describes the contents as they are.
    let may_compress = !resource["compression"].has_text();
    let (url, is_gzipped) = data_url::shortest(contents, may_compress);
    resource.insert("source", Node::leaf(url, place));
    if may_compress {
        // Stated even when empty, or a merge would inherit the parent's.
        resource.insert("compression", Node::leaf(if is_gzipped { "gzip" } else { "" }, place));
    }
}

fn take_contents(
    resource: &mut Node,
    files: &mut LocalFiles,
    report: &mut Report,
) -> Option<(Vec<u8>, Place)> {
    let (inline, local) = (resource.take("inline"), resource.take("local"));
    match (resource["source"].is_set(), inline.is_set(), local.is_set()) {
        (_, false, false) => None,
        (false, true, false) => Some((inline_bytes(&inline), inline.place)),
        (false, false, true) => Some((files.read(&local, report)?, local.place)),
        _ => {
            report.error(&resource.place, "has more than one of `source`, `inline` and `local`", "keep one");
            None
        }
    }
}

fn check_embedded_config(contents: &[u8], place: &Place, version: Version, report: &mut Report) {
    let json: Value = serde_json::from_slice(contents).unwrap_or_default();
    let Some(stated) = json["ignition"]["version"].as_str() else {
        return report.error(place, "is not Ignition JSON with an `ignition.version`", "transpile it first");
    };
    if stated != version.to_string() {
        let fault = format!("is embedded without validation, because its version is not {version}");
        return report.warn(place, fault, "give it that version to have it checked");
    }
    if let Some(config) = read(&json, place.clone(), CONFIG, Format::Ignition(version.1), report) {
        validate(&config, version, report);
    }
}

fn embed_unit(unit: &mut Node, files: &mut LocalFiles, report: &mut Report) {
    let local = unit.take("contents_local");
    if local.is_set() && unit["contents"].is_set() {
        report.error(&local.place, "excludes `contents`", "keep one of the two");
    } else if local.has_text() {
        unit.insert("contents", Node::leaf(files.read_text(&local, report), &local.place));
    }
}

fn embed_keys(user: &mut Node, files: &mut LocalFiles, report: &mut Report) {
    for local in user.take("ssh_authorized_keys_local").items() {
        let text = files.read_text(local, report).unwrap_or_default();
        let keys = text.lines().filter(|line| !line.is_empty());
        user.extend("ssh_authorized_keys", keys.map(|key| Node::leaf(key, &local.place)));
    }
}
