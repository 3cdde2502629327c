//! `update` and `locksmith`, which share one file.

use serde_json::{Value, json};

use crate::check::Checker;
use crate::data_url;
use crate::node::Node;
use crate::schema::{Fields, text};

/// Each sets the variable of its name in upper case.
pub(crate) const UPDATE: Fields = &[
    text("group").nonzero(),
    text("server").nonzero(),
    text("pcr_policy_server").nonzero(),
    text("download_user").nonzero(),
    text("download_password").nonzero(),
    text("machine_alias").nonzero(),
];

pub(crate) const LOCKSMITH: Fields = &[
    text("reboot_strategy"),
    text("window_start"),
    text("window_length"),
    text("group"),
    text("etcd_endpoints"),
    text("etcd_cafile"),
    text("etcd_certfile"),
    text("etcd_keyfile"),
];

fn locksmith_variable(field: &str) -> String {
    match field {
        "reboot_strategy" => field.to_uppercase(),
        "window_start" | "window_length" => format!("LOCKSMITHD_REBOOT_{}", field.to_uppercase()),
        "etcd_endpoints" => "LOCKSMITHD_ENDPOINT".to_owned(),
        _ => format!("LOCKSMITHD_{}", field.to_uppercase()),
    }
}

/// Removes both sections, and returns the file if either sets anything.
pub(crate) fn take_file(config: &mut Node, check: &mut Checker) -> Option<Value> {
    let (update, locksmith) = (config.take("update"), config.take("locksmith"));
    let group = update["group"].text().to_lowercase();
    if update.is_set()
        && !update["server"].is_set()
        && !["stable", "beta", "alpha", "lts"].contains(&group.as_str())
    {
        check.report.warn(
            &update.at("group"),
            "is not a public update group",
            "use stable, beta or alpha, or set `server`",
        );
    }
    check_locksmith(&locksmith, check);

    let mut contents = if group.is_empty() { String::new() } else { format!("GROUP={group}") };
    for field in UPDATE.iter().filter(|field| field.name != "group" && update[field.name].is_set()) {
        contents += &format!("\n{}={}", field.name.to_uppercase(), update[field.name].text());
    }
    for field in LOCKSMITH.iter().filter(|field| locksmith[field.name].is_set()) {
        contents += &format!("\n{}={}", locksmith_variable(field.name), locksmith[field.name].value());
    }
    (!contents.is_empty()).then(|| {
        let contents = json!({"source": data_url::escaped(contents.as_bytes()), "verification": {}});
        json!({"filesystem": "root", "path": "/etc/coreos/update.conf", "mode": 0o644, "contents": contents})
    })
}

fn check_locksmith(locksmith: &Node, check: &mut Checker) {
    let strategy = &locksmith["reboot_strategy"];
    check.one_of(
        &Node::leaf(strategy.text().to_lowercase(), &strategy.place),
        &["reboot", "etcd-lock", "off"],
    );
    let (start, length) = (&locksmith["window_start"], &locksmith["window_length"]);
    if start.has_text() || length.has_text() {
        check.require(locksmith, "window_start");
        check.require(locksmith, "window_length");
    }
    if start.has_text() && !is_window_start(start.text()) {
        check.report.error(&start.place, "is not a time", "write it as in `23:00` or `Thu 04:00`");
    }
    if length.has_text() && !is_duration(length.text()) {
        check.report.error(&length.place, "is not a duration", "write it as in `1h30m`");
    }
}

fn is_window_start(text: &str) -> bool {
    let (day, time) = text.split_once(' ').unwrap_or(("sun", text));
    let is_time =
        |(hour, minute): (&str, &str)| matches!((hour.parse(), minute.parse()), (Ok(0..24u8), Ok(0..60u8)));
    ["sun", "mon", "tue", "wed", "thu", "fri", "sat"].contains(&day.to_lowercase().as_str())
        && time.trim().split_once(':').is_some_and(is_time)
}

fn is_duration(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
    text.starts_with(is_numeric)
        && !text.ends_with(is_numeric)
        && units.all(|unit| ["h", "m", "s", "ms", "us", "µs", "ns"].contains(&unit))
}
