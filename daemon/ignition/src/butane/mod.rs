//! Butane is Ignition 3 in YAML, plus shorthand. Each module here expands one kind of it.

mod boot_device;
mod contents;
mod fcos;
mod modes;
mod mount_units;
mod trees;

use phasegate_manifest::Document;

use crate::files_dir::LocalFiles;
use crate::format::Format;
use crate::node::{Node, Place};
use crate::read::read;
use crate::report::Report;
use crate::v3::{self, Config};

pub(crate) fn transpile(
    document: &Document,
    format: Format,
    files: &mut LocalFiles,
    report: &mut Report,
) -> Option<Config> {
    let mut config =
        read(&document.value, Place::document(&document.origin), v3::schema::CONFIG, format, report)?;
    if !matches!(format, Format::Ignition(_)) {
        config = report.step(|report| expand(config, format, files, report))?;
    }
    Config::validated(config, format.version(), report)
}

fn expand(mut config: Node, format: Format, files: &mut LocalFiles, report: &mut Report) -> Node {
    config.take("variant");
    config.take("version");
    modes::warn_of_decimal(&config, report);
    contents::embed(&mut config, format.version(), files, report);
    for storage in config.all_mut("storage") {
        trees::embed(storage, format.version(), files, report);
    }
    // What is generated is the parent, so that the config can override any part of it.
    let units = mount_units::generate(&mut config, format, report);
    let config = v3::merge(units, config);
    if let Format::Fcos(minor) = format {
        return fcos::expand(config, minor, report);
    }
    for clevis in config.all("storage.luks.clevis") {
        report.error(&clevis.place, "is not supported by the variant flatcar", "use `key_file`");
    }
    config
}
