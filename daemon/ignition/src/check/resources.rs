//! URLs, and how their contents are fetched and verified.

use url::Url;

use super::Checker;
use crate::data_url;
use crate::format::Version;
use crate::node::Node;

const HTTP: [&str; 2] = ["http", "https"];

impl Checker<'_> {
    pub(crate) fn resource(&mut self, resource: &Node) {
        let (source, hash) = (&resource["source"], &resource["verification"]["hash"]);
        let scheme = self.source(source);
        self.one_of(&resource["compression"], &["gzip"]);
        if hash.is_set() {
            self.hash(hash);
            if !source.is_set() {
                self.report.error(&hash.place, "has no source to verify", "add `source`");
            }
        }
        let headers = &resource["http_headers"];
        for header in headers.items() {
            self.require(header, "name");
            self.not_empty(&header["value"]);
        }
        if !headers.is_hollow() && !scheme.is_some_and(|scheme| HTTP.contains(&scheme)) {
            self.report.error(&headers.place, "needs an http or https `source`", "remove the headers");
        }
    }

    pub(crate) fn proxy(&mut self, proxy: &Node) {
        self.not_empty(&proxy["http_proxy"]);
        self.not_empty(&proxy["https_proxy"]);
        self.http_url(&proxy["http_proxy"]);
        if self.http_url(&proxy["https_proxy"]) == Some("http") {
            let fault = "sends https requests through a plaintext proxy";
            self.report.warn(&proxy.at("https_proxy"), fault, "use an https URL");
        }
    }

    pub(super) fn http_url(&mut self, url: &Node) -> Option<&'static str> {
        self.url(url, &HTTP).map(|(scheme, _)| scheme)
    }

    fn source(&mut self, source: &Node) -> Option<&'static str> {
        if source.text().starts_with("data:") {
            if data_url::decode(source.text()).is_none() {
                self.report.error(&source.place, "is not a valid data URL", "escape it, or use `inline`");
            }
            return Some("data");
        }
        let mut schemes = vec!["http", "https", "tftp", "s3", "data"];
        schemes.extend((self.version >= Version(3, 2)).then_some("gs"));
        schemes.extend((self.version >= Version(3, 4)).then_some("arn"));
        let (scheme, url) = self.url(source, &schemes)?;
        if scheme == "arn" && !is_s3_object(url.path()) {
            self.report.error(&source.place, "is not the ARN of an S3 object", "name a bucket and a key");
        }
        if matches!(scheme, "s3" | "arn")
            && url.query_pairs().any(|(key, id)| key == "versionId" && id.is_empty())
        {
            self.report.error(&source.place, "has an empty `versionId`", "fill it in or remove it");
        }
        Some(scheme)
    }

    /// `None` if it is absent or wrong.
    fn url(&mut self, url: &Node, schemes: &[&'static str]) -> Option<(&'static str, Url)> {
        if !url.has_text() {
            return None;
        }
        // The parser would drop these characters, and Ignition does not.
        let is_clean = !url.text().contains(char::is_control) && !url.text().starts_with(' ');
        let parsed =
            Url::parse(url.text()).ok().filter(|url| is_clean && data_url::has_whole_escapes(url.path()));
        let scheme =
            parsed.as_ref().and_then(|url| schemes.iter().copied().find(|scheme| *scheme == url.scheme()));
        if scheme.is_none() {
            let fault = if parsed.is_some() { "has an unsupported URL scheme" } else { "is not a valid URL" };
            self.report.error(&url.place, fault, format!("use one of the schemes {}", schemes.join(", ")));
        }
        scheme.zip(parsed)
    }

    fn hash(&mut self, hash: &Node) {
        let has_sha256 = self.version >= Version(3, 1);
        let (sum, digits) = match hash.text().split_once('-') {
            Some(("sha512", sum)) => (sum, 128),
            Some(("sha256", sum)) if has_sha256 => (sum, 64),
            _ => {
                let functions = if has_sha256 { "sha512 or sha256" } else { "sha512" };
                return self.report.error(
                    &hash.place,
                    "names no known hash function",
                    format!("use {functions}"),
                );
            }
        };
        if sum.len() != digits || !sum.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            self.report.error(
                &hash.place,
                "has a malformed sum",
                format!("write {digits} hexadecimal digits"),
            );
        }
    }
}

/// `partition:s3:region:account:resource`, where the resource is `bucket/key` or `accesspoint/name/key`.
fn is_s3_object(arn: &str) -> bool {
    match arn.splitn(5, ':').collect::<Vec<_>>()[..] {
        [_, "s3", _, _, resource] => resource.strip_prefix("accesspoint/").unwrap_or(resource).contains('/'),
        _ => false,
    }
}
