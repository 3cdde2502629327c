//! The fields of Ignition 3.0 to 3.6, and the shorthand that Butane adds to them.

use crate::schema::{Field, Fields, Key, flag, integer, map, text};

pub(crate) const CONFIG: Fields = &[
    text("variant").butane(),
    text("version").butane(),
    map("ignition", IGNITION),
    map("storage", STORAGE),
    map("systemd", &[map("units", UNIT).list_by("name")]),
    map("passwd", &[map("users", USER).list_by("name"), map("groups", GROUP).list_by("name")]),
    map("kernel_arguments", KERNEL_ARGUMENTS).since(3),
    map("boot_device", BOOT_DEVICE).fcos(3),
    map("grub", &[map("users", &[text("name"), text("password_hash")]).list()]).fcos(5),
];

/// The fields that hold another config.
pub(crate) const CONFIG_REFERENCES: [&str; 2] = ["ignition.config.merge", "ignition.config.replace"];

/// Every field that holds contents or says where to fetch them.
pub(crate) const RESOURCES: [&str; 6] = [
    CONFIG_REFERENCES[0],
    CONFIG_REFERENCES[1],
    "ignition.security.tls.certificate_authorities",
    "storage.files.contents",
    "storage.files.append",
    "storage.luks.key_file",
];

const IGNITION: Fields = &[
    text("version").ignition(),
    map("config", &[map("merge", REFERENCE).list_by("source"), map("replace", REFERENCE)]),
    map("timeouts", &[integer("http_response_headers"), integer("http_total")]),
    map("security", &[map("tls", &[map("certificate_authorities", REFERENCE).list_by("source")])]),
    map("proxy", &[text("http_proxy"), text("https_proxy"), text("no_proxy").set()]).since(1),
];

const REFERENCE: Fields = &resource(1);
const CONTENTS: Fields = &resource(0);

/// In 3.0 only a file's contents could be inline or compressed.
const fn resource(inline_since: u8) -> [Field; 6] {
    const HEADER: Fields = &[text("name"), text("value")];
    const VERIFICATION: Fields = &[text("hash")];
    [
        text("source"),
        text("inline").butane().since(inline_since),
        text("local").butane().since(1),
        text("compression").since(inline_since),
        map("http_headers", HEADER).list_by("name").since(1),
        map("verification", VERIFICATION),
    ]
}

const STORAGE: Fields = &[
    map("disks", DISK).list_by("device"),
    map("raid", RAID).list_by("name"),
    map("luks", LUKS).list_by("name").since(2),
    map("filesystems", FILESYSTEM).list_by("device"),
    map("directories", DIRECTORY).list_by("path").sharing("paths"),
    map("files", FILE).list_by("path").sharing("paths"),
    map("links", LINK).list_by("path").sharing("paths"),
    map("trees", TREE).list().butane().since(1),
];

const DISK: Fields =
    &[text("device"), flag("wipe_table"), map("partitions", PARTITION).list_with(Key::NumberOrLabel)];

const PARTITION: Fields = &[
    text("label"),
    integer("number").nonzero(),
    integer("size_mib"),
    integer("start_mib"),
    text("type_guid"),
    text("guid"),
    flag("wipe_partition_entry"),
    flag("should_exist"),
    flag("resize").since(2),
];

const RAID: Fields =
    &[text("name"), text("level"), text("devices").set(), integer("spares"), text("options").list()];

const LUKS: Fields = &[
    text("name"),
    text("device"),
    map("key_file", CONTENTS),
    text("label"),
    text("uuid"),
    text("options").list(),
    flag("wipe_volume"),
    map("clevis", CLEVIS),
    flag("discard").since(4),
    text("open_options").set().since(4),
    CEX,
];

const CLEVIS: Fields = &[
    TANG,
    flag("tpm2"),
    integer("threshold"),
    map("custom", &[text("pin"), text("config"), flag("needs_network")]),
];

const TANG: Field =
    map("tang", &[text("url"), text("thumbprint"), text("advertisement").since(4)]).list_by("url");
const CEX: Field = map("cex", &[flag("enabled")]).since(5);

const FILESYSTEM: Fields = &[
    text("device"),
    text("format"),
    text("path"),
    flag("wipe_filesystem"),
    text("label"),
    text("uuid"),
    text("options").list(),
    text("mount_options").list().since(1),
    flag("with_mount_unit").butane().since(1),
];

const OWNER: Fields = &[integer("id"), text("name")];

const FILE: Fields = &[
    text("path"),
    flag("overwrite"),
    map("user", OWNER),
    map("group", OWNER),
    integer("mode"),
    map("contents", CONTENTS),
    map("append", CONTENTS).list(),
];

const DIRECTORY: Fields =
    &[text("path"), flag("overwrite"), map("user", OWNER), map("group", OWNER), integer("mode")];

const LINK: Fields =
    &[text("path"), flag("overwrite"), map("user", OWNER), map("group", OWNER), text("target"), flag("hard")];

const TREE: Fields = &[
    text("local"),
    text("path"),
    integer("file_mode").since(6),
    integer("dir_mode").since(6),
    map("user", OWNER).since(6),
    map("group", OWNER).since(6),
];

const CONTENTS_LOCAL: Field = text("contents_local").butane().since(4);

const UNIT: Fields = &[
    text("name"),
    flag("enabled"),
    flag("mask"),
    text("contents"),
    CONTENTS_LOCAL,
    map("dropins", &[text("name"), text("contents"), CONTENTS_LOCAL]).list_by("name"),
];

const USER: Fields = &[
    text("name"),
    text("password_hash"),
    text("ssh_authorized_keys").set(),
    text("ssh_authorized_keys_local").list().butane().since(4),
    integer("uid"),
    text("gecos"),
    text("home_dir"),
    flag("no_create_home"),
    text("primary_group"),
    text("groups").set(),
    flag("no_user_group"),
    flag("no_log_init"),
    text("shell"),
    flag("system"),
    flag("should_exist").since(2),
];

const GROUP: Fields =
    &[text("name"), integer("gid"), text("password_hash"), flag("system"), flag("should_exist").since(2)];

const KERNEL_ARGUMENTS: Fields =
    &[text("should_exist").set().sharing("arguments"), text("should_not_exist").set().sharing("arguments")];

const BOOT_DEVICE: Fields =
    &[text("layout"), map("luks", BOOT_LUKS), map("mirror", &[text("devices").list()])];

const BOOT_LUKS: Fields =
    &[TANG, flag("tpm2"), integer("threshold"), flag("discard").since(4), text("device").since(5), CEX];
