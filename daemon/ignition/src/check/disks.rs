//! Partitions, RAID arrays and filesystems.

use std::collections::HashSet;

use super::Checker;
use crate::format::Version;
use crate::node::Node;

const LEVELS_WITHOUT_SPARES: [&str; 4] = ["linear", "raid0", "0", "stripe"];
const LEVELS_WITH_SPARES: [&str; 11] =
    ["raid1", "1", "mirror", "raid4", "4", "raid5", "5", "raid6", "6", "raid10", "10"];

/// Each format with the bytes that its label may have.
const FORMATS: [(&str, usize); 5] = [("ext4", 16), ("btrfs", 256), ("xfs", 12), ("vfat", 11), ("swap", 15)];

impl Checker<'_> {
    pub(crate) fn disk(&mut self, disk: &Node) {
        self.required_path(disk, "device");
        let partitions = disk["partitions"].items();
        let deletes = partitions.iter().any(|partition| partition["should_exist"].value() == false);
        let (mut labels, mut numbers) = (HashSet::new(), HashSet::new());
        for partition in partitions {
            self.partition(partition);
            let (label, number) = (&partition["label"], &partition["number"]);
            // In version 3 these are keys, and found as duplicates.
            let is_v2 = self.version.is_v2();
            if is_v2 && number.integer().is_some_and(|number| !numbers.insert(number)) {
                self.report.error(&number.place, "is a duplicate partition number", "use each once");
            }
            if label.is_set() && !labels.insert(label.text()) {
                self.report.error(&label.place, "is a duplicate partition label", "use each once");
            }
            if deletes && !number.is_set() {
                let remedy = "every partition needs one when any has `should_exist: false`";
                self.report.error(&partition.at("number"), "is missing", remedy);
            }
        }
        self.overlaps(partitions);
    }

    fn partition(&mut self, partition: &Node) {
        let label = &partition["label"];
        self.at_most(label, 36);
        if label.text().contains(':') {
            self.report.error(&label.place, "has a colon, where the label would be cut off", "remove it");
        }
        if !self.version.is_v2() && !label.is_set() && !partition["number"].is_set() {
            self.report.error(&partition.place, "has neither a `number` nor a `label`", "give it one");
        }
        for guid in [&partition["guid"], &partition["type_guid"]] {
            if guid.has_text() && !is_guid(guid.text()) {
                self.report.error(
                    &guid.place,
                    "is not a GUID",
                    "write hexadecimal digits in groups of 8-4-4-4-12",
                );
            }
        }
        if partition["should_exist"].value() == false {
            let described =
                ["label", "start_mib", "size_mib", "guid", "type_guid"].map(|key| &partition[key]);
            for field in described.into_iter().filter(|field| field.is_set()) {
                self.report.error(&field.place, "describes a partition that should not exist", "remove it");
            }
        }
    }

    /// Only partitions with a fixed start and a stated size can be judged.
    fn overlaps(&mut self, partitions: &[Node]) {
        let extent = |partition| {
            let partition: &Node = partition;
            let start = partition["start_mib"].integer().filter(|start| *start != 0)?;
            Some((start, start.saturating_add(partition["size_mib"].integer()?.max(1)), partition))
        };
        let mut extents: Vec<_> = partitions.iter().filter_map(extent).collect();
        extents.sort_by_key(|(start, ..)| *start);
        for ((_, end, earlier), (start, _, later)) in extents.iter().zip(extents.iter().skip(1)) {
            if start < end {
                self.report.error(
                    &later.place,
                    format!("overlaps `{}`", earlier.place.path),
                    "move or shrink one",
                );
            }
        }
    }

    pub(crate) fn raid(&mut self, array: &Node) {
        ["name", "level", "devices"].into_iter().for_each(|key| self.require(array, key));
        self.one_of(&array["level"], &[&LEVELS_WITHOUT_SPARES[..], &LEVELS_WITH_SPARES].concat());
        for device in array["devices"].items() {
            self.not_empty(device);
            self.path(device);
        }
        let has_spares = array["spares"].integer().is_some_and(|spares| spares != 0);
        if has_spares && LEVELS_WITHOUT_SPARES.contains(&array["level"].text()) {
            self.report.error(&array.at("spares"), "needs a level with redundancy", "remove it");
        }
    }

    pub(crate) fn filesystem(&mut self, filesystem: &Node) {
        self.required_path(filesystem, "device");
        self.path(&filesystem["path"]);
        let format = &filesystem["format"];
        let mut formats = FORMATS.map(|(name, _)| name).to_vec();
        formats.extend((self.version >= Version(3, 3)).then_some("none"));
        self.one_of(format, &formats);
        if let Some((_, bytes)) = FORMATS.iter().find(|(name, _)| *name == format.text()) {
            self.at_most(&filesystem["label"], *bytes);
        }
        let needs_format = self.version.is_v2()
            || filesystem["wipe_filesystem"].is_true()
            || ["path", "label", "uuid"].iter().any(|key| filesystem[key].has_text())
            || ["options", "mount_options"].iter().any(|key| filesystem[key].is_set());
        if needs_format {
            self.require(filesystem, "format");
        }
    }
}

fn is_guid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
