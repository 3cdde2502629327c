//! The proxy variables, in the one form that libgit2, kube and reqwest all read alike.
//!
//! Left alone they disagree: on which letter case wins, on a proxy without a scheme, on spaces and empty entries in
//! `NO_PROXY`, and on whether a domain there covers its subdomains.

use std::env;
use std::net::IpAddr;

/// Call it before any thread is started.
pub fn settle_variables() {
    let with_scheme = |url: String| if url.contains("://") { url } else { format!("http://{url}") };
    for name in ["HTTPS_PROXY", "HTTP_PROXY"] {
        write(name, read(name).map(with_scheme));
    }
    write("NO_PROXY", read("NO_PROXY").map(|list| exemptions(&list)).filter(|list| !list.is_empty()));
}

fn exemptions(list: &str) -> String {
    let mut entries = Vec::new();
    for entry in list.split([',', ' ', '\t', '\n']).filter(|entry| !entry.is_empty()) {
        match entry.trim_start_matches("*.").trim_start_matches('.') {
            "*" => return "*".to_owned(),
            address if address.contains('/') || address.parse::<IpAddr>().is_ok() => {
                entries.push(address.to_owned())
            }
            domain => entries.push(format!("{domain},.{domain}")),
        }
    }
    entries.join(",")
}

fn read(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

#[allow(unsafe_code)]
fn write(name: &str, value: Option<String>) {
    for name in [name, &name.to_lowercase()] {
        // SAFETY: the process has only this thread.
        match &value {
            Some(value) => unsafe { env::set_var(name, value) },
            None => unsafe { env::remove_var(name) },
        }
    }
}
