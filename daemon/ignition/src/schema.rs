//! The vocabulary in which the formats' fields are declared.

use crate::format::Format;
use crate::node::Node;

pub(crate) type Fields = &'static [Field];

#[derive(Clone, Copy)]
pub(crate) struct Field {
    /// In snake case.
    pub name: &'static str,
    /// The type of the value, or of each item of a list.
    pub kind: Kind,
    pub list: Option<Key>,
    /// Lists of one map that name the same space share their keys.
    pub space: &'static str,
    /// The first minor version of Ignition that has it.
    pub since: u8,
    pub scope: Scope,
    pub empty: Empty,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text,
    Integer,
    Flag,
    Map(Fields),
}

/// What makes two items of a list the same one, both as duplicates and in a merge.
#[derive(Clone, Copy)]
pub(crate) enum Key {
    /// Nothing does: lists are concatenated.
    None,
    Itself,
    Field(&'static str),
    NumberOrLabel,
}

impl Key {
    pub(crate) fn of(self, item: &Node) -> Option<String> {
        match self {
            Self::None => None,
            Self::Itself => Some(item.text().to_owned()),
            Self::Field(name) => item[name].has_text().then(|| item[name].text().to_owned()),
            Self::NumberOrLabel => match item["number"].integer() {
                Some(number) => Some(format!("number {number}")),
                None => item["label"].is_set().then(|| format!("label {}", item["label"].text())),
            },
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Everywhere,
    /// Only where Ignition is written as JSON.
    Ignition,
    /// Shorthand that Butane expands.
    Butane,
    /// Shorthand of the variant `fcos`, from this minor version on.
    Fcos(u8),
}

/// What an empty value means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Empty {
    /// `false`, `0` and `""` are values; an empty map or list is nothing.
    Usual,
    /// `false`, `0` and `""` are nothing too.
    Unset,
    /// An empty map turns something on.
    Present,
}

const fn field(name: &'static str, kind: Kind) -> Field {
    Field { name, kind, list: None, space: name, since: 0, scope: Scope::Everywhere, empty: Empty::Usual }
}

pub(crate) const fn text(name: &'static str) -> Field {
    field(name, Kind::Text)
}

pub(crate) const fn integer(name: &'static str) -> Field {
    field(name, Kind::Integer)
}

pub(crate) const fn flag(name: &'static str) -> Field {
    field(name, Kind::Flag)
}

pub(crate) const fn map(name: &'static str, fields: Fields) -> Field {
    field(name, Kind::Map(fields))
}

impl Field {
    /// A list whose items may repeat.
    pub(crate) const fn list(self) -> Self {
        self.list_with(Key::None)
    }

    /// A list of distinct strings.
    pub(crate) const fn set(self) -> Self {
        self.list_with(Key::Itself)
    }

    /// A list of maps that differ in `key`.
    pub(crate) const fn list_by(self, key: &'static str) -> Self {
        self.list_with(Key::Field(key))
    }

    pub(crate) const fn list_with(self, key: Key) -> Self {
        Self { list: Some(key), ..self }
    }

    pub(crate) const fn sharing(self, space: &'static str) -> Self {
        Self { space, ..self }
    }

    pub(crate) const fn since(self, since: u8) -> Self {
        Self { since, ..self }
    }

    pub(crate) const fn ignition(self) -> Self {
        Self { scope: Scope::Ignition, ..self }
    }

    pub(crate) const fn butane(self) -> Self {
        Self { scope: Scope::Butane, ..self }
    }

    pub(crate) const fn fcos(self, minor: u8) -> Self {
        Self { scope: Scope::Fcos(minor), ..self }
    }

    pub(crate) const fn nonzero(self) -> Self {
        Self { empty: Empty::Unset, ..self }
    }

    pub(crate) const fn even_if_empty(self) -> Self {
        Self { empty: Empty::Present, ..self }
    }

    pub(crate) fn exists_in(&self, format: Format) -> bool {
        self.since <= format.version().1
            && match (self.scope, format) {
                (Scope::Everywhere, _)
                | (Scope::Ignition, Format::Ignition(_))
                | (Scope::Butane, Format::Fcos(_) | Format::Flatcar(_)) => true,
                (Scope::Fcos(since), Format::Fcos(minor)) => since <= minor,
                _ => false,
            }
    }
}
