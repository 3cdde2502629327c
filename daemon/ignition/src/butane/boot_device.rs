//! `boot_device`: Fedora CoreOS' boot disk, mirrored or with an encrypted root.

use serde_json::{Value, json};

use crate::check::Checker;
use crate::node::Node;

/// A partition of the image that comes before `boot`: its label, size in MiB and type.
type Firmware = (&'static str, i64, &'static str);

const BIOS: Firmware = ("bios", 1, "21686148-6449-6E6F-744E-656564454649");
const ESP: Firmware = ("esp", 127, "C12A7328-F81F-11D2-BA4B-00A0C93EC93B");
const PREP: Firmware = ("prep", 4, "9E1A2D38-C612-4316-AA26-8B49521E5A8B");
const RESERVED: Firmware = ("reserved", 1, "8DA63339-0007-60C0-C436-083AC8230908");
const BOOT_MIB: i64 = 384;

/// The layouts that name their disk: how its name starts, and the root partition's number on it.
const NAMED_DISKS: [(&str, &str, u8); 2] = [("s390x-eckd", "/dev/dasd", 2), ("s390x-zfcp", "/dev/sd", 4)];

/// A config that holds only the storage asked for, if any is.
pub(crate) fn generate(boot: &Node, minor: u8, check: &mut Checker) -> Option<Node> {
    validate(boot, minor, check);
    let (luks, mirror, layout) = (&boot["luks"], &boot["mirror"]["devices"], boot["layout"].text());
    if !is_encrypted(luks) && !mirror.is_set() {
        return None;
    }
    let mut storage = Node::generated(json!({}), &boot.place);
    let mut root = "/dev/disk/by-partlabel/root".to_owned();
    if mirror.is_set() {
        add_mirror(&mut storage, mirror, layout);
        root = "/dev/md/md-root".to_owned();
    }
    if let Some((.., number)) = NAMED_DISKS.iter().find(|(name, ..)| *name == layout) {
        root = format!("{}{number}", luks["device"].text());
    }
    if is_encrypted(luks) {
        storage.extend("luks", [volume(luks, &root)]);
        root = "/dev/mapper/root".to_owned();
    }
    storage.extend("filesystems", [Node::generated(filesystem(&root, "xfs", "root"), &boot.place)]);
    let mut generated = Node::generated(json!({}), &boot.place);
    generated.insert("storage", storage);
    Some(generated)
}

fn is_encrypted(luks: &Node) -> bool {
    luks["tpm2"].is_true() || luks["tang"].is_set() || luks["cex"]["enabled"].is_true()
}

fn validate(boot: &Node, minor: u8, check: &mut Checker) {
    let (luks, mirror, layout) = (&boot["luks"], &boot["mirror"]["devices"], &boot["layout"]);
    let layouts = ["x86_64", "aarch64", "ppc64le", "s390x-eckd", "s390x-virt", "s390x-zfcp"];
    check.one_of(layout, if minor >= 6 { &layouts } else { &layouts[..3] });
    let (report, is_s390x) = (&mut *check.report, layout.text().starts_with("s390x"));
    if let Some((name, prefix, _)) = NAMED_DISKS.iter().find(|(name, ..)| *name == layout.text()) {
        let letter = luks["device"].text().strip_prefix(prefix).unwrap_or_default();
        if !matches!(letter.as_bytes(), [b'a'..=b'z']) {
            let remedy = format!("set `luks.device` to a whole disk such as {prefix}a");
            report.error(&layout.place, format!("is {name}, which needs its disk named"), remedy);
        }
    }
    if luks["cex"]["enabled"].is_true() && !is_s390x {
        report.error(&luks.at("cex"), "needs an s390x layout", "set `layout`");
    }
    if minor >= 7 && luks["device"].has_text() && !is_encrypted(luks) {
        report.error(&luks.place, "has no way to unlock the device", "set `tang`, `tpm2` or `cex`");
    }
    if mirror.items().len() == 1 {
        report.error(&mirror.place, "has only one device", "a mirror needs at least two");
    }
    if mirror.is_set() && is_s390x {
        report.error(&mirror.place, "cannot be mirrored on s390x", "remove `mirror`");
    }
    if mirror.is_set() && !layout.is_set() {
        let (fault, remedy) = ("has no `layout` beside it", "set `boot_device.layout`, as in x86_64");
        match minor {
            7.. => report.error(&boot.at("mirror"), fault, remedy),
            _ => report.warn(&boot.at("mirror"), fault, remedy),
        }
    }
}

fn add_mirror(storage: &mut Node, devices: &Node, layout: &str) {
    let firmware = match layout {
        "aarch64" => [RESERVED, ESP],
        "ppc64le" => [PREP, RESERVED],
        _ => [BIOS, ESP],
    };
    let by_label = |label: &str, disk: usize| format!("/dev/disk/by-partlabel/{label}-{disk}");
    for (disk, device) in (1..).zip(devices.items()) {
        let [first, second] = firmware
            .map(|(label, size, kind)| json!({"label": format!("{label}-{disk}"), "size_mib": size, "type_guid": kind}));
        let boot = json!({"label": format!("boot-{disk}"), "size_mib": BOOT_MIB});
        let partitions = json!([first, second, boot, {"label": format!("root-{disk}")}]);
        let table = json!({"device": device.text(), "wipe_table": true, "partitions": partitions});
        storage.extend("disks", [Node::generated(table, &device.place)]);
        if firmware.contains(&ESP) {
            let esp = filesystem(&by_label("esp", disk), "vfat", &format!("esp-{disk}"));
            storage.extend("filesystems", [Node::generated(esp, &device.place)]);
        }
    }
    let members = |label| (1..=devices.items().len()).map(|disk| by_label(label, disk)).collect::<Vec<_>>();
    let arrays = json!([
        // With the superblock at the end, the boot loader sees a plain filesystem.
        {"name": "md-boot", "level": "raid1", "devices": members("boot"), "options": ["--metadata=1.0"]},
        {"name": "md-root", "level": "raid1", "devices": members("root")},
    ]);
    storage.insert("raid", Node::generated(arrays, &devices.place));
    storage.extend(
        "filesystems",
        [Node::generated(filesystem("/dev/md/md-boot", "ext4", "boot"), &devices.place)],
    );
}

fn volume(luks: &Node, device: &str) -> Node {
    let fixed = json!({"name": "root", "label": "luks-root", "device": device, "wipe_volume": true});
    let mut volume = Node::generated(fixed, &luks.place);
    let mut clevis = luks.clone();
    clevis.take("device");
    volume.insert("discard", clevis.take("discard"));
    let cex = clevis.take("cex");
    if cex["enabled"].is_true() {
        volume.insert("cex", cex);
    }
    volume.insert("clevis", clevis);
    volume
}

fn filesystem(device: &str, format: &str, label: &str) -> Value {
    json!({"device": device, "format": format, "label": label, "wipe_filesystem": true})
}
