//! Container Linux Config to Ignition 2.3.

mod schema;
mod services;
mod storage;
mod update;

use phasegate_manifest::Document;
use serde_json::{Value, json};

use crate::check::Checker;
use crate::files_dir::LocalFiles;
use crate::format::Format;
use crate::node::{Node, Place};
use crate::read::read;
use crate::report::Report;

pub(crate) fn transpile(document: &Document, files: &mut LocalFiles, report: &mut Report) -> Option<Value> {
    let mut config =
        read(&document.value, Place::document(&document.origin), schema::CONFIG, Format::Clc, report)?;
    report.step(|report| {
        let mut check = Checker { version: Format::Clc.version(), report };
        for path in ["config.append", "config.replace", "security.tls.certificate_authorities"] {
            for reference in config.all_mut(&format!("ignition.{path}")) {
                check.require(reference, "source");
                storage::finish_resource(reference, &mut check);
            }
        }
        config.all_mut("storage").into_iter().for_each(|section| storage::convert(section, files, &mut check));
        check.systemd_units(config["systemd"]["units"].items());
        config.all("networkd.units").into_iter().for_each(|unit| check.unit(unit, &["network", "netdev", "link"]));
        check.accounts(&config);
        config.all("passwd.users").into_iter().for_each(|user| check_create(user, check.report));

        let units = services::take_units(&mut config, check.report);
        let update_conf = update::take_file(&mut config, &mut check);
        // Ignition 2 spells out its empty sections.
        let mut json = json!({
            "ignition": {"version": check.version.to_string(), "config": {}, "security": {"tls": {}}, "timeouts": {}},
            "networkd": {},
            "passwd": {},
            "storage": {},
            "systemd": {},
        });
        units.into_iter().for_each(|unit| append(&mut json, json!({"systemd": {"units": [unit]}})));
        append(&mut json, config.to_json());
        update_conf.into_iter().for_each(|file| append(&mut json, json!({"storage": {"files": [file]}})));
        json
    })
}

/// Ignition 2's way of combining configs: lists are joined, and other values replaced. It acts on entries in
/// order, so a later file overwrites an earlier one.
pub(crate) fn append(parent: &mut Value, child: Value) {
    match (parent, child) {
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                if key == "replace" {
                    // One config's hash says nothing about another's source.
                    fields.remove(&key);
                }
                append(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (parent, child) => *parent = child,
    }
}

fn check_create(user: &Node, report: &mut Report) {
    let beside = schema::ACCOUNT.iter().map(|field| field.name).collect::<Vec<_>>();
    deprecate_create(user, &beside, report);
}

/// `create` is the older home of the fields `beside` it.
fn deprecate_create(entry: &Node, beside: &[&str], report: &mut Report) {
    if entry["create"].is_set() {
        report.warn(&entry.at("create"), "is deprecated", "set the fields beside it instead");
        for key in beside.iter().filter(|key| entry[key].is_set()) {
            report.error(&entry.at(key), "cannot be combined with `create`", "remove `create`");
        }
    }
}
