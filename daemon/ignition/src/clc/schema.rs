//! The fields of a Container Linux Config. Ignition 2 has no keys: every list may repeat itself.

use super::services::{ETCD, FLANNEL};
use super::update::{LOCKSMITH, UPDATE};
use crate::schema::{Field, Fields, flag, integer, map, text};

pub(crate) const CONFIG: Fields = &[
    map("ignition", IGNITION),
    map("storage", STORAGE),
    map("systemd", &[map("units", UNIT).list()]),
    map("networkd", &[map("units", &[text("name"), CONTENTS, DROPINS]).list()]),
    map("passwd", &[map("users", USER).list(), map("groups", GROUP).list()]),
    map("docker", &[text("flags").list()]).even_if_empty(),
    map("etcd", ETCD).even_if_empty(),
    map("flannel", FLANNEL).even_if_empty(),
    map("update", UPDATE),
    map("locksmith", LOCKSMITH),
];

const IGNITION: Fields = &[
    map("config", &[map("append", REFERENCE).list(), map("replace", REFERENCE)]),
    map("timeouts", &[integer("http_response_headers"), integer("http_total")]),
    map("security", &[map("tls", &[map("certificate_authorities", REFERENCE).list()])]),
];

const VERIFICATION: Field = map("verification", &[map("hash", &[text("function"), text("sum")])]);
const REFERENCE: Fields = &[text("source"), VERIFICATION];

const STORAGE: Fields = &[
    map("disks", &[text("device"), flag("wipe_table").nonzero(), map("partitions", PARTITION).list()]).list(),
    map("raid", RAID).list(),
    map("filesystems", &[text("name").nonzero(), map("mount", MOUNT), text("path")]).list(),
    map("files", FILE).list(),
    map("directories", &[FILESYSTEM, text("path"), flag("overwrite"), OWNER, OWNING_GROUP, integer("mode")])
        .list(),
    map("links", LINK).list(),
];

const PARTITION: Fields = &[
    text("label"),
    integer("number").nonzero(),
    text("size").nonzero(),
    text("start").nonzero(),
    text("type_guid").nonzero(),
    text("guid").nonzero(),
];

const RAID: Fields = &[
    text("name"),
    text("level"),
    text("devices").list(),
    integer("spares").nonzero(),
    text("options").list(),
];

const MOUNT: Fields = &[
    text("device"),
    text("format"),
    flag("wipe_filesystem").nonzero(),
    text("label"),
    text("uuid"),
    text("options").list(),
    map("create", &[flag("force").nonzero(), text("options").list()]).even_if_empty(),
];

const FILESYSTEM: Field = text("filesystem").nonzero();
const ID_OR_NAME: Fields = &[integer("id"), text("name").nonzero()];
const OWNER: Field = map("user", ID_OR_NAME);
const OWNING_GROUP: Field = map("group", ID_OR_NAME);
const REMOTE: Fields = &[text("url").nonzero(), text("compression").nonzero(), VERIFICATION];

const FILE: Fields = &[
    FILESYSTEM,
    text("path"),
    flag("overwrite"),
    OWNER,
    OWNING_GROUP,
    integer("mode"),
    flag("append").nonzero(),
    map("contents", &[text("inline").nonzero(), text("local").nonzero(), map("remote", REMOTE)]),
];

const LINK: Fields = &[
    FILESYSTEM,
    text("path"),
    flag("overwrite"),
    OWNER,
    OWNING_GROUP,
    text("target"),
    flag("hard").nonzero(),
];

const CONTENTS: Field = text("contents").nonzero();
const DROPINS: Field = map("dropins", &[text("name"), CONTENTS]).list();
const UNIT: Fields =
    &[text("name"), flag("enable").nonzero(), flag("enabled"), flag("mask").nonzero(), CONTENTS, DROPINS];

const USER: Fields = &{
    let mut fields = [map("create", ACCOUNT).even_if_empty(); ACCOUNT.len() + 4];
    let (own, shared) = fields.split_at_mut(4);
    [own[1], own[2], own[3]] = [text("name"), text("password_hash"), text("ssh_authorized_keys").list()];
    shared.copy_from_slice(ACCOUNT);
    fields
};

/// What a user can have either directly or under the older `create`.
pub(crate) const ACCOUNT: Fields = &[
    integer("uid"),
    text("gecos").nonzero(),
    text("home_dir").nonzero(),
    flag("no_create_home").nonzero(),
    text("primary_group").nonzero(),
    text("groups").list(),
    flag("no_user_group").nonzero(),
    flag("system").nonzero(),
    flag("no_log_init").nonzero(),
    text("shell").nonzero(),
];

const GROUP: Fields =
    &[text("name"), integer("gid"), text("password_hash").nonzero(), flag("system").nonzero()];
