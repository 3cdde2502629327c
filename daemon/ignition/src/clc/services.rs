//! `docker`, `etcd` and `flannel`: each enables a unit of the image and passes it flags through a drop-in.

use serde_json::{Value, json};

use crate::node::Node;
use crate::report::Report;
use crate::schema::{Fields, flag, integer, text};

/// Removes the three sections, and returns their units.
pub(crate) fn take_units(config: &mut Node, report: &mut Report) -> Vec<Value> {
    let [docker, etcd, flannel] = ["docker", "etcd", "flannel"].map(|section| config.take(section));
    let mut units = Vec::new();
    if docker.is_set() {
        let flags: Vec<&str> = docker["flags"].items().iter().map(Node::text).collect();
        units.push(unit("docker", "docker", &[format!("Environment=\"DOCKER_OPTS={}\"", flags.join(" "))]));
    }
    if etcd.is_set() {
        check_version(&etcd["version"], [2, 3]..[4, 0], report);
        units.push(unit("etcd-member", "etcd-member", &wrapper("etcd", &etcd, ETCD, report)));
    }
    if flannel.is_set() {
        check_version(&flannel["version"], [0, 5]..[1, 0], report);
        let mut lines = wrapper("flannel", &flannel, FLANNEL, report);
        lines.extend(store_network_config(&flannel, report));
        units.push(unit("flanneld", "flannel", &lines));
    }
    units
}

fn unit(service: &str, dropin: &str, lines: &[String]) -> Value {
    let dropin = json!({"name": format!("20-clct-{dropin}.conf"), "contents": format!("[Service]\n{}", lines.join("\n"))});
    json!({"name": format!("{service}.service"), "enable": true, "dropins": [dropin]})
}

fn check_version(version: &Node, supported: std::ops::Range<[u32; 2]>, report: &mut Report) {
    let parts: Vec<Option<u32>> = version.text().splitn(3, '.').map(|part| part.parse().ok()).collect();
    let is_supported =
        matches!(parts[..], [Some(major), Some(minor), _] if supported.contains(&[major, minor]));
    if version.is_set() && !is_supported {
        let ([major, minor], [next, _]) = (supported.start, supported.end);
        let remedy = format!("write three parts, from {major}.{minor}.0 and below {next}.0.0");
        report.error(&version.place, "is not a supported version", remedy);
    }
}

/// The settings that start a program through the image's wrapper script.
fn wrapper(program: &str, section: &Node, fields: Fields, report: &mut Report) -> Vec<String> {
    let variable = program.to_uppercase();
    let mut command = format!("ExecStart=/usr/lib/coreos/{program}-wrapper ${variable}_OPTS");
    for field in fields.iter().filter(|field| !matches!(field.name, "version" | "network_config")) {
        let option = &section[field.name];
        if PLATFORM_DATA.iter().any(|name| option.text().contains(name)) {
            let remedy = "write a drop-in that reads it from /run/metadata";
            report.error(
                &option.place,
                "asks for a cloud platform's metadata, which is not filled in",
                remedy,
            );
        }
        if option.is_set() {
            let name = if field.name == "interface" { "iface" } else { field.name };
            command += &format!(" \\\n  --{}={}", name.replace('_', "-"), option.value());
        }
    }
    let version = &section["version"];
    let image = version.is_set().then(|| format!("Environment=\"{variable}_IMAGE_TAG=v{}\"", version.text()));
    image.into_iter().chain(["ExecStart=".to_owned(), command]).collect()
}

fn store_network_config(flannel: &Node, report: &mut Report) -> Option<String> {
    let network = Some(&flannel["network_config"]).filter(|network| network.has_text())?;
    if !serde_json::from_str(network.text()).is_ok_and(|json: Value| json.is_object()) {
        report.error(
            &network.place,
            "is not a JSON object",
            "write flannel's network configuration as a string",
        );
    }
    if flannel["kube_subnet_mgr"].is_true() {
        report.error(&network.place, "excludes `kube_subnet_mgr`", "keep one of the two");
    }
    let mut command = "ExecStartPre=/usr/bin/etcdctl".to_owned();
    let flags = [
        ("etcd_endpoints", "endpoints"),
        ("etcd_cafile", "ca-file"),
        ("etcd_certfile", "cert-file"),
        ("etcd_keyfile", "key-file"),
    ];
    for (key, flag) in flags.into_iter().filter(|(key, _)| flannel[key].is_set()) {
        command += &format!(" --{flag}={}", flannel[key].value());
    }
    Some(format!("{command} set /coreos.com/network/config {}", network.value()))
}

const PLATFORM_DATA: [&str; 5] =
    ["{HOSTNAME}", "{PRIVATE_IPV4}", "{PUBLIC_IPV4}", "{PRIVATE_IPV6}", "{PUBLIC_IPV6}"];

/// In the order of the flags on the command line.
pub(crate) const FLANNEL: Fields = &[
    text("version"),
    text("network_config"),
    text("etcd_username"),
    text("etcd_password"),
    text("etcd_endpoints"),
    text("etcd_cafile"),
    text("etcd_certfile"),
    text("etcd_keyfile"),
    text("etcd_prefix"),
    text("ip_masq"),
    text("subnet_file"),
    text("interface"),
    text("public_ip"),
    flag("kube_subnet_mgr"),
];

/// The options of etcd 3.3, in the order of the flags on the command line.
pub(crate) const ETCD: Fields = &[
    text("version"),
    text("name"),
    text("data_dir"),
    text("wal_dir"),
    integer("snapshot_count"),
    integer("heartbeat_interval"),
    integer("election_timeout"),
    flag("enable_pprof"),
    flag("enable_v2"),
    text("listen_peer_urls"),
    text("listen_client_urls"),
    integer("max_snapshots"),
    integer("max_wals"),
    text("cors"),
    integer("quota_backend_bytes"),
    integer("max_txn_ops"),
    integer("max_request_bytes"),
    text("grpc_keepalive_min_time"),
    text("grpc_keepalive_interval"),
    text("grpc_keepalive_timeout"),
    text("initial_advertise_peer_urls"),
    text("initial_cluster"),
    text("initial_cluster_state"),
    text("initial_cluster_token"),
    text("advertise_client_urls"),
    text("discovery"),
    text("discovery_srv"),
    text("discovery_fallback"),
    text("discovery_proxy"),
    flag("strict_reconfig_check"),
    text("auto_compaction_retention"),
    text("auto_compaction_mode"),
    text("proxy"),
    integer("proxy_failure_wait"),
    integer("proxy_refresh_interval"),
    integer("proxy_dial_timeout"),
    integer("proxy_write_timeout"),
    integer("proxy_read_timeout"),
    text("ca_file"),
    text("cert_file"),
    text("key_file"),
    flag("client_cert_auth"),
    text("client_crl_file"),
    text("trusted_ca_file"),
    flag("auto_tls"),
    text("peer_ca_file"),
    text("peer_cert_file"),
    text("peer_key_file"),
    flag("peer_client_cert_auth"),
    text("peer_crl_file"),
    text("peer_trusted_ca_file"),
    flag("peer_auto_tls"),
    text("peer_cert_allowed_cn"),
    text("auth_token"),
    flag("debug"),
    text("log_package_levels"),
    flag("force_new_cluster"),
    text("metrics"),
    text("log_output"),
    text("listen_metrics_urls"),
    flag("experimental_initial_corrupt_check"),
    text("experimental_corrupt_check_time"),
    text("experimental_enable_v2v3"),
];
