//! Encrypted volumes, and the ways to unlock them.

use serde_json::Value;

use super::Checker;
use crate::format::Version;
use crate::node::Node;

impl Checker<'_> {
    pub(crate) fn luks(&mut self, volume: &Node) {
        self.require(volume, "name");
        if volume["name"].text().contains('/') {
            self.report.error(&volume.at("name"), "has a slash", "remove it");
        }
        self.required_path(volume, "device");
        self.at_most(&volume["label"], 47);

        let (clevis, custom) = (&volume["clevis"], &volume["clevis"]["custom"]);
        clevis["tang"].items().iter().for_each(|server| self.tang(server));
        let has_pins = clevis["tpm2"].is_true()
            || !clevis["tang"].items().is_empty()
            || clevis["threshold"].integer().is_some_and(|threshold| threshold != 0);
        let is_custom =
            custom["pin"].has_text() || custom["config"].has_text() || custom["needs_network"].is_true();
        if is_custom {
            self.require(custom, "pin");
            self.require(custom, "config");
            if self.version < Version(3, 6) {
                self.one_of(&custom["pin"], &["tpm2", "tang", "sss"]);
            }
            if has_pins {
                self.report.error(&custom.place, "excludes `tang`, `tpm2` and `threshold`", "keep one way");
            }
        }
        if volume["cex"]["enabled"].is_true()
            && (has_pins || is_custom || volume["key_file"]["source"].is_set())
        {
            self.report.error(&volume.at("cex"), "excludes Clevis and `key_file`", "keep one way");
        }
    }

    fn tang(&mut self, server: &Node) {
        self.require(server, "url");
        self.require(server, "thumbprint");
        self.http_url(&server["url"]);
        let advertisement = &server["advertisement"];
        if advertisement.has_text() && serde_json::from_str::<Value>(advertisement.text()).is_err() {
            self.report.error(&advertisement.place, "is not valid JSON", "paste the server's whole answer");
        }
    }
}
