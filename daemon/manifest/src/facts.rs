//! What a spec says of a cluster that a later commit may not freely change.

use std::collections::BTreeMap;

use crate::Location;

/// The facts that one spec states.
pub type Facts = BTreeMap<FactName, Fact>;

/// A fact whose change is checked against the value last applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FactName {
    /// `kubernetes.version`.
    Version,
    /// `dns.domain`.
    Domain,
    /// `networking.services`.
    Services,
}

impl FactName {
    /// For going through the facts that a spec may state.
    pub const ALL: [Self; 3] = [Self::Version, Self::Domain, Self::Services];

    /// Its field in a spec. Inventories store it under this key.
    pub fn field(self) -> &'static str {
        match self {
            Self::Version => "kubernetes.version",
            Self::Domain => "dns.domain",
            Self::Services => "networking.services",
        }
    }
}

/// Values have one spelling each: `1.34` or `1.34.3`, a domain, or ranges joined by commas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    /// What the spec states now.
    pub value: String,
    /// The line that states it, in the cluster's file or a layer.
    pub location: Location,
    /// The value from which `allowChange` permits a change to this one.
    pub allowed_from: Option<String>,
}
